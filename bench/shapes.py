"""Every kernel of kernels.py beside the faster of ONNX Runtime and OpenVINO. Only those that lose are listed."""

import statistics
import tempfile
from pathlib import Path

from bench import harness, kernels, networks

ROUNDS = 2
LEAST = 0.95


def run(threads: int) -> None:
    harness.print_head("behind", "ms", "over the faster peer")
    gains = []
    for kernel in kernels.all_kernels():
        with tempfile.TemporaryDirectory() as folder:
            times = networks.times_of(kernel.write(Path(folder)), threads, rounds=ROUNDS)
        ours = times.pop("tdsl")
        gains.append(min(times.values()) / ours)
        if gains[-1] < LEAST:
            harness.print_row([kernel.name, f"{ours * 1e3:.3g}", f"{gains[-1]:.2f}"])
    behind = sum(gain < LEAST for gain in gains)
    print(
        f"\nOf {len(gains)} kernels, {behind} are behind. The geometric mean is {statistics.geometric_mean(gains):.2f}."
    )
