"""ONNX's own node tests, compiled by the direct route, and the table in docs/onnx.md that is made from them."""

import collections
import re
import shutil
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx_support import ROOT, run_folders

DATA = Path(onnx.__file__).parent / "backend/test/data/node"
PLAIN = ["BOOL", "FLOAT16", "FLOAT", "DOUBLE", *(f"{u}INT{bits}" for u in ("", "U") for bits in (8, 16, 32, 64))]
TABLE = re.compile(r"(?<=<!-- node tests -->\n).*?(?=<!-- end -->)", re.DOTALL)


def saturated_product(a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero):
    sums = (a.astype(np.int64) - a_zero) @ (b.astype(np.int64) - b_zero)
    steps = np.rint(sums * (a_scale.item() * b_scale.item() / y_scale.item())) + y_zero
    return np.clip(steps, -128, 127).astype(np.int8)


def inverse_transform(x):
    y = np.fft.ifft(x[..., 0].astype(np.float64) + 1j * x[..., 1], axis=1)
    return np.stack([y.real, y.imag], axis=-1).astype(np.float32)


# Tests whose stored answer is not the specification's. They count as failed, and must give the right answer instead.
DISPUTED = {
    **{f"test_qlinearmatmul_{n}D_int8_float{bits}": saturated_product for n in (2, 3) for bits in (16, 32)},
    "test_dft_inverse": inverse_transform,
    "test_dft_inverse_opset19": inverse_transform,
}


def corrected(name, scratch):
    data = shutil.copytree(DATA / name, scratch / name) / "test_data_set_0"
    inputs = [numpy_helper.to_array(onnx.load_tensor(file)) for file in sorted(data.glob("input_*.pb"))]
    answer = DISPUTED[name](*(inputs[:1] if "dft" in name else inputs))
    onnx.save_tensor(numpy_helper.from_array(answer), data / "output_0.pb")
    return scratch / name


def is_plain(graph):
    return all(TensorProto.DataType.Name(v.type.tensor_type.elem_type) in PLAIN for v in [*graph.input, *graph.output])


def table(graphs, passed):
    counts = collections.defaultdict(lambda: [0, 0])
    for name, graph in graphs.items():
        subject = graph.node[0].op_type if len(graph.node) == 1 and "_expanded" not in name else "(several nodes)"
        counts[subject][0] += name in passed
        counts[subject][1] += 1
    whole = sorted(subject for subject, (good, total) in counts.items() if good == total)
    rows = [f"| {subject} | {good} | {total} |" for subject, (good, total) in sorted(counts.items()) if good < total]
    return "\n".join(
        [
            f"**{len(passed):,} of {len(graphs):,} pass.**\n",
            "| operator | pass | tests |\n| --- | ---: | ---: |",
            *rows,
            f"| each one below | {(rest := sum(counts[subject][1] for subject in whole)):,} | {rest:,} |\n",
            textwrap.fill(", ".join(whole) + ".", 120) + "\n",
        ]
    )


def test_node_tests_pass_or_are_refused(request, tmp_path):
    graphs = {folder.name: onnx.load(folder / "model.onnx").graph for folder in sorted(DATA.iterdir())}
    folders = [DATA / name for name in graphs]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run_folders, [folders[::2], folders[1::2]])
    results = first | second

    wrong = {name: reason for name, (verdict, reason) in results.items() if verdict == "wrong"}
    assert wrong.keys() == DISPUTED.keys(), wrong
    assert set(run_folders([corrected(name, tmp_path) for name in DISPUTED]).values()) == {("pass", "")}
    refused = {name: reason for name, (verdict, reason) in results.items() if verdict == "refused"}
    assert not {name: reason for name, reason in refused.items() if "support" not in reason and "bernoulli" not in name}

    plain = {name: graph for name, graph in graphs.items() if is_plain(graph)}
    passed = {name for name in plain if results[name][0] == "pass"}
    assert len(plain) == 1453
    assert len(passed) >= 1360

    page = ROOT / "docs/onnx.md"
    wanted = TABLE.sub(lambda _: table(plain, passed), page.read_text())
    if request.config.getoption("--update-snapshots"):
        page.write_text(wanted)
    assert page.read_text() == wanted, "docs/onnx.md is out of date: run this test with --update-snapshots"
