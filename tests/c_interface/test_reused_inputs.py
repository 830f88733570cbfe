"""`--reuse-inputs`: inputs that lie in the workspace, and are overwritten once they have been read."""

import ctypes
import re

import numpy as np
from noise import noise

SOURCE = """def main(x: f32[64, 64], late: f32[64]) -> y {
  a = x @ x
  b = a @ a
  y = sum(b @ b, axis=0) + late
}"""


def test_inputs_may_lie_at_their_places_and_nowhere_else_in_the_workspace(tdsl):
    def build(*words):
        tdsl("build", tdsl.write("m.tdsl", SOURCE), "-o", ".", "--threads", 1, "--strict", *words)
        return {
            name: int(n) for name, n in re.findall(r"#define TDSL_M_(\w+) (\d+)", (tdsl.folder / "m.h").read_text())
        }

    apart, macros = build("--direct"), build("--reuse-inputs")
    x, late, y = noise(64, 64), noise(64), np.zeros(64, np.float32)
    assert macros["WORKSPACE_SIZE"] < apart["WORKSPACE_SIZE"] + x.nbytes
    workspace = np.zeros(macros["WORKSPACE_SIZE"] // 4, np.float32)
    run = ctypes.CDLL(str(tdsl.folder / "libm.so"))["tdsl_m_run_with"]

    def status(*inputs):
        structs = (np.int64([array.ctypes.data for array in side]) for side in (inputs, [y]))
        return run(*(each.ctypes for each in structs), workspace.ctypes, ctypes.c_size_t(workspace.nbytes))

    placed = [workspace[macros[f"{name}_OFFSET"] // 4 :][: array.size] for name, array in (("X", x), ("LATE", late))]
    placed[0][:], placed[1][:] = x.ravel(), late
    wanted = np.linalg.matrix_power(x.astype(float), 8).sum(0) + late
    for inputs in (placed, (x, late)):
        y[:] = 0
        assert status(*inputs) == 0
        np.testing.assert_allclose(y, wanted, atol=1e-4 * np.abs(wanted).max())
    assert status(x, placed[0]) != 0
    assert "one CPU" in tdsl("build", "m.tdsl", "-o", ".", "--reuse-inputs", "--cpu", "portable", status=1).stderr
