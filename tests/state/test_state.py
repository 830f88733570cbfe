"""`inout` parameters, and models whose inputs and outputs become them."""

import re

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from libraries import Library


def build(tdsl, source, *words):
    file = source if source.endswith(".onnx") else tdsl.write("m.tdsl", source)
    tdsl("build", file, "-o", ".", "--module", "m", "--direct", "--verify", *words)
    return Library(tdsl.folder, "m")


def workspace_of(tdsl):
    return int(re.search(r"TDSL_M_WORKSPACE_SIZE (\d+)", (tdsl.folder / "m.h").read_text())[1])


ROW = "scatter[j: 64](h, [i, j], x[j])"
IN_PLACE = {
    "a row": f"h = {ROW}; y = x",
    "a row, then read": f"h = {ROW}; y = h[i, :] + h[i + 1, :]",
    "a row from its old value": "h = scatter[j: 64](h, [i, j], h[i, j] * 0.5 + x[j]); y = x",
    "old and new values together": f"old = h[0, :]; h = {ROW}; y = h[1, :] - old",
    "two rows": f"h = {ROW}; h = scatter[j: 64](h, [i + 1, j], h[i, j]); y = x",
    "a row now and then": f"h = if i > 2 {{ {ROW} }} else {{ h }}; y = x",
    "rows in a loop": "h = fold[t: 5](s = h) { scatter[j: 64](s, [i + t, j], s[t, j] + x[j]) }; y = x",
    "an operator": "h = scatter_nd(h, reshape(i, [1, 1]), unsqueeze(x, 0)); y = x",
    "every element": "h = h * 0.5 + x; y = sum(h, axis=0)",
    "nothing": "y = h[i, :]",
}


@pytest.mark.parametrize("body", IN_PLACE.values(), ids=IN_PLACE)
def test_an_update_needs_no_copy(tdsl, body):
    library = build(tdsl, f"def main(x: f32[64], i: i32, inout h: f32[4096, 64]) -> y {{ {body} }}", "--threads", 1)
    assert workspace_of(tdsl) < 16_000
    random = np.random.default_rng(0)
    x, i, h = random.random(64, np.float32), np.array(3, np.int32), random.random((4096, 64), np.float32)
    wanted = tdsl.run("m.tdsl", {"x": x, "i": i, "h": h}, "--reference")
    y = np.zeros_like(x)
    assert library([x, i, h], [y]) is None
    np.testing.assert_allclose(y, wanted["y"], rtol=1e-4)
    np.testing.assert_allclose(h, wanted["h"], rtol=1e-6)


def test_a_loop_scatters_into_its_state_in_place(tdsl):
    body = "table = fold[t: 999](s = zeros([1000, 64])) { scatter[j: 64](s, [t + 1, j], s[t, j] + x[j]) }"
    library = build(tdsl, f"def main(x: f32[64]) -> table {{ {body} }}")
    assert workspace_of(tdsl) < 1000
    x, table = np.arange(64, dtype=np.float32), np.ones((1000, 64), np.float32)
    assert library([x], [table]) is None
    np.testing.assert_array_equal(table, np.outer(np.arange(1000), x))


def test_a_failure_leaves_every_state_as_it_was(tdsl):
    source = """def main(x: f32[T], at: i32, inout ring: f32[100], inout calls: i32) -> y {
      calls = calls + 1
      ring = scatter[t: T](ring, [at + t], x[t])
      y = require(sum(ring), sum(ring) < 50, "too loud")
    }"""
    library = build(tdsl, source)
    ring, calls, y = np.zeros(100, np.float32), np.zeros((), np.int32), np.zeros((), np.float32)

    def push(at, *samples):
        return library([np.float32(samples), np.array(at, np.int32), ring, calls, len(samples)], [y])

    assert push(97, 1, 2, 3) is None
    assert push(98, 7, 7, 7) == "line 3: an index into ring is out of bounds"
    assert push(96, 20, 20, 20) == "line 4: too loud"
    assert (calls, ring[95:].tolist()) == (1, [0, 0, 1, 2, 3])
    assert "overlaps" in library([ring[:3], np.array(0, np.int32), ring, calls, 3], [y])


def test_layers_of_one_cache_share_their_kernels_and_a_failure_restores_whole_rows(tdsl):
    def source(layers):
        rows = "scatter[t: T, d: 48](h, [{0}, i + t, d], x[t, d]); y{0} = sum(h[{0}] * h[{0}], axis=0)"
        body = "\n".join(f"h = {rows.format(n)}" for n in range(layers))
        total = " + ".join(f"y{n}" for n in range(layers))
        head = "def main(x: f32[T, 48], i: i32, j: i32, inout h: f32[6, 512, 48]) -> y"
        return f"{head} {{ {body}\n y = {total} + h[{layers - 1}, j, :] }}"

    def kernels(layers):
        file = tdsl.write("k.tdsl", source(layers))
        return tdsl("emit", file, "--as", "ir", "--direct", "--threads", 1).stdout.count("fn kernel_")

    assert kernels(6) == kernels(3)
    library = build(tdsl, source(6), "--threads", 1)
    random = np.random.default_rng(0)
    x, h, y = random.random((5, 48), np.float32), random.random((6, 512, 48), np.float32), np.zeros(48, np.float32)
    before = h.copy()
    for i, j in ((510, 0), (7, 512)):
        assert library([x, np.array(i, np.int32), np.array(j, np.int32), h, 5], [y]) is not None
        np.testing.assert_array_equal(h, before)
    assert library([x, np.array(7, np.int32), np.array(8, np.int32), h, 5], [y]) is None
    before[:, 7:12] = x
    np.testing.assert_array_equal(h, before)
    np.testing.assert_allclose(y, (before.astype(float) ** 2).sum((0, 1)) + x[1], rtol=1e-5)


def test_a_call_that_starts_again_with_more_room_updates_once(tdsl):
    source = """def main(i: i32, n: i32, inout counts: i32[5000]) -> y {
      counts = scatter[t: 1](counts, [i], 1, combine=sum)
      y = sort(arange(n * counts[i]))
    }"""
    got = tdsl.run(tdsl.write("m.tdsl", source), {"i": np.int32(7), "n": np.int32(100_000)}, "--direct")
    assert (len(got["y"]), got["counts"].sum()) == (100_000, 1)


def test_the_header_the_signature_and_the_formatter(tdsl):
    source = "def main(inout: f32, inout h: f32[2]) {\n  h = h + inout\n}\n"
    file = tdsl.write("m.tdsl", source.replace("inout h", "inout  h"))
    assert tdsl("check", file).stdout == "main(inout: f32, inout h: f32[2]) -> ()\n"
    assert re.search(r"const float\* inout;.*\n  float\* h;", tdsl("emit", file, "--as", "header").stdout)
    assert tdsl("run", file, "--input", "inout=2").stdout == "h: f32[2] = [2, 2]\n"
    tdsl("fmt", file)
    assert (tdsl.folder / file).read_text() == source


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def main(inout h: f32[4]) {\n h = h[1:] }", ":2:6: error: h is declared f32[4] but is f32[3]"),
        ("def main(inout h: f32[4]) {\n h = i32(h) }", ":2:6: error: h is declared f32[4] but is i32[4]"),
        ("def main(h: f32[4]) -> y {\n h = h + 1; y = h }", "`h` is already bound"),
        ("def main(inout n: dim) {}", "`dim` is not an element type"),
        ("def main(inout h: f32, h: f32) {}", "`h` is already bound"),
        ("def main(inout h: f32) -> y { y = { h = h + 1; h } }", ":1:37: error: this does not update the state `h`"),
        ("def main(h: f32) {}", "expected `->`"),
    ],
)
def test_mistakes(tdsl, source, message):
    assert message in tdsl("check", tdsl.write("m.tdsl", source), status=1).stderr


def test_bench_and_tune_start_again_when_a_state_is_full(tdsl):
    source = "def main(x: f32, inout log: f32[50], inout n: i32) { log = scatter[t: 1](log, [n], x); n = n + 1 }"
    file = tdsl.write("m.tdsl", source)
    assert "match" in tdsl("bench", file, "--direct", "--seconds", 0.01, "--check").stdout
    assert "schedule main" in tdsl("tune", file, "--budget", "1s").stdout


def test_export_writes_a_state_as_an_input_and_an_output(tdsl):
    file = tdsl.write("m.tdsl", "def main(x: f32[2], inout h: f32[2]) -> (y, h) { y = h * x; h = h + x }")
    tdsl("emit", file, "--as", "onnx", "-o", "m.onnx")
    session = onnxruntime.InferenceSession(tdsl.folder / "m.onnx")
    inputs = {"x": np.float32([1, 2]), "h": np.float32([3, 4])}
    np.testing.assert_equal(session.run(["y", "h_out", "h_next"], inputs), [[3, 8], [4, 6], [4, 6]])
    np.testing.assert_equal(tdsl.run(file, inputs, "--direct"), {"y": [3, 8], "h": [4, 6]})


DECODER = """<ir_version: 8, opset_import: ["" : 17]>
decoder (float[B, 2, T, 8] x, float[B, 2, P, 8] past_key, float[B, 2, P, 8] past_value)
     => (float[B, 2, T, 8] y, float[B, 2, L, 8] present_key, float[B, 2, L, 8] present_value) {
  present_key = Concat <axis = -2> (past_key, x)
  value = Tanh(x)
  values = Concat <axis = 2> (past_value, value)
  present_value = Identity(values)
  keys = Transpose <perm = [0, 1, 3, 2]> (present_key)
  scores = MatMul(x, keys)
  weights = Softmax(scores)
  y = MatMul(weights, values)
}"""


@pytest.fixture
def decoder(tdsl):
    onnx.save(onnx.parser.parse_model(DECODER), tdsl.folder / "decoder.onnx")
    return "decoder.onnx"


def test_a_cache_grows_up_to_its_capacity(tdsl, decoder):
    library = build(tdsl, decoder, "--state", "past_*=present_*")
    assert "(x: f32[B, 2, T, 8], inout past_key: f32[B, 2, capacity, 8], " in (tdsl.folder / "m.h").read_text()
    session = onnxruntime.InferenceSession(tdsl.folder / decoder)
    keys, values = np.full((2, 3, 2, 20, 8), np.nan, np.float32)
    past = [np.zeros((3, 2, 0, 8), np.float32)] * 2
    for count in (5, 1, 1, 12, 1):
        x = np.random.default_rng(count).standard_normal((3, 2, count, 8), np.float32)
        y = np.zeros_like(x)
        assert library([x, keys, values, 3, count, 20, past[0].shape[2]], [y]) is None
        wanted, *past = session.run(None, {"x": x, "past_key": past[0], "past_value": past[1]})
        np.testing.assert_allclose(y, wanted, atol=1e-5)
    assert "the capacity of past_" in library([x, keys, values, 3, 1, 20, 20], [y])
    np.testing.assert_allclose([keys, values], past, atol=1e-6)


GROUPED = """<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
grouped (float[B, T, 128] x, int64[B, total] mask, float[B, 2, P, D] past_key, float[B, 2, P, D] past_value)
     => (float[B, T, 64] y, float[B, 2, total, D] present_key, float[B, 2, total, D] present_value)
     <int64[1] axes = {1}, int64 one = {1}, float[20, 8] cos = {COS}, float[20, 8] sin = {SIN}> {
  counts = ReduceSum <keepdims = 0> (mask, axes)
  lasts = Sub(counts, one)
  narrow_lasts = Cast <to = 6> (lasts)
  shape = Shape(mask)
  length = Gather(shape, one)
  narrow_length = Cast <to = 6> (length)
  y, present_key, present_value = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2, do_rotary = 1>
    (x, "", "", past_key, past_value, narrow_lasts, narrow_length, cos, sin)
}"""


def test_grouped_attention_as_the_genai_builder_writes_it_appends_in_place(tdsl):
    angles = np.outer(np.arange(20), 0.5 ** np.arange(8)).ravel()
    cos, sin = (", ".join(f"{x:f}" for x in table) for table in (np.cos(angles), np.sin(angles)))
    onnx.save(onnx.parser.parse_model(GROUPED.replace("COS", cos).replace("SIN", sin)), tdsl.folder / "grouped.onnx")
    options = ["grouped.onnx", "--state", "past_*=present_*", "--dim", "B=1", "--dim", "D=16", "--threads", 1]
    library = build(tdsl, *options, "--dim", "capacity=16")
    session = onnxruntime.InferenceSession(tdsl.folder / "grouped.onnx")
    keys, values = np.full((2, 1, 2, 16, 16), np.nan, np.float32)
    past = [np.zeros((1, 2, 0, 16), np.float32)] * 2
    for first, end in (0, 5), (5, 6), (6, 7), (7, 16):
        x = np.random.default_rng(end).standard_normal((1, end - first, 128), np.float32)
        mask, y = np.ones((1, end), np.int64), np.zeros((1, end - first, 64), np.float32)
        assert library([x, mask, keys, values, end - first, end, first], [y]) is None
        wanted, *past = session.run(None, {"x": x, "mask": mask, "past_key": past[0], "past_value": past[1]})
        np.testing.assert_allclose(y, wanted, atol=1e-5)
    assert library([x, np.ones((1, 17), np.int64), keys, values, 1, 17, 16], [y]) is not None
    np.testing.assert_allclose([keys, values], past, atol=1e-5)

    build(tdsl, *options, "--dim", "capacity=4096", "--dim", "T=1", "--dim", "P=4000", "--dim", "total=4001")
    assert workspace_of(tdsl) < 4000 * 2 * 16 * 4 / 2


def test_an_update_of_a_prefix_may_not_pass_its_end(tdsl):
    update = "h = write_prefix(h, scatter[t: 1](read_prefix(h, 3, axis=0), [i], 7), axis=0)"
    library, h = build(tdsl, f"def main(i: i32, inout h: f32[9]) -> () {{ {update} }}"), np.zeros(9, np.float32)
    assert library([np.int32([2]), h]) is None
    assert "out of bounds" in library([np.int32([3]), h])
    assert h.tolist() == [0, 0, 7, 0, 0, 0, 0, 0, 0]


def test_appending_copies_nothing(tdsl, decoder):
    sizes = ["--dim", "B=1", "--dim", "T=1", "--dim", "P=4000", "--dim", "capacity=4096"]
    build(tdsl, decoder, "--state", "past_*=present_*", "--threads", 1, *sizes)
    assert workspace_of(tdsl) < 4000 * 2 * 8 * 4 / 2


def test_a_caller_of_an_imported_decoder_copies_nothing_either(tdsl, decoder):
    tdsl("import", decoder, "--state", "past_*=present_*", "-o", "decoder.tdsl")
    source = """import net from "decoder.tdsl"
    def main(x: f32[1, 2, 1, 8], inout k: f32[1, 2, 4096, 8], inout v: f32[1, 2, 4096, 8]) -> y {
      y, k, v = net(x * 2, k, v, 4000)
    }"""
    build(tdsl, source, "--threads", 1)
    assert workspace_of(tdsl) < 4000 * 2 * 8 * 4 / 2


def test_a_model_with_state_is_imported_run_and_exported(tdsl, decoder):
    states = ["--state", "past_*=present_*"]
    x, keys = np.ones((1, 2, 1, 8), np.float32), np.zeros((1, 2, 3, 8), np.float32)
    tdsl("import", decoder, *states, "-o", "m.tdsl")
    tdsl("emit", decoder, *states, "--as", "onnx", "-o", "m.onnx")
    inputs = {"x": x, "past_key": keys, "past_value": keys}
    exported = onnxruntime.InferenceSession(tdsl.folder / "m.onnx").run(["past_key_next"], {**inputs, "P": np.array(1)})
    assert exported[0][0, 0, :, 0].tolist() == [0, 1, 0]
    for words in ([decoder, *states], [decoder, *states, "--reference"], ["m.tdsl", "--direct"]):
        got = tdsl.run(words[0], {"x": x, "past_key": keys}, "--dim", "P=1", *words[1:])
        np.testing.assert_array_equal(got["past_key"], exported[0])


def test_a_cache_that_changes_as_it_grows_is_written_whole(tdsl):
    file = tdsl.write("m.tdsl", "def main(x: f32[1], past: f32[P]) -> present { present = concat([x, past]) }")
    inputs = {"x": np.float32([9]), "past": np.float32([1, 2, 0, 7])}
    got = tdsl.run(file, inputs, "--state", "past=present", "--dim", "P=2", "--direct")
    assert got["past"].tolist() == [9, 1, 2, 7]


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ("past_kye=present_key", "did you mean `past_key`?"),
        ("past_*=now_*", "there is no output `now_key`"),
        ("past_*=present_key", "one * in both names"),
    ],
)
def test_a_wrong_pair_is_refused(tdsl, decoder, state, message):
    assert message in tdsl("check", decoder, "--state", state, status=1).stderr
