"""Peak memory of a C program that runs ResNet-50, beside what ONNX Runtime adds to a process; and cold builds."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench import harness, models

APPLICATION = """#include "net.h"
static float input[3 * 224 * 224], output[1000];
int main(void) {
  struct tdsl_net_inputs inputs = {input};
  struct tdsl_net_outputs outputs = {output};
  return tdsl_net_run(&inputs, &outputs) || tdsl_net_run(&inputs, &outputs);
}
"""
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


def program_megabytes(model: Path, threads: int, options: Sequence[str]) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        harness.build(model, folder, threads, ["--direct", *options])
        (folder / "app.c").write_text(APPLICATION)
        subprocess.run(["cc", "app.c", "libnet.a", "-lm", "-lpthread", "-o", "app"], cwd=folder, check=True)
        return peak_megabytes([folder / "app"])


def run(threads: int) -> None:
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
