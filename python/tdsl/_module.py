"""Machine code that is ready to call."""

import functools
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _arrays, _core
from ._core import Error


class ConversionWarning(UserWarning):
    """An input was copied into the element type that the function takes."""


@dataclass(frozen=True)
class Argument:
    """An input or an output."""

    name: str
    dtype: str
    """As in the language: "f32"."""
    shape: tuple[int | None, ...]
    """An extent that is not fixed is None."""
    type: str
    """As in the language: "f32[M, 3]", or "dim"."""
    is_state: bool = False
    """An `inout` parameter, whose array a call updates."""


def _arguments(rows: list[tuple[str, str, list[int], str, bool]]) -> tuple[Argument, ...]:
    return tuple(
        Argument(name, dtype, tuple(None if extent < 0 else extent for extent in shape), text, is_state)
        for name, dtype, shape, text, is_state in rows
    )


class Function:
    """A compiled def. It releases the GIL while it runs, and several threads may call it at once."""

    def __init__(self, name: str, function: _core.Function) -> None:
        self.name = name
        self.inputs = _arguments(function.parameters())
        self.outputs = _arguments(function.outputs())
        self._function = function

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{'inout ' if a.is_state else ''}{a.name}: {a.type}" for a in side)
            for side in (self.inputs, self.outputs)
        )
        return f"{self.name}({inputs}) -> ({outputs})"

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """The output, or a tuple of them if there are several."""
        return _one_or_all(self._call(inputs, named))

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs by name."""
        return self._by_name(self._call((), inputs))

    def _by_name(self, results: list[Any]) -> dict[str, Any]:
        return {output.name: array for output, array in zip(self.outputs, results, strict=True)}

    def _bind(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        if len(inputs) > len(self.inputs):
            raise Error(f"{self} takes {len(self.inputs)} inputs, but was given {len(inputs)}")
        rest = [parameter.name for parameter in self.inputs[len(inputs) :]]
        for name in named:
            if name not in rest:
                known = any(parameter.name == name for parameter in self.inputs)
                raise Error(f"the input '{name}' is given twice" if known else f"{self} has no input '{name}'")
        for name in rest:
            if name not in named:
                raise Error(f"the input '{name}' of {self} is missing")
        return [*inputs, *(named[name] for name in rest)]

    def _call(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        values = self._bind(inputs, named)
        arrays = [
            _arrays.state(value, each.name, each.dtype) if each.is_state else _arrays.dense(value, each.name)
            for value, each in zip(values, self.inputs, strict=True)
        ]
        results, notes = self._function.call(arrays)
        for value, note in zip(values, notes, strict=True):
            # Python's own numbers and lists have no element type to mistake.
            if note and hasattr(value, "dtype"):
                warnings.warn(note, ConversionWarning, stacklevel=3)
        wrap = _arrays.as_torch if any(map(_arrays.is_torch, values)) else _arrays.as_numpy
        return [wrap(result, output.dtype) for result, output in zip(results, self.outputs, strict=True)]


def _one_or_all(results: list[Any]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


class Module:
    """Compiled defs, by name. Calling the module calls its only def, or else `main`."""

    def __init__(self, module: _core.Module | _core.Job) -> None:
        self.name = module.name()
        self.function_names = tuple(module.function_names())
        self._module = module
        self._functions: dict[str, Function] = {}

    def __repr__(self) -> str:
        return f"<tdsl module {self.name}: {', '.join(self.function_names)}>"

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            self._functions[name] = Function(name, self._module.function(name))
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.function_names)

    @property
    def main(self) -> Function:
        if len(self.function_names) > 1 and "main" not in self.function_names:
            raise Error(f"{self} has no def 'main'; choose one, as in module[{self.function_names[0]!r}]")
        return self[self.function_names[0] if len(self.function_names) == 1 else "main"]

    @functools.cached_property
    def labels(self) -> dict[str, tuple[str, ...]]:
        """For each output whose indices stand for text, such as a classifier's label, the names."""
        outputs = {f"{output.name}_names": output.name for name in self for output in self[name].outputs}
        tables = {outputs[name]: self[name] for name in self if name in outputs}
        return {
            output: tuple(bytes(row).partition(b"\0")[0].decode(errors="backslashreplace") for row in table())
            for output, table in tables.items()
            if not table.inputs and [(each.dtype, len(each.shape)) for each in table.outputs] == [("u8", 2)]
        }

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        return _one_or_all(self.main._call(inputs, named))

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        # Not through `Function.run`: a warning finds the caller by the depth of the stack.
        return self.main._by_name(self.main._call((), inputs))


def load(path: str | os.PathLike[str], weights: str | os.PathLike[str] = "") -> Module:
    """Opens a `lib<module>.so`. That runs its code, so open only what you trust.

    If it has a weights file, that is the one beside it, or `weights`.
    """
    return Module(_core.load(os.fspath(path), os.fspath(weights)))
