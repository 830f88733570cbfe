"""Making small ONNX models, and running folders of them in one process."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
RUNNER = Path(os.environ.get("TDSL", ROOT / "build/bin/tdsl")).with_name("run_onnx_tests")


def run_folders(folders, *flags):
    """The verdict and its reason for each folder, by name."""
    done = subprocess.run([RUNNER, *flags, *folders], capture_output=True, text=True, timeout=900, check=False)
    rows = [line.split("\t", 2) for line in done.stdout.splitlines()]
    assert done.returncode == 0, f"crashed in {folders[len(rows)]}: {done.stderr}"
    assert len(rows) == len(folders)
    return {name: (verdict, reason) for name, verdict, reason in rows}


def declare(name, array, shape=None):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape or array.shape)


def model_of(nodes, inputs, outputs, constants=None, opset=21):
    """`inputs` are declarations, `outputs` names, and `constants` arrays by name."""
    weights = [numpy_helper.from_array(np.asarray(array), name) for name, array in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, [onnx.ValueInfoProto(name=name) for name in outputs], weights)
    opsets = [helper.make_opsetid(*entry) for entry in (("", opset), ("com.microsoft", 1), ("ai.onnx.ml", 3))]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def write_folder(folder, model, data_sets):
    """Lays a model out as ONNX's own tests are. A data set is its inputs and its outputs, as lists of arrays."""
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for number, sides in enumerate(data_sets):
        data = folder / f"test_data_set_{number}"
        data.mkdir()
        for stem, arrays in zip(("input", "output"), sides, strict=True):
            for position, array in enumerate(arrays):
                tensor = array if isinstance(array, onnx.TensorProto) else numpy_helper.from_array(np.asarray(array))
                onnx.save_tensor(tensor, data / f"{stem}_{position}.pb")
    return folder
