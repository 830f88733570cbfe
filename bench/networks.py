"""Whole networks beside ONNX Runtime and OpenVINO."""

import functools
import json
import statistics
import sys
from pathlib import Path

import numpy as np
import onnxruntime

from bench import harness, models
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


def times_of(model: Path, threads: int, precision: str = "f32", rounds: int = harness.ROUNDS) -> dict[str, float]:
    """The seconds that tdsl and each peer take, once their results agree."""
    session = models.open_session(model, threads)
    inputs = models.inputs_for(model, session)
    wanted = session.run(None, inputs)
    outputs = [np.zeros_like(value) for value in wanted]
    ours = harness.built_call(model, inputs, outputs, threads, options=[f"--precision={precision}"])
    for got, value, spread in zip(outputs, wanted, models.spreads(model, inputs, wanted), strict=True):
        harness.check_close(str(model), got, value, (0.02 if precision == "f32" else 0.05) + 2 * spread)
    calls = {"tdsl": ours, "ONNX Runtime": onnxruntime_call(session, inputs, wanted)}
    return harness.least_times(calls | openvino_calls(model, inputs, threads, precision), rounds)


def compare(name: str, model: Path, threads: int, precision: str = "f32") -> dict[str, float]:
    """Prints a row, and gives tdsl's speed over each peer's."""
    times = times_of(model, threads, precision)
    cells = [f"{times[key] * 1e3:.3g}" if key in times else "fails" for key in ("tdsl", "ONNX Runtime", "OpenVINO")]
    gains = [f"{times[key] / times['tdsl']:.2f}" if key in times else "" for key in ("ONNX Runtime", "OpenVINO")]
    harness.print_row([name, *cells, *gains])
    return {peer: seconds / times["tdsl"] for peer, seconds in times.items() if peer != "tdsl"}


def run(threads: int) -> None:
    large, trained = models.large_models(), models.trained_models()
    if not large:
        return
    harness.print_head("ms", "tdsl", "ONNX Runtime", "OpenVINO", "over ONNX Runtime", "over OpenVINO")
    rows = {name: compare(name, model, threads) for name, model in (large | models.quantised_models()).items()}
    if "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        rows |= {f"{name}, bf16": compare(f"{name}, bf16", model, threads, "bf16") for name, model in large.items()}
    rows |= {name: compare(name, model, threads) for name, model in trained.items()}
    gains = {name: min(row.values()) for name, row in rows.items()}
    mean = statistics.geometric_mean(rows[name]["ONNX Runtime"] for name in trained)
    print(f"\nThe trained models' geometric mean is {mean:.2f} times ONNX Runtime's speed.")
    (harness.ROOT / f"build/networks-{threads}.json").write_text(json.dumps(gains))
