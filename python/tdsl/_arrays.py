"""Any array, as the dense NumPy array that the extension takes and gives. A `bf16` passes as an int16."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import Error

TYPES = {
    np.dtype(bool): "bool",
    **{np.dtype(f"f{size}"): f"f{8 * size}" for size in (2, 4, 8)},
    **{np.dtype(f"{kind}{size}"): f"{kind}{8 * size}" for kind in "iu" for size in (1, 2, 4, 8)},
}


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def dense(value: Any, name: str) -> tuple[NDArray[Any], str]:
    """The array and the name of its type. It shares the value's memory if that is dense, aligned and native."""
    is_bf16 = is_torch(value) and value.dtype == sys.modules["torch"].bfloat16
    try:
        if is_torch(value):
            value = value.detach().resolve_neg()
            value = value.view(sys.modules["torch"].int16) if is_bf16 else value
        if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
            value = np.from_dlpack(value)
        array = np.asarray(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"the input '{name}' is not an array in this machine's memory: {error}") from error
    if array.size == 0 and isinstance(value, list | tuple):
        array = array.astype(np.int64)
    if array.dtype.type.__name__ == "bfloat16":
        array, is_bf16 = array.view(np.int16), True
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    if array.dtype not in TYPES:
        raise Error(f"the input '{name}' holds {array.dtype}, which is not a type that tdsl has")
    return array, "bf16" if is_bf16 else TYPES[array.dtype]


def state(value: Any, name: str, dtype: str) -> tuple[NDArray[Any], str]:
    """The same for an array that the call updates, where a copy would lose the update."""
    array, given = dense(value, name)
    if given != dtype:
        raise Error(f"the state '{name}' holds {given}, but must hold {dtype}")
    is_own = isinstance(value, np.ndarray) or hasattr(value, "__dlpack__")
    # Were the first a copy, the second would be another.
    if (
        not is_own
        or not array.flags.writeable
        or (array.size and not np.may_share_memory(array, dense(value, name)[0]))
    ):
        raise Error(f"the state '{name}' is updated in place, so it must be a writable, dense, row-major array")
    return array, given


def as_numpy(array: NDArray[Any], dtype: str) -> NDArray[Any]:
    return np.asarray(array.astype(np.int32) << 16).view(np.float32) if dtype == "bf16" else array


def as_torch(array: NDArray[Any], dtype: str) -> Any:
    torch = sys.modules["torch"]
    tensor = torch.from_numpy(array)
    return tensor.view(torch.bfloat16) if dtype == "bf16" else tensor
