"""Single convolutions and products, over the shapes that networks have and some that they should not."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


@dataclass
class Kernel:
    name: str
    operator: str
    shape: tuple[int, ...]
    weights: tuple[int, ...]
    attributes: dict[str, Any]

    def write(self, folder: Path) -> Path:
        weights = np.random.default_rng(0).standard_normal(self.weights, np.float32) / 8
        graph = helper.make_graph(
            [helper.make_node(self.operator, ["x", "w"], ["y"], **self.attributes)],
            "kernel",
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.shape)],
            [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [None] * len(self.shape))],
            [numpy_helper.from_array(weights, "w")],
        )
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        onnx.save(model, folder / "kernel.onnx")
        return folder / "kernel.onnx"


def convolution(side: int, inputs: int, outputs: int, taps: int, stride: int, dilation: int, groups: int) -> Kernel:
    name = f"conv {side}x{side} {inputs}>{outputs} k{taps} s{stride} d{dilation} g{groups}"
    attributes = {"strides": [stride] * 2, "dilations": [dilation] * 2, "pads": [taps // 2 * dilation] * 4}
    weights = (outputs, inputs // groups, taps, taps)
    return Kernel(name, "Conv", (1, inputs, side, side), weights, {**attributes, "group": groups})


def all_kernels() -> Iterator[Kernel]:
    layers = [(112, 3, 32), (56, 24, 72), (56, 64, 64), (29, 37, 91), (14, 192, 192), (7, 384, 384)]
    windows = [(1, 1, 1), (1, 2, 1), (3, 1, 1), (3, 2, 1), (3, 1, 2), (5, 1, 1), (5, 2, 1), (7, 1, 1), (7, 2, 1)]
    for (side, inputs, outputs), (taps, stride, dilation) in itertools.product(layers, windows):
        yield convolution(side, inputs, outputs, taps, stride, dilation, 1)
        if taps > 1 and inputs > 3:
            yield convolution(side, outputs, outputs, taps, stride, dilation, outputs)
        if inputs % 8 == 0 and taps <= 3:
            yield convolution(side, inputs, outputs, taps, stride, dilation, 8)
    for rows, (terms, columns) in itertools.product(
        [1, 2, 5, 16, 49, 197, 1000], [(8, 512), (512, 3), (64, 64), (100, 10), (333, 777), (768, 768), (2048, 256)]
    ):
        yield Kernel(f"product {rows}x{terms}x{columns}", "MatMul", (rows, terms), (terms, columns), {})
