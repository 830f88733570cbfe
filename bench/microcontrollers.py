"""The flash, the memory and the instructions that MLPerf Tiny's models take on Cortex-M, under QEMU."""

import tempfile
from pathlib import Path

import numpy as np

from bench import harness
from tests.support.boards import run_on

MODELS = harness.ROOT.parent / "shared/next/tflite"


def run(threads: int) -> None:
    if threads > 1 or not MODELS.is_dir():
        print(f"This part takes one thread, and the models in {MODELS}.")
        return
    harness.print_head("model", "core", "flash, KiB", "workspace, KiB", "stack, bytes", "instructions, millions")
    for name in ("kws", "vww", "resnet8", "anomaly"):
        example = [np.load(MODELS / name / "goal" / side / "0.npy") for side in ("in", "out")]
        for core in ("M0", "M4", "M55"):
            with tempfile.TemporaryDirectory() as folder:
                took = run_on(core, harness.TDSL, MODELS / name / "model.tflite", example, Path(folder))
            sizes = [f"{each / 1024:.1f}" for each in (took.flash, took.workspace)]
            harness.print_row([name, core, *sizes, str(took.stack), f"{took.instructions / 1e6:.2f}"])
    print("\nAn instruction takes a cycle or more, so these counts bound the time from below and do not measure it.")
