"""Making a model smaller."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from . import _arrays, _core
from ._compile import OnnxModel, _file_and_contents, _request_for


@dataclass(frozen=True)
class OutputReport:
    error: float
    """Of floats, the root of the squared differences over the squared values. Of integers, the share that differ."""
    greatest: float
    """The greatest difference in one element."""


@dataclass(frozen=True)
class LayerReport:
    name: str
    """What `keep` takes."""
    weights: str
    """The name of its weights, which `keep` takes too."""
    format: str
    has_integer_input: bool
    error: float
    """With samples, the worst output's error when this layer alone is quantised. Without, that of its weights."""


@dataclass(frozen=True)
class QuantizeReport:
    """As text, it is what the command prints."""

    files: list[Path]
    bytes_before: int
    bytes_after: int
    outputs: dict[str, OutputReport]
    layers: list[LayerReport]
    """The most harmful first."""
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


def quantize(
    source: str | bytes | os.PathLike[str] | OnnxModel,
    output: str | os.PathLike[str],
    *,
    weights: Literal["f16", "bf16", "int8", "int4"],
    calibrate: Any = None,
    samples: Any = None,
    keep: Sequence[str] = (),
    function: str = "",
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    fetch: Sequence[str] = (),
    state: Mapping[str, str] | None = None,
    force: bool = False,
) -> QuantizeReport:
    """Writes anything that `compile` takes as a smaller `.tdsl` or `.onnx` file, as `tdsl quantize` does.

    `calibrate` and `samples` take a path, a dictionary of arrays by input, or the array of a model's only input.
    """
    if calibrate is not None and samples is not None:
        raise _core.Error("give either calibrate or samples; errors are measured on those that calibrate")
    request = _request_for(function, dims, shapes, fetch, state)
    request.weights, request.calibrate, request.force = weights, calibrate is not None, force
    request.kept_layers = [keep] if isinstance(keep, str) else list(keep)
    given = samples if calibrate is None else calibrate
    path = os.fspath(given) if isinstance(given, str | os.PathLike) else ""
    named = {} if path or given is None else given if isinstance(given, Mapping) else {"": given}
    arrays = [(name, _arrays.dense(value, name)) for name, value in named.items()]
    files, before, after, outputs, layers, text = _core.quantize(
        request, *_file_and_contents(source), os.fspath(output), path, arrays
    )
    errors = {name: OutputReport(error, greatest) for name, error, greatest in outputs}
    return QuantizeReport(files, before, after, errors, [LayerReport(*layer) for layer in layers], text)
