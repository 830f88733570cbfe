from pathlib import Path
from typing import Any

from numpy.typing import NDArray

version: str
max_threads: int

class Error(Exception): ...

class Options:
    module: str
    prefix: str
    target: str
    cpu: str
    threads: int
    plain: bool
    strict: bool
    typical: list[tuple[str, list[int]]]
    weights_file: bool
    optimize_size: bool
    devices: bool
    renames: list[tuple[str, str]]
    def use_bf16(self) -> None: ...

class Specialization:
    function: str
    dimensions: list[tuple[str, int]]
    shapes: list[tuple[str, list[int]]]
    states: list[tuple[str, str]]

class Request:
    options: Options
    specialization: Specialization
    fetches: list[str]
    weights: str
    calibrate: bool
    kept_layers: list[str]
    force: bool

class Function:
    def parameters(self) -> list[tuple[str, str, list[int], str, bool]]: ...
    def outputs(self) -> list[tuple[str, str, list[int], str, bool]]: ...
    def call(self, arguments: list[tuple[NDArray[Any], str]], /) -> tuple[list[NDArray[Any]], list[str]]: ...

class Module:
    def name(self) -> str: ...
    def function_names(self) -> list[str]: ...
    def function(self, name: str, /) -> Function: ...

class Job:
    def name(self) -> str: ...
    def function_names(self) -> list[str]: ...
    def function(self, name: str, /) -> Function: ...
    def source(self, format: str, /) -> str: ...
    def write(self, folder: str, force: bool, /) -> list[Path]: ...
    def generator(self, weights: str, /) -> str: ...
    def save_weights(self, path: str, /) -> None: ...
    def schedule(self) -> str: ...

def read(request: Request, file: str, contents: bytes | None, schedule_file: str, schedules: str, /) -> Job: ...
def quantize(
    request: Request,
    file: str,
    contents: bytes | None,
    output: str,
    samples_file: str,
    samples: list[tuple[str, tuple[NDArray[Any], str]]],
    /,
) -> tuple[list[Path], int, int, list[tuple[str, float, float]], list[tuple[str, str, str, bool, float]], str]: ...
def load(path: str, weights: str, /) -> Module: ...
