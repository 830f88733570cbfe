"""Single nodes with random attributes, compared with ONNX Runtime: with fixed extents, and with open ones."""

import os
from dataclasses import dataclass, field

import numpy as np
import onnxruntime
import pytest
from onnx import helper
from onnx_support import declare, model_of, run_folders, write_folder

# Each family gives this many models. Raise it for a long run.
COUNT = int(os.environ.get("TDSL_ONNX_CASES", "24"))


@dataclass
class Case:
    """One node. Its first input and those at `given` arrive at run time; the others are constants."""

    type: str
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: int = 1
    opset: int = 21
    # The axes of the first input that may be left open.
    open_axes: tuple = ()
    given: tuple = ()


class Dice:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.random.integers(low, high + 1))

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def pick(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def maybe(self, value):
        return self.pick(None, value)

    def floats(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def wholes(self, dtype, *shape):
        return self.random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape).astype(dtype)

    def scale(self, *shape):
        return np.asarray(self.random.uniform(0.01, 0.03, shape), np.float32)


def i64(values):
    return np.array(values, np.int64)


def write_case(folder, case, leave_open):
    names = ["" if array is None else f"in{i}" for i, array in enumerate(case.inputs)]
    arrays = {name: np.asarray(array) for name, array in zip(names, case.inputs, strict=True) if name}
    given = {names[i]: arrays[names[i]] for i in (0, *case.given) if i < len(names) and names[i]}
    shape = [f"N{a}" if leave_open and a in case.open_axes else n for a, n in enumerate(arrays["in0"].shape)]
    outputs = [f"out{i}" for i in range(case.outputs)]
    while not names[-1]:
        names.pop()
    model = model_of(
        [helper.make_node(case.type, names, outputs, **case.attributes)],
        [declare(name, array, shape if name == "in0" else None) for name, array in given.items()],
        outputs,
        {name: array for name, array in arrays.items() if name not in given},
        case.opset,
    )
    expected = onnxruntime.InferenceSession(model.SerializeToString(), ONE_THREAD).run(None, given)
    return write_folder(folder, model, [(given.values(), expected)])


ONE_THREAD = onnxruntime.SessionOptions()
ONE_THREAD.intra_op_num_threads = 1
ONE_THREAD.log_severity_level = 3


# The evaluator checks every definition. Compiling, by way of the printed source, takes longer and gets a sample.
by_each_route = pytest.mark.parametrize(
    ("route", "count"), [("--reference", COUNT), ("--reprint", COUNT // 6)], ids=["evaluated", "compiled"]
)


def check_family(family, route, count, tmp_path):
    cases = {str(seed): family(Dice(seed)) for seed in range(count)}
    folders = [write_case(tmp_path / name, case, leave_open=int(name) % 2) for name, case in cases.items()]
    faults = [
        f"{name} {cases[name].type} {cases[name].attributes}: {reason}"
        for name, (verdict, reason) in run_folders(folders, route, "--tolerance", "1e-4", "1e-4").items()
        if verdict != "pass"
    ]
    assert not faults, "\n".join(faults)
