"""How far the cost function's first choice is from the fastest of its runners-up, as the tuner times them."""

import itertools
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from bench import harness, kernels

EVERY = 7
BUDGET = "6s"


def run(threads: int) -> None:
    harness.print_head("kernel", "first choice over the best timed")
    ratios = []
    for kernel in itertools.islice(kernels.all_kernels(), 0, None, EVERY):
        with tempfile.TemporaryDirectory() as folder:
            command = [str(harness.TDSL), "tune", str(kernel.write(Path(folder))), f"--threads={threads}"]
            report = subprocess.run([*command, f"--budget={BUDGET}"], capture_output=True, text=True, check=True).stderr
        faster = re.search(r"(\S+) ms, down from (\S+) ms", report)
        ratios.append(float(faster[2]) / float(faster[1]) if faster else 1.0)
        harness.print_row([kernel.name, f"{ratios[-1]:.2f}"])
    print(f"\nThe mean is {statistics.mean(ratios):.3f}, and the worst {max(ratios):.2f}.")
