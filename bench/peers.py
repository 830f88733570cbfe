"""The other engines, each ready to run a model."""

import functools
import importlib.metadata
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import ncnn
import numpy as np
import onnxruntime

from bench.harness import Array, Call

# Its converter reports use over the network as it is imported, and only the runtime is needed.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
import openvino  # noqa: E402


def onnxruntime_call(session: onnxruntime.InferenceSession, inputs: dict[str, Array], outputs: list[Array]) -> Call:
    binding = session.io_binding()
    for name, value in inputs.items():
        binding.bind_cpu_input(name, value)
    for port, value in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(port.name, onnxruntime.OrtValue.ortvalue_from_numpy(value))
    return functools.partial(session.run_with_iobinding, binding)


def openvino_calls(model: Path, inputs: dict[str, Array], threads: int, precision: str) -> dict[str, Call]:
    """Empty if it cannot run the model."""
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": precision}
    core = openvino.Core()
    try:
        network = core.read_model(model)
        network.reshape({name: list(value.shape) for name, value in inputs.items() if value.ndim})
        request = core.compile_model(network, "CPU", settings).create_infer_request()
        request.infer(inputs)
    except RuntimeError:
        return {}
    return {"OpenVINO": functools.partial(request.infer, share_outputs=True)}


def has_bf16() -> bool:
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def ncnn_calls(model: Path, image: Array, wanted: Array, threads: int, precision: str) -> dict[str, Call]:
    """For a network of one image. Empty if its converter fails, or it gives other results."""
    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = precision == "bf16"
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(model, f"{folder}/net.onnx")
        # Its Python package would need PyTorch, and the program inside it does not.
        converter = str(importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx"))
        if subprocess.run([converter, "net.onnx", "fp16=0"], cwd=folder, capture_output=True, check=False).returncode:
            return {}
        if net.load_param(f"{folder}/net.ncnn.param") or net.load_model(f"{folder}/net.ncnn.bin"):
            return {}
    given = ncnn.Mat(image[0]).clone()

    def call() -> Array:
        with net.create_extractor() as extractor:
            extractor.input("in0", given)
            return np.array(extractor.extract("out0")[1])

    got = call()
    agrees = got.size == wanted.size and np.abs(got.ravel() - wanted.ravel()).max() <= 0.05 * np.abs(wanted).max()
    return {"ncnn": call} if agrees else {}
