"""Networks built with their dimensions open, beside the same networks built for one size."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from bench import harness, models
from bench.harness import Array

OPENED = {"batch": {0: "N"}, "batch, height and width": {0: "N", 2: "H", 3: "W"}}


def opened(model: Path, axes: dict[int, str], folder: Path) -> Path:
    proto = onnx.load(model)
    for axis, name in axes.items():
        proto.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
    proto.graph.output[0].type.tensor_type.shape.dim[0].dim_param = axes[0]
    del proto.graph.value_info[:]
    onnx.save(proto, folder / model.name)
    return folder / model.name


def open_sizes(session: onnxruntime.InferenceSession, inputs: dict[str, Array]) -> dict[str, int]:
    """By tdsl's names, in the order in which the inputs first use them, as the C interface takes them."""
    return {
        extent or f"{port.name}_{axis}": inputs[port.name].shape[axis]
        for port in session.get_inputs()
        for axis, extent in enumerate(port.shape)
        if not isinstance(extent, int)
    }


def compare(name: str, model: Path, inputs: dict[str, Array], threads: int) -> None:
    session = models.open_session(model, 1)
    sizes = open_sizes(session, inputs)
    if not sizes:
        return
    wanted = session.run(None, inputs)
    outputs = [np.empty_like(value) for value in wanted]
    calls = {}
    typical = [f"--typical={dimension}={size}" for dimension, size in sizes.items()]
    for kind, options in (("fixed", []), ("open", []), ("typical", typical)):
        given = [] if kind == "fixed" else list(sizes.values())
        for output in outputs:
            output[...] = 0
        calls[kind] = harness.built_call(model, inputs, outputs, threads, sizes=given, options=options)
        for got, value in zip(outputs, wanted, strict=True):
            harness.check_close(name, got, value, 0.02)
    times = harness.least_times(calls)
    ratios = [f"{times[kind] / times['fixed']:.2f}" for kind in ("open", "typical")]
    harness.print_row([name, f"{times['fixed'] * 1e3:.3g}", *ratios])


def run(threads: int) -> None:
    large = models.large_models()
    if not large:
        return
    harness.print_head("", "fixed, ms", "open over fixed", "with typical sizes")
    for name in ("resnet18", "mobilenetv2"):
        inputs = models.inputs_for(large[name], models.open_session(large[name], 1))
        for what, axes in OPENED.items():
            with tempfile.TemporaryDirectory() as folder:
                compare(f"{name}, {what}", opened(large[name], axes, Path(folder)), inputs, threads)
    for name, model in models.trained_models().items():
        compare(name, model, models.inputs_for(model, models.open_session(model, 1)), threads)
