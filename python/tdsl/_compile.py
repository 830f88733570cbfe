"""From a program or a model to a module."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from . import _core
from ._module import Module


@runtime_checkable
class OnnxModel(Protocol):
    def SerializeToString(self) -> bytes: ...


class CompiledModule(Module):
    """A module that can also show and write what it was made of."""

    def __init__(self, job: _core.Job) -> None:
        super().__init__(job)
        self._job = job

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> list[Path]:
        """Writes the header, the libraries and any weights file, as `tdsl build` does."""
        return self._job.write(os.fspath(folder), force)

    def generator(self, weights: str | os.PathLike[str] | None = None) -> str:
        """The C++ program that builds this module. An imported model's needs its weights, written to `weights`."""
        if weights is None:
            return self._job.generator(f"{self.name}.safetensors")
        self._job.save_weights(os.fspath(weights))
        return self._job.generator(os.path.abspath(weights))

    def schedule(self) -> str:
        """The schedule in use, which `compile` takes back."""
        return self._job.schedule()

    def header(self) -> str:
        return self._job.source("header")

    def assembly(self) -> str:
        return self._job.source("asm")


def _is_text(value: object) -> bool:
    """Every program and every schedule has a brace, and few paths do."""
    return isinstance(value, str) and ("{" in value or "\n" in value) and not os.path.exists(value)


def _file_and_contents(source: str | bytes | os.PathLike[str] | OnnxModel) -> tuple[str, bytes | None]:
    if isinstance(source, OnnxModel):
        return "model.onnx", source.SerializeToString()
    if isinstance(source, bytes):
        return "model.onnx", source
    path = os.fspath(source)
    return ("program.tdsl", path.encode(errors="surrogateescape")) if _is_text(source) else (path, None)


def _request_for(
    function: str,
    dims: Mapping[str, int] | None,
    shapes: Mapping[str, Sequence[int | None]] | None,
    fetch: Sequence[str],
    state: Mapping[str, str] | None,
) -> _core.Request:
    request = _core.Request()
    request.fetches = [fetch] if isinstance(fetch, str) else list(fetch)
    fixed = request.specialization
    fixed.function = function
    fixed.states = list((state or {}).items())
    fixed.dimensions = list((dims or {}).items())
    fixed.shapes = [(name, [-1 if n is None else n for n in shape]) for name, shape in (shapes or {}).items()]
    return request


def compile(
    source: str | bytes | os.PathLike[str] | OnnxModel,
    *,
    function: str = "",
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    fetch: Sequence[str] = (),
    state: Mapping[str, str] | None = None,
    architecture: str | os.PathLike[str] = "",
    schedule: str | os.PathLike[str] = "auto",
    threads: int | None = None,
    target: str = "",
    cpu: str = "",
    strict: bool = False,
    precision: Literal["f32", "bf16"] = "f32",
    typical: Mapping[str, int | Sequence[int]] | None = None,
    optimize: Literal["speed", "size"] | None = None,
    ram: int | None = None,
    reuse_inputs: bool = False,
    weights_file: bool = False,
    module: str = "",
    prefix: str = "tdsl",
    rename: Mapping[str, str] | None = None,
    devices: Literal["cpu"] | None = None,
) -> CompiledModule:
    """Compiles a file of any kind that the command takes, a program's text, or an ONNX model in memory.

    The options are the command's, with `function` for `--def`. `schedule` may also be the text of schedule blocks.
    """
    if threads is not None and not 1 <= threads <= _core.max_threads:
        raise _core.Error(f"threads must be from 1 to {_core.max_threads}, not {threads}")
    if devices not in (None, "cpu"):
        raise _core.Error(f"there is no device '{devices}'; there is only cpu")
    if precision not in ("f32", "bf16"):
        raise _core.Error(f"there is no precision '{precision}'; there are f32 and bf16")
    if optimize not in (None, "speed", "size"):
        raise _core.Error(f"optimize must be 'speed' or 'size', not '{optimize}'")
    request = _request_for(function, dims, shapes, fetch, state)
    request.use_architecture(os.fspath(architecture))
    options = request.options
    options.module, options.prefix, options.renames = module, prefix, list((rename or {}).items())
    options.target, options.cpu, options.threads = target, cpu, threads or 0
    options.plain, options.strict, options.devices = schedule == "plain", strict, devices is not None
    options.typical = [(name, list(n) if isinstance(n, Sequence) else [n]) for name, n in (typical or {}).items()]
    options.weights_file, options.ram, options.reuse_inputs = weights_file, ram, reuse_inputs
    options.optimize_size = None if optimize is None else optimize == "size"
    if precision == "bf16":
        options.use_bf16()

    given = "" if schedule in ("auto", "plain") else os.fspath(schedule)
    schedule_file, schedule_text = ("", given) if _is_text(schedule) else (given, "")
    return CompiledModule(_core.read(request, *_file_and_contents(source), schedule_file, schedule_text))
