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
    devices: bool
    renames: list[tuple[str, str]]

class Specialization:
    function: str
    dimensions: list[tuple[str, int]]
    shapes: list[tuple[str, list[int]]]

class Request:
    options: Options
    specialization: Specialization
    fetches: list[str]

class Function:
    def parameters(self) -> list[tuple[str, str, list[int], str]]: ...
    def outputs(self) -> list[tuple[str, str, list[int], str]]: ...
    def call(self, arguments: list[tuple[NDArray[Any], str]], /) -> tuple[list[NDArray[Any]], list[str]]: ...

class Module:
    def name(self) -> str: ...
    def function_names(self) -> list[str]: ...
    def source(self, format: str, /) -> str: ...
    def function(self, name: str, /) -> Function: ...
    def write(self, folder: str, /) -> list[Path]: ...

class Job:
    def build(self) -> Module: ...
    def generator(self, weights: str, /) -> str: ...
    def save_weights(self, path: str, /) -> None: ...
    def schedule(self) -> str: ...

def read(request: Request, file: str, contents: bytes | None, schedule_file: str, schedules: str, /) -> Job: ...
def load(path: str, /) -> Module: ...
