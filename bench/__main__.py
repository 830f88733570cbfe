"""Runs each part in a process of its own for each number of threads, since the peers read that as they load."""

import argparse
import importlib
import os
import subprocess
import sys

PARTS = (
    "matmul",
    "networks",
    "dimensions",
    "portable",
    "pipelines",
    "shapes",
    "corpus",
    "costs",
    "language_models",
    "microcontrollers",
)
# Idle threads sleep within the pause between turns: after 20 ms, and 2^26 cycles.
SPINNING = {"KMP_BLOCKTIME": "20", "OPENBLAS_THREAD_TIMEOUT": "26"}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description="Times tdsl beside its peers.")
    parser.add_argument("--threads", type=int, action="append", help="the default is 1, and then every core")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if arguments.here:
        importlib.import_module(f"bench.{arguments.parts[0]}").run(arguments.threads[0])
        return 0

    failed = False
    for part in arguments.parts or PARTS:
        for threads in arguments.threads or sorted({1, len(os.sched_getaffinity(0))}):
            print(f"\n{part}, {threads} thread{'s' if threads > 1 else ''}\n", flush=True)
            counts = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "HL_NUM_THREADS"), str(threads))
            command = [sys.executable, "-m", "bench", "--here", "--threads", str(threads), part]
            failed |= subprocess.run(command, env=os.environ | counts | SPINNING, check=False).returncode != 0
    return int(failed)


sys.exit(main())
