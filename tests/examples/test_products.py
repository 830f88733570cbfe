"""The examples that wrap a trained model, built as their comments say and compared with ONNX Runtime."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def build(tdsl, example, model):
    shutil.copytree(EXAMPLES / example, tdsl.folder, dirs_exist_ok=True)
    (tdsl.folder / f"{model.name}.onnx").symlink_to(model / "model.onnx")
    (source,) = tdsl.folder.glob("*.c")
    library, program = map(shlex.split, re.findall(r"^//   (.*)", source.read_text(), re.M))
    tdsl(*library[1:])
    subprocess.run([*program, "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"], cwd=tdsl.folder, check=True)
    return lambda data: subprocess.run([tdsl.folder / program[-1]], input=data, capture_output=True, check=True).stdout


def faces_in(session, pixels):
    planes = np.pad(pixels, [(0, -pixels.shape[0] % 32), (0, -pixels.shape[1] % 32), (0, 0)])[..., ::-1]
    results = session.run(None, {"input": planes.transpose(2, 0, 1)[None].astype(np.float32)})
    found = []
    for level, stride in enumerate([8, 16, 32]):
        face, thing, box = (results[3 * part + level][0] for part in range(3))
        for n in np.flatnonzero((scores := np.sqrt(face.clip(0, 1) * thing.clip(0, 1))[:, 0]) > 0.6):
            centre = (np.divmod(n, planes.shape[1] // stride)[::-1] + box[n, :2]) * stride
            half = np.exp(box[n, 2:]) * stride / 2
            found.append(np.r_[centre - half, centre + half, scores[n]])

    def overlap(a, b):
        common = np.prod((np.minimum(a[2:4], b[2:4]) - np.maximum(a[:2], b[:2])).clip(0))
        return common / (np.prod(a[2:4] - a[:2]) + np.prod(b[2:4] - b[:2]) - common)

    kept = []
    for each in sorted(found, key=lambda row: -row[4]):
        if all(overlap(each, better) <= 0.3 for better in kept):
            kept.append(each)
    return np.reshape(kept, (-1, 5))


def test_the_detector(tdsl, shared, read_case):
    model = shared / "models/onnx/yunet"
    detect = build(tdsl, "detector", model)
    session = onnxruntime.InferenceSession(model / "model.onnx")
    photograph = read_case(model)[0]["input"][0].transpose(1, 2, 0)[..., ::-1].round().astype(np.uint8)
    assert len(faces_in(session, photograph)) == 3
    for pixels in (photograph, photograph[3:200, 10:], np.zeros((5, 7, 3), np.uint8)):
        printed = detect(b"P6 %d %d 255\n" % pixels.shape[1::-1] + pixels.tobytes())
        np.testing.assert_allclose(
            np.array(printed.split(), float).reshape(-1, 5), faces_in(session, pixels), atol=0.01
        )


def test_the_stream(tdsl, shared, read_case):
    model = shared / "models/onnx/gtcrn"
    enhance = build(tdsl, "stream", model)
    session = onnxruntime.InferenceSession(model / "model.onnx")
    time = np.arange(201 * 256) / 16000
    voice = sum(np.sin(2 * np.pi * 140 * n * time) / n for n in range(1, 9)) * np.sin(9 * time) ** 2
    sound = 0.1 * voice + np.random.default_rng(0).normal(0, 0.02, time.size)
    spectra = np.fft.rfft(np.lib.stride_tricks.sliding_window_view(sound, 512)[::256] * np.hanning(512) ** 0.5)
    frames = spectra.astype(np.complex64).view(np.float32).reshape(200, 1, 257, 1, 2)

    caches = {name: np.zeros_like(array) for name, array in read_case(model)[0].items() if name != "mix"}
    wanted = []
    for frame in frames:
        clean, *after = session.run(["enh", *(f"{name}_out" for name in caches)], {"mix": frame, **caches})
        caches = dict(zip(caches, after, strict=True))
        wanted.append(clean)
    got = np.frombuffer(enhance(frames.tobytes()), np.float32).reshape(frames.shape)
    np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-4)
