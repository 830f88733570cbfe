"""Programs, and NumPy's answers, for the tests of schedules."""

import numpy as np

AVX2 = ("--target", "x86_64-linux-gnu", "--cpu", "haswell")


def correlate(x, w, pad, stride=1, dilation=1):
    x = np.pad(x.astype(float), [(0, 0), (0, 0), *((p, p) for p in pad)])
    spans = [(taps - 1) * dilation + 1 for taps in w.shape[2:]]
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, axis=(2, 3))
    return np.einsum("ncyxrs,ocrs->noyx", windows[:, :, ::stride, ::stride, ::dilation, ::dilation], w, optimize=True)


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def program(tdsl, text, **weights):
    for name, array in weights.items():
        np.save(tdsl.folder / f"{name}.npy", array)
    return tdsl.write("p.tdsl", "".join(f'const {name} = load("{name}.npy")\n' for name in weights) + text)


def check(tdsl, file, inputs, wanted, *words, tolerance=2e-5):
    for threads in (1, 3):
        got = tdsl.run(file, inputs, "--direct", "--verify", "--threads", threads, *words)["y"]
        np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * np.abs(wanted).max())


def schedule_of(tdsl, file, *words):
    return tdsl("emit", file, "--as", "schedule", *AVX2, "--threads", 2, *words).stdout


ATTENTION = """def main(q: f32[2, T, 32], k: f32[2, T, 32], v: f32[2, T, 32]) -> y {
  y = softmax(matmul(q, k, transpose_b=true)) @ v
}"""
