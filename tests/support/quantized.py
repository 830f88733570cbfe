"""Random quantised networks, and their answers by NumPy.

Scales are small multiples of powers of two, so every float on the way is exact, and ties in rounding are common.
"""

from dataclasses import dataclass

import numpy as np

CHANNELS = [1, 3, 4, 7, 16, 17, 24, 40]
GRIDS = [(np.uint8, 0), (np.uint8, 113), (np.uint8, 128), (np.int8, 0), (np.int8, -9), (np.int8, -128)]
TYPES = {np.uint8: "u8", np.int8: "i8"}


def windows_of(x, kernel, stride, pad, fill=0.0):
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)], constant_values=fill)
    return np.lib.stride_tricks.sliding_window_view(padded, (kernel, kernel), axis=(2, 3))[:, :, ::stride, ::stride]


@dataclass
class Tensor:
    """The name of a dequantised tensor, and its values."""

    name: str
    values: np.ndarray


class Network:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.weights, self.lines = {}, []
        dtype, zero = self.pick(GRIDS)
        self.input = self.integers(dtype, (1, self.pick(CHANNELS), self.pick([5, 9, 14]), self.pick([6, 11, 19])))
        self.header = f"def main(x: {TYPES[dtype]}{list(self.input.shape)}) -> y {{"
        x = self.let(f"dequantize(x, 0.125, {TYPES[dtype]}({zero}))", (self.input.astype(float) - zero) / 8)
        for _ in range(self.pick([1, 2, 3])):
            x = self.pick([self.convolution, self.convolution, self.residual, self.depthwise, self.pool])(x)
        if self.pick([True, False]):
            self.dense(x)

    def save(self, folder):
        """Writes the program and its weights, and gives the program's name."""
        for name, array in self.weights.items():
            np.save(folder / f"{name}.npy", array)
        constants = [f'const {name} = load("{name}.npy")' for name in self.weights]
        (folder / "network.tdsl").write_text("\n".join([*constants, self.header, *self.lines, f"y = {self.last}", "}"]))
        return "network.tdsl"

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def integers(self, dtype, shape):
        """Often at the ends of their range, where a sum of two products would saturate."""
        info = np.iinfo(dtype)
        return np.clip(self.random.integers(info.min - 60, info.max + 60, shape), info.min, info.max).astype(dtype)

    def let(self, text, values):
        self.lines.append(f"t{len(self.lines)} = {text}")
        return Tensor(f"t{len(self.lines) - 1}", values)

    def constant(self, array):
        name = f"w{len(self.weights)}"
        self.weights[name] = array
        return name

    def weight(self, shape):
        dtype, count = self.pick([np.int8, np.int8, np.uint8]), self.pick([(), shape[:1]])
        whole, scale = self.integers(dtype, shape), self.random.integers(1, 3, count) / 256
        zero = self.integers(dtype, count) if self.pick([True, False]) else np.zeros(count, dtype)
        names = [self.constant(np.asarray(part)) for part in (whole, np.float32(scale), zero)]
        along = (*count, *[1] * (len(shape) - 1))
        values = (whole.astype(float) - np.reshape(zero, along)) * np.reshape(scale, along)
        return self.let(f"dequantize({', '.join(names)}, axis=0)", values)

    def quantized(self, text, values):
        dtype, zero = self.pick(GRIDS)
        if self.pick([True, False]):
            text, values = f"relu({text})", np.maximum(values, 0)
        scale = 2.0 ** np.round(np.log2(max(np.abs(values).max(), 1) / 150))
        self.output = np.clip(np.rint(values / scale) + zero, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
        grid = f"{scale}, {TYPES[dtype]}({zero})"
        self.last = self.let(f"quantize({text}, {grid})", self.output).name
        return self.let(f"dequantize({self.last}, {grid})", (self.output.astype(float) - zero) * scale)

    def convolution(self, x, outputs=None):
        kernel = self.pick([1, 3, 3] if outputs else [1, 2, 3, 3, 5])
        stride, pad = (1, kernel // 2) if outputs else (self.pick([1, 1, 2]), self.pick([kernel // 2, kernel - 1]))
        w = self.weight((outputs or self.pick(CHANNELS), x.values.shape[1], kernel, kernel))
        bias = np.float32(self.random.integers(-40, 40, len(w.values)) / 4)
        sums = np.einsum("ncyxrs,ocrs->noyx", windows_of(x.values, kernel, stride, pad), w.values)
        call = f"conv2d({x.name}, {w.name}, stride={stride}, pad={pad}, bias={self.constant(bias)})"
        return self.quantized(call, sums + bias[:, None, None])

    def depthwise(self, x):
        channels, kernel, stride = x.values.shape[1], self.pick([3, 5]), self.pick([1, 2])
        w = self.weight((channels, 1, kernel, kernel))
        sums = np.einsum("ncyxrs,crs->ncyx", windows_of(x.values, kernel, stride, kernel // 2), w.values[:, 0])
        return self.quantized(
            f"conv2d({x.name}, {w.name}, stride={stride}, pad={kernel // 2}, groups={channels})", sums
        )

    def residual(self, x):
        y = self.convolution(self.convolution(x, self.pick(CHANNELS)), x.values.shape[1])
        return self.quantized(f"{x.name} + {y.name}", x.values + y.values)

    def pool(self, x):
        greatest = windows_of(x.values, 3, 2, 1, -np.inf).max(axis=(4, 5))
        return self.quantized(f"max_pool2d({x.name}, kernel=3, stride=2, pad=1)", greatest)

    def dense(self, x):
        rows = x.values[0, :, 0].T
        w = self.weight((self.pick(CHANNELS), rows.shape[1]))
        return self.quantized(f"transpose({x.name}[0, :, 0]) @ transpose({w.name})", rows @ w.values.T)
