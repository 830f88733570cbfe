"""Building with tdsl, calling what it built, and timing rivals in turns."""

import ctypes
import functools
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
TDSL = ROOT / "build/bin/tdsl"
PROGRAMS = ROOT / "bench/programs"
# A shared machine changes speed from one second to the next, so the turns are many and short.
ROUNDS = 16
ROUND_SECONDS = 0.06
# Long enough for the last rival's threads to stop spinning.
PAUSE_SECONDS = 0 if os.environ.get("OMP_NUM_THREADS") == "1" else 0.1

Array = NDArray[Any]
Call = Callable[[], object]


def aligned(array: Array) -> Array:
    """A copy that starts on a cache line, as every rival would like."""
    room = np.empty(array.nbytes + 64, np.uint8)
    start = -room.ctypes.data % 64
    copy: Array = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def shape_options(inputs: Mapping[str, Array]) -> list[str]:
    return [f"--shape={name}={','.join(map(str, value.shape))}" for name, value in inputs.items() if value.ndim]


def build(source: Path, folder: Path, threads: int, options: Sequence[str]) -> None:
    command = [str(TDSL), "build", str(source), "--module=net", f"--threads={threads}", "-o", str(folder), *options]
    if (done := subprocess.run(command, check=False, capture_output=True, text=True)).returncode:
        raise RuntimeError(done.stderr)


def built_call(
    source: Path,
    inputs: Mapping[str, Array],
    outputs: Sequence[Array],
    threads: int,
    name: str = "main",
    *,
    sizes: Sequence[int] = (),
    options: Sequence[str] = (),
) -> Call:
    """Builds one def, and runs it once through its C interface. With `sizes`, its dimensions stay open."""
    with tempfile.TemporaryDirectory() as folder:
        shapes = [] if sizes else shape_options(inputs)
        build(source, Path(folder), threads, ["--direct", f"--def={name}", *shapes, *options])
        run = ctypes.CDLL(f"{folder}/libnet.so")["tdsl_net_run" if name == "main" else f"tdsl_net_{name}_run"]
    fields = [*(v.ctypes.data for v in inputs.values()), *sizes], [v.ctypes.data for v in outputs]
    structs = [(ctypes.c_int64 * len(side))(*side) for side in fields]
    if status := run(*structs):
        raise RuntimeError(f"{source} failed with status {status}")
    return functools.partial(run, *structs)


def check_close(name: str, got: Array, wanted: Array, tolerance: float) -> None:
    error = np.abs(got.astype(float) - wanted).max()
    if not error <= tolerance * np.abs(wanted.astype(float)).max():
        raise RuntimeError(f"{name} is off by {error}")


def least_times(calls: Mapping[str, Call], rounds: int = ROUNDS) -> dict[str, float]:
    """The least seconds that each took, over rounds in which they take turns."""
    least = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(PAUSE_SECONDS)
            end = time.perf_counter() + ROUND_SECONDS
            while (start := time.perf_counter()) < end:
                call()
                least[name] = min(least[name], time.perf_counter() - start)
    return least


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*titles: str) -> None:
    print_row(titles)
    print_row("---" for _ in titles)
