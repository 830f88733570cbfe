"""ONNX's own node tests, compiled by the direct route, and the table in docs/onnx.md that is made from them."""

import collections
import dataclasses
import re
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto
from onnx.backend.test.case.node import collect_testcases
from onnx_support import ROOT, run_folders, write_folder

PLAIN = ["BOOL", "FLOAT16", "FLOAT", "DOUBLE", *(f"{u}INT{bits}" for u in ("", "U") for bits in (8, 16, 32, 64))]
TABLE = re.compile(r"(?<=<!-- node tests -->\n).*?(?=<!-- end -->)", re.DOTALL)


def inverse_transform(case):
    x = case.data_sets[0][0][0]
    y = np.fft.ifft(x[..., 0].astype(np.float64) + 1j * x[..., 1], axis=1)
    return np.stack([y.real, y.imag], axis=-1).astype(np.float32)


def causal_attention(case):
    q, k, v = map(np.float64, case.data_sets[0][0])
    weights = np.tril(np.exp(q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])))
    return np.float16(weights / weights.sum(-1, keepdims=True) @ v)


def by_onnx_runtime(case):
    return onnxruntime.InferenceSession(case.model.SerializeToString()).run(None, {"x": case.data_sets[0][0][0]})[0]


# Tests whose stored answer is not that of their model. They count as failed, and must give the right answer instead.
DISPUTED = {
    "test_dft_inverse": inverse_transform,
    "test_dft_inverse_opset19": inverse_transform,
    "test_attention_4d_causal_fp16_expanded": causal_attention,
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": by_onnx_runtime,
}


def corrected(case):
    return dataclasses.replace(case, data_sets=[(case.data_sets[0][0], [DISPUTED[case.name](case)])])


def write_case(folder, case):
    """One whose values are not all tensors gets no data, since it must be refused."""
    is_dense = all(value.type.HasField("tensor_type") for value in [*case.model.graph.input, *case.model.graph.output])
    return write_folder(folder / case.name, case.model, case.data_sets if is_dense else [])


def run_cases(folder, cases):
    """Each at its own tolerances."""
    groups = collections.defaultdict(list)
    for number, case in enumerate(cases):
        # As in ONNX's own runner, bfloat16 may be two steps off.
        is_coarse = any(value.type.tensor_type.elem_type == TensorProto.BFLOAT16 for value in case.model.graph.output)
        groups[number % 2, 2**-6 if is_coarse else case.rtol, case.atol].append(write_case(folder, case))
    with ThreadPoolExecutor(2) as pool:
        parts = pool.map(lambda key: run_folders(groups[key], "--tolerance", str(key[1]), str(key[2])), groups)
    return {name: result for part in parts for name, result in part.items()}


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


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_node_tests_pass_or_are_refused(request, tmp_path):
    cases = {case.name: case for case in collect_testcases()}
    graphs = {name: case.model.graph for name, case in cases.items()}
    results = run_cases(tmp_path / "given", cases.values())

    wrong = {name: reason for name, (verdict, reason) in results.items() if verdict == "wrong"}
    assert wrong.keys() == DISPUTED.keys(), wrong
    assert set(run_cases(tmp_path / "corrected", [corrected(cases[name]) for name in DISPUTED]).values()) == {
        ("pass", "")
    }
    refused = {name: reason for name, (verdict, reason) in results.items() if verdict == "refused"}
    assert not {name: reason for name, reason in refused.items() if "support" not in reason and "bernoulli" not in name}

    plain = {name: graph for name, graph in graphs.items() if is_plain(graph)}
    passed = {name for name in plain if results[name][0] == "pass"}
    assert len(plain) == 1970
    assert len(passed) >= 1940

    page = ROOT / "docs/onnx.md"
    wanted = TABLE.sub(lambda _: table(plain, passed), page.read_text())
    if request.config.getoption("--update-snapshots"):
        page.write_text(wanted)
    assert page.read_text() == wanted, "docs/onnx.md is out of date: run this test with --update-snapshots"
