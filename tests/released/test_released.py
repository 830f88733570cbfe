"""What earlier releases wrote still opens. The files of 0.1.0 are never made again.

Its `import` gave net.tdsl and its weights, `emit --as schedule` the schedules, and `build --cpu x86-64-v3` the library.
"""

import platform
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tdsl as package

OLD = Path(__file__).parent / "0.1.0"
FILTERS = ((np.arange(8 * 8 * 9) * 7 % 11 - 5) / 8).reshape(8, 8, 3, 3)
TABLE = (np.arange(32 * 16) * 5 % 23 - 11).reshape(32, 16)
INPUTS = {
    "image": np.sin(np.arange(8 * 12 * 12, dtype=np.float32)).reshape(1, 8, 12, 12),
    "codes": (np.arange(6 * 32) * 37 % 256).astype(np.uint8).reshape(6, 32),
}


def check(outputs):
    windows = sliding_window_view(np.pad(INPUTS["image"], [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), axis=(2, 3))
    edges = np.maximum(np.einsum("ncyxrs,ocrs->noyx", windows, FILTERS), 0)
    np.testing.assert_allclose(outputs["edges"], edges, atol=1e-4)
    np.testing.assert_array_equal(outputs["scores"], INPUTS["codes"].astype(int) @ TABLE)


def test_an_imported_program_and_its_weights(tdsl):
    check(tdsl.run(OLD / "net.tdsl", INPUTS))


@pytest.mark.parametrize("route", [[], ["--direct"]])
@pytest.mark.parametrize("name", ["avx2.schedule", "sse2.schedule"])
def test_printed_schedules_with_paired_and_winograd(tdsl, name, route):
    assert all(algorithm in (OLD / name).read_text() for algorithm in ("(paired)", "(winograd"))
    check(tdsl.run(OLD / "net.tdsl", INPUTS, "--schedule", OLD / name, *route))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it was built for x86-64")
def test_a_built_library():
    check(package.load(OLD / "libnet.so").run(INPUTS))


def test_a_new_build_replaces_the_library(tdsl):
    old = Path(shutil.copy(OLD / "libnet.so", tdsl.folder))
    tdsl("build", OLD / "net.tdsl", "--direct", "-o", ".")
    assert old.read_bytes() != (OLD / "libnet.so").read_bytes()
