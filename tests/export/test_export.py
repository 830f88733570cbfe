"""Exported models pass ONNX's checker in full, and give tdsl's results in ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"
CASES = sorted(case.parent.parent for case in SHARED.rglob("case/case.json"))
DTYPES = {
    **{f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}") for kind in "iu" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"f{bits // 8}") for bits in (16, 32, 64)},
}


def export(tdsl, file, *words):
    """The model, and a function that runs it."""
    tdsl("emit", file, "--as", "onnx", "-o", "out.onnx", *words)
    model = onnx.load(tdsl.folder / "out.onnx")
    onnx.checker.check_model(model, full_check=True)
    options = ort.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = ort.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return model, lambda inputs: dict(zip(names, session.run(None, inputs), strict=True))


def assert_same(got, wanted, name, tolerance=None, steps=0):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), name
    if wanted.dtype.kind != "f":
        assert (got == wanted).all() or np.abs(got.astype(object) - wanted.astype(object)).max() <= steps, name
        return
    tolerance = tolerance or 100 * float(np.finfo(wanted.dtype).eps) ** (1.5 if wanted.dtype == np.float16 else 1)
    finite = np.abs(wanted[np.isfinite(wanted)].astype(np.float64))
    scale = np.median(finite) if tolerance < 1e-4 and finite.size else finite.mean() if finite.size else 0
    np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance * scale, err_msg=name)


def agrees(tdsl, text, *feeds):
    """Exports a program, compares it with the reference evaluator on each feed, and gives the operators used."""
    file = tdsl.write("program.tdsl", text)
    model, run = export(tdsl, file)
    for inputs in feeds:
        wanted = tdsl.run(file, inputs, "--reference")
        for name, got in run(inputs).items():
            assert_same(got, wanted[name], name)
    return [node.op_type for node in model.graph.node]


def program(parameters, *values):
    names = [f"y{n}" for n in range(len(values))]
    body = "".join(
        f"  {name}{'' if value[0] == '[' else ' = '}{value}\n" for name, value in zip(names, values, strict=True)
    )
    return f"def main({parameters}) -> ({', '.join(names)}) {{\n{body}}}\n"


def floats(*shape):
    return np.random.default_rng(1).standard_normal(shape, np.float32)


def edge_values(name):
    dtype = DTYPES[name]
    if dtype.kind == "f":
        return np.array([0, 1, -1, 0.5, -2.5, 3.5, 7, 300, -300, 6e4, 1e-4, np.inf, -np.inf, np.nan], dtype)
    limits = np.iinfo(dtype)
    values = [0, 1, 2, 7, 8, 33, 64, -1, -2, -7, limits.min, limits.min + 1, limits.max - 1, limits.max]
    return np.array([value for value in values if value >= limits.min], dtype)


def all_pairs(name):
    a, b = np.meshgrid(edge_values(name), edge_values(name))
    return {"a": a.ravel(), "b": b.ravel()}


@pytest.mark.parametrize("folder", CASES or [None], ids=lambda folder: folder and folder.name)
def test_known_answers(tdsl, shared, read_case, folder):
    inputs, outputs, case = read_case(folder)
    file = next((file for file in (folder / "model.tdsl", folder / "model.onnx") if file.exists()), folder)
    shapes = [f"--shape={name}={','.join(map(str, array.shape))}" for name, array in inputs.items() if array.ndim]
    _, run = export(tdsl, file, *([] if file.suffix == ".tdsl" else shapes))
    got = run(inputs)
    for name, wanted in outputs.items():
        tolerance = case.get("tolerance", 1e-9 if wanted.dtype == np.float64 else 1e-3)
        assert_same(got[name], wanted, name, tolerance, case.get("steps", 0))


@pytest.mark.parametrize("name", [name for name in DTYPES if name[0] != "f"])
def test_integers_keep_their_meaning(tdsl, name):
    values = [f"a {op} b" for op in ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", "<=", "==", "!="]]
    values += ["-a", "~a", "abs(a)", "min(a, b)", "max(a, b)", "a / 7", "a % 7", "(a + b) / 2", "bool(a)"]
    values += [f"{reducer}(a)" for reducer in ("max", "min", "argmax", "argmin")]
    values += ["sum(a % 1000)" if name == "i64" else "sum(a)"]
    values += ["prod(a[:9] % 4 + 1)", "sum[k: N](a[k] * b[k])", *(f"{other}(a)" for other in DTYPES)]
    agrees(tdsl, program(f"a: {name}[N], b: {name}[N]", *values), all_pairs(name))


@pytest.mark.xfail(strict=True, reason="ONNX Runtime's ReduceSum and ReduceProd of integers do not wrap")
@pytest.mark.parametrize("value", ["sum(a)", "prod(a | 1)"])
def test_totals_that_overflow_wrap(tdsl, value):
    agrees(tdsl, program("a: i64[N], b: i64[N]", value, "a + b"), all_pairs("i64"))


@pytest.mark.parametrize("name", ["f16", "f32", "f64"])
def test_floats_keep_their_meaning(tdsl, name):
    values = [f"a {op} b" for op in ["+", "-", "*", "/", "%", "<", "<=", "==", "!="]]
    values += [
        f"{function}(a)"
        for function in ["round", "trunc", "floor", "ceil", "relu", "sqrt", "expm1", "log1p", "tanh", "bool"]
    ]
    values += ["min(a, b)", "max(a, b)", "a + b - b", "max(a)", "min(a)", "argmax(a)", "argmin(a)"]
    agrees(tdsl, program(f"a: {name}[N], b: {name}[N]", *values, *(f"{to}(a)" for to in DTYPES)), all_pairs(name))


def test_functions_that_go_by_the_sign_bit(tdsl):
    values = ["signbit(a)", "!signbit(a)", "copysign(1.0, b)", "atan2(a, b)", "fmod(a, b)", "sinh(a)", "asinh(a)"]
    a, b = np.meshgrid(*[np.float32([0, -0.0, 0.5, -0.25, 3, -7, np.inf, -np.inf])] * 2)
    agrees(tdsl, program("a: f32[N], b: f32[N]", *values, "atanh(a)", "cbrt(a)"), {"a": a.ravel(), "b": b.ravel()})


def test_index_notation_at_every_size(tdsl):
    text = program(
        "x: f32[M, N], v: f32[N], n: i8[N]",
        "[i: N, j: M] = x[j, N - 1 - i]",
        "[i: min(M, N)] = x[i, i]",
        "[i: M, j: N + 2] = j > 0 && j <= N ? x[i, j - 1] : -1",
        "[i: M * N] = x[i / N, i % N]",
        "[i: M, j: 3] = sum[k: N](x[i, k] * v[k])",
        "[i: N] = sum[k: i..N, l: k](v[k] * v[l])",
        "[i: N] = argmax[k: i..N](v[k])",
        "[i: M] = max[k: N](x[i, k]) + prod[k: N](2.0)",
        "max[k: N](n[k])",
        "[i: N] = cos(f64(i) / 7)",
        "[i: M, j: 0] = x[i, 0]",
        "all[k: N](v[k] > -1) && !any[k: N](v[k] > 2)",
        "concat([v, reshape(x, [M * N]), v], axis=0)",
    )
    sizes = [(3, 5), (1, 1), (0, 4), (2, 0)]
    agrees(tdsl, text, *({"x": floats(m, n), "v": floats(n), "n": np.arange(n, dtype=np.int8)} for m, n in sizes))


def test_control_flow(tdsl):
    text = program(
        "x: f32[T, 3], start: i64[4], flag: bool",
        "scan[t: T](h = zeros([3])) { tanh(h + x[t]) }",
        "fold[t: 100](h = ones([3]), while = sum(h) < 50) { h * 2 }",
        "[i: 4] = (fold[t: 1000](n = start[i], c = 0, while = n != 1) { (n % 2 == 0 ? n / 2 : 3 * n + 1, c + 1) }).1",
        "[i: T] = fold[t: i](s = 0.0) { s * 0.5 + x[t, 0] }",
        "if flag { softmax(x) } else { concat([x, x], axis=0) }",
        "[i: T] = { row = sort(x[i]); row[0] - row[2] }",
        "nonzero(x > 0)",
    )
    start = np.array([1, 6, 7, 27])
    agrees(tdsl, text, *({"x": floats(t, 3), "start": start, "flag": np.array(t == 4)} for t in (4, 1, 0)))


def test_the_bits_of_an_f32(tdsl):
    powers = np.arange(0, 0x7F800001, 1 << 23)
    magnitudes = np.concatenate([powers, powers[1:] - 1, powers[:-1] + 1, np.arange(0, 0x7F800000, 999_331)])
    bits = np.concatenate([magnitudes, magnitudes + 2**31, [0x7FC00000]]).astype(np.uint32)
    _, run = export(tdsl, tdsl.write("bits.tdsl", program("x: f32[N]", "bitcast(x, u32)", "bitcast(x, i32)")))
    got = run({"x": bits.view(np.float32)})
    np.testing.assert_array_equal(got["y0"], bits, strict=True)
    np.testing.assert_array_equal(got["y1"], bits.view(np.int32), strict=True)


def test_every_f16_from_its_bits(tdsl):
    bits = np.arange(2**16, dtype=np.uint16)
    _, run = export(tdsl, tdsl.write("bits.tdsl", program("x: u16[N]", "bitcast(x, f16)")))
    got = run({"x": bits})["y0"]
    np.testing.assert_array_equal(got, bits.view(np.float16), strict=True)
    assert np.signbit(got[0x8000])


def test_selections(tdsl):
    suppression = (
        "non_max_suppression(reshape(abs(x), [1, N, 4]), reshape(x, [1, 4, N]), iou=0.3, threshold=0.5, limit=9)"
    )
    text = program("x: f32[N, 4]", "top_k(x, 3, axis=0).1", "top_k(flatten(x), 70).0", suppression)
    agrees(tdsl, text, *({"x": floats(n, 4)} for n in (20, 150)))


def test_scatters(tdsl):
    combined = (f"scatter[n: N](base, [at[n]], v[n], combine={how})" for how in ("sum", "prod", "max", "min"))
    text = program(
        "base: f32[5], at: i32[N], v: f32[N]",
        "scatter[n: N](base, [at[n]], v[n])",
        "scatter[n: N](base > 0, [at[n]], v[n] > 0, combine=any)",
        "scatter[n: N, k: n](zeros([5, 2], dtype=u8), [at[k], n % 2], 100, combine=sum)",
        *combined,
    )
    at, v = np.array([3, 0, 3, 3, 1, 1], np.int32), np.array([1, 2, 5, 4, np.nan, 3], np.float32)
    agrees(tdsl, text, *({"base": floats(5), "at": at[:n], "v": v[:n]} for n in (6, 1, 0)))


@pytest.mark.parametrize(
    ("call", "operators"),
    [
        ("conv2d(x, w, stride=[2, 1], pad=[1, 0, 2, 1], dilation=[1, 2], bias=g)", ["Conv"]),
        ("conv2d(x, w, stride=2, padding=same_lower, layout=NHWC)", ["Transpose", "Conv", "Transpose"]),
        ("conv2d(transpose(x, [2, 1, 3, 0]), w, layout=HWCN)", ["Transpose", "Transpose", "Conv", "Transpose"]),
        ("conv_transpose(x, w, stride=2, pad=1, output_pad=1, bias=g)", ["ConvTranspose"]),
        ("max_pool2d(x, kernel=[2, 3], pad=1)", ["MaxPool"]),
        ("avg_pool2d(x, kernel=3, stride=2, pad=1, count_pad=true)", ["AveragePool"]),
        ("relu(batch_norm(x, g, g, g, abs(g)))", ["Abs", "BatchNormalization", "Relu"]),
        ("softmax(layer_norm(x, g, g), axis=1)", ["LayerNormalization", "Softmax"]),
        ("matmul(x, x, transpose_b=true)", ["Transpose", "MatMul"]),
        ("x * x + g", ["Mul", "Add"]),
        ("[i: 4, j: 4] = sum[k: 4](g[k] * w[j, k, i % 3, 0])", ["Range", "Mod", "Gather", "Gather", "Einsum"]),
    ],
)
def test_operators_become_onnxs_own(tdsl, call, operators):
    inputs = {"x": floats(2, 4, 7, 4), "w": floats(4, 4, 3, 2), "g": floats(4)}
    assert agrees(tdsl, program("x: f32[N, 4, 7, 4], w: f32[4, 4, 3, 2], g: f32[4]", call), inputs) == operators


def test_the_interface_is_kept(tdsl):
    text = "def net(`in put`: f32[M, 3], n: dim) -> y { y[i: 2 * M, j: n] = f32(i + j) }"
    model, run = export(tdsl, tdsl.write("net.tdsl", text))
    assert model.graph.name == "net"
    assert [port.name for port in model.graph.input] == ["in put", "n"]
    assert [dim.dim_param for dim in model.graph.output[0].type.tensor_type.shape.dim][1] == "n"
    assert run({"in put": floats(1, 3), "n": np.array(2)})["y"].tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize("index", [-2, 3])
def test_a_bad_index_fails_with_its_line(tdsl, index):
    text = program("x: f32[3], at: i64[2]", "[i: 2] = at[i] == -1 ? 0 : x[at[i]]")
    _, run = export(tdsl, tdsl.write("pick.tdsl", text))
    x = np.array([5, 6, 7], np.float32)
    assert run({"x": x, "at": np.array([-1, 2])})["y0"].tolist() == [0, 7]
    with pytest.raises(Exception, match="line 2: an index is out of bounds"):
        run({"x": x, "at": np.array([0, index])})


def test_what_onnx_lacks_is_refused_at_its_line(tdsl):
    file = tdsl.write("bits.tdsl", program("x: f64[3]", "x + 1", "bitcast(x, i64)"))
    assert "bits.tdsl:3:3: error: ONNX cannot" in tdsl("emit", file, "--as", "onnx", "-o", "out.onnx", status=1).stderr
    assert not (tdsl.folder / "out.onnx").exists()
