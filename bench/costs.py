"""What a module costs besides its arithmetic: a call's fixed time, peak memory, and a cold build."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench import harness, models

IMPORTS = "import sys, pathlib, bench.models as m"
SESSION = """
model = pathlib.Path(sys.argv[1])
session = m.open_session(model, int(sys.argv[2]))
for _ in range(2): session.run(None, m.inputs_for(model, session))
"""


def peak_megabytes(command: Sequence[str | Path], settings: Mapping[str, str] | None = None) -> float:
    """Through a small process, since a child's peak starts at its parent's."""
    timed: list[str | Path] = ["/usr/bin/time", "--format=%M", *command]
    run = subprocess.run(timed, env={**os.environ, **(settings or {})}, capture_output=True, text=True, check=True)
    return int(run.stderr.split()[-1]) / 1024


def application(source: Path, folder: Path, threads: int, options: Sequence[str]) -> Path:
    """Links the C program in bench/programs that is named after `source`."""
    harness.build(source, folder, threads, ["--direct", *options])
    main = harness.PROGRAMS / f"{source.stem}.c"
    subprocess.run(["cc", "-O2", "-I.", str(main), "libnet.a", "-lm", "-lpthread", "-o", "app"], cwd=folder, check=True)
    return folder / "app"


def program_megabytes(model: Path, threads: int, options: Sequence[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return peak_megabytes([application(model, Path(folder), threads, options)])


def run(threads: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = application(harness.PROGRAMS / "overhead.tdsl", Path(folder), threads, [])
        print(f"A call's fixed cost is {float(subprocess.check_output([program]))} ns.\n")
    large = models.large_models()
    if not large:
        return
    model = large["resnet50"]
    bare = peak_megabytes([sys.executable, "-c", IMPORTS])
    theirs = peak_megabytes([sys.executable, "-c", IMPORTS + SESSION, model, str(threads)]) - bare
    harness.print_head("peak MB", "tdsl, strict", "tdsl", "ONNX Runtime")
    ours = [program_megabytes(model, threads, options) for options in (["--strict"], [])]
    harness.print_row(["resnet50", *(f"{megabytes:.0f}" for megabytes in (*ours, theirs))])

    print()
    harness.print_head("cold staged build", "s", "peak MB")
    for name, model in (large | models.trained_models()).items():
        shapes = harness.shape_options(models.inputs_for(model, models.open_session(model, 1)))
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            command = [str(harness.TDSL), "build", str(model), f"--threads={threads}", "-o", folder, *shapes]
            megabytes = peak_megabytes(command, {"XDG_CACHE_HOME": folder})
            harness.print_row([name, f"{time.perf_counter() - start:.1f}", f"{megabytes:.0f}"])
