"""Models that Paddle exported give Paddle's results. `compare_with_paddle.py` made the fixtures."""

import re
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from exports import compare, differences

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = Path(__file__).parent / "fixtures"
MANUAL = (ROOT / "docs/paddle.md").read_text()
CASES = sorted(str(folder.relative_to(FIXTURES)) for folder in FIXTURES.glob("*/*"))


@pytest.mark.parametrize("case", CASES)
def test_an_export(case):
    assert compare(FIXTURES / case, ["--reference", "--open"]) == []


@pytest.mark.parametrize("case", ["protobuf/crnn", "json/box_coding"])
def test_an_export_compiled(case):
    assert compare(FIXTURES / case, ["--direct"]) == []


@pytest.mark.parametrize("case", ["protobuf/branches", "json/crnn"])
def test_an_export_as_source(tdsl, case):
    tdsl("import", FIXTURES / case, "-o", "model.tdsl")
    assert compare(FIXTURES / case, ["--reference"], tdsl.folder / "model.tdsl") == []


@pytest.mark.parametrize("case", ["protobuf/segmenter", "json/crnn"])
def test_an_export_as_onnx(tdsl, case):
    tdsl("emit", FIXTURES / case, "--as", "onnx", "-o", "model.onnx")
    want = np.load(FIXTURES / case / "outputs.npz")
    session = onnxruntime.InferenceSession(tdsl.folder / "model.onnx")
    got = session.run(list(want), dict(np.load(FIXTURES / case / "inputs.npz")))
    assert differences(dict(zip(want, got, strict=True)), want) == []


def test_the_manuals_classifier(tdsl, shared, read_case):
    model = shared / "models/paddle/ppocr_v2_cls"
    (tdsl.folder / "ch_ppocr_mobile_v2.0_cls_infer").symlink_to(model)
    tdsl.write("app.c", re.search(r"```c\n(.*?)```", MANUAL, re.S)[1])
    build, link = re.search(r"^tdsl (build ch_ppocr.*?)\n(cc .*?)\n", MANUAL.replace("\\\n", ""), re.M).groups()
    tdsl(*build.split(), "--direct")
    subprocess.run(link.split(), cwd=tdsl.folder, check=True)
    inputs, outputs, _ = read_case(model)
    printed = subprocess.run([tdsl.folder / "app"], input=inputs["x"].tobytes(), capture_output=True, check=True).stdout
    [expected] = outputs.values()
    assert [float(word) for word in re.findall(rb"\d\.\d+", printed)] == pytest.approx(expected[0], abs=1e-3)
