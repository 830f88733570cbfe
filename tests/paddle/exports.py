"""Runs tdsl on an exported case: a model's folder, with Paddle's `inputs.npz` and `outputs.npz` in it."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

TDSL = os.environ.get("TDSL", Path(__file__).resolve().parents[2] / "build/bin/tdsl")
TOLERANCE = 1e-4


def difference(got, want):
    """Says how the arrays differ, if they do. The tolerance is relative to each value and to the typical one."""
    if got.shape != want.shape or got.dtype != want.dtype:
        return f"is {got.dtype}{list(got.shape)}, and Paddle's is {want.dtype}{list(want.shape)}"
    close = got == want
    if want.dtype.kind == "f" and not close.all():
        typical = np.abs(np.nan_to_num(want, posinf=0, neginf=0)).mean()
        close = np.isclose(got, want, rtol=TOLERANCE, atol=TOLERANCE * typical, equal_nan=True)
    if close.all():
        return None
    at = tuple(np.argwhere(~close)[0].tolist())
    return f"differs in {(~close).sum()} of {close.size} places; at {at} it is {got[at]}, and Paddle's is {want[at]}"


def differences(got, want):
    return [f"{name} {fault}" for name in want if (fault := difference(got[name], want[name]))]


def compare(folder, options, model=None):
    """What is wrong with tdsl's results for a case, or with those of another `model` made from it."""
    inputs = folder / "inputs.npz"
    want = np.load(folder / "outputs.npz")
    with tempfile.TemporaryDirectory() as scratch:
        words = [f"--input={name}={inputs}" for name in np.load(inputs)]
        command = [TDSL, "run", model or folder, *words, "--output-dir", scratch, *options]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            return [f"status {done.returncode}: {done.stderr.strip()}"]
        got = {name: np.load(Path(scratch, re.sub(r"[^\w.-]", "_", name) + ".npy")) for name in want}
    return differences(got, want)
