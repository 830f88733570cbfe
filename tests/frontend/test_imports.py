"""`import`: models and programs inside programs."""

import numpy as np
import pytest


def write_model(tdsl, path, weights):
    np.save(tdsl.folder / "w.npy", np.float32(weights))
    source = tdsl.write("source.tdsl", 'const w = load("w.npy")\ndef main(x: f32[N, 20]) -> y { y = x * w }')
    tdsl("emit", source, "--as", "onnx", "-o", path)


@pytest.mark.parametrize("route", [[], ["--direct"], ["--reference"]])
def test_each_file_has_its_own_names_and_folder(tdsl, route):
    (tdsl.folder / "lib").mkdir()
    ramp = np.arange(20)
    write_model(tdsl, "a.onnx", ramp)
    write_model(tdsl, "lib/a.onnx", ramp**2)
    np.save(tdsl.folder / "lib/w.npy", np.float32(100))
    library = """import a from "a.onnx"
    import outer from "../a.onnx"
    const w = load("w.npy")
    def both(x: f32[N, 20]) -> y { y = relu(a(x)) + outer(x) }
    def raised(x: f32[N, 20]) -> y { y = x + w }
    schedule raised { y.vectorize(y.axis(1)) }"""
    tdsl.write("lib/parts.tdsl", library)
    source = """import a from "a.onnx"
    import parts from "lib/parts.tdsl"
    const N = 5
    const w = 3
    fn relu(x) = x * w
    def main(import: f32[2, 20]) -> from { from = relu(parts.raised(x=a(import))) + parts.both(import) }"""
    x = np.float32([[1], [-2]]).repeat(20, 1)
    got = tdsl.run(tdsl.write("m.tdsl", source), {"import": x}, *route)
    np.testing.assert_array_equal(got["from"], (x * ramp + 100) * 3 + np.maximum(x * ramp**2, 0) + x * ramp)


@pytest.mark.parametrize("route", [[], ["--direct"]])
def test_a_retrained_model_is_built_again(tdsl, route):
    tdsl.write("inner.tdsl", 'import net from "net.onnx"\ndef f(x: f32[N, 20]) -> y { y = net(x) }')
    file = tdsl.write("m.tdsl", 'import inner from "inner.tdsl"\ndef main(x: f32[1, 20]) -> y { y = inner(x) }')
    for weights in (np.arange(20), -np.arange(20)):
        write_model(tdsl, "net.onnx", weights)
        np.testing.assert_array_equal(tdsl.run(file, {"x": np.ones((1, 20), np.float32)}, *route)["y"][0], weights)
    tdsl("build", file, "-o", "out", "--depfile", "m.d", *route)
    assert all(name in (tdsl.folder / "m.d").read_text() for name in ("inner.tdsl", "net.onnx"))
    assert "is being read" in tdsl("emit", file, "--as", "onnx", "-o", "net.onnx", status=1).stderr


def test_the_model_is_fused_with_its_caller_and_keeps_its_name_in_the_generator(tdsl):
    write_model(tdsl, "net.onnx", np.arange(20))
    source = 'import net from "net.onnx"\n\ndef main(x: u8[9, 20]) -> y {\n  y = net(f32(x)) + 1\n}\n'
    file = tdsl.write("m.tdsl", source)
    tdsl("fmt", "--check", file)
    assert "WORKSPACE_SIZE 0" in tdsl("emit", file, "--as", "header", "--direct").stdout
    generator = tdsl("emit", file, "--as", "cpp").stdout
    assert "Def net = define_net();" in generator
    assert "net.call({" in generator


def test_a_paddle_model(tdsl, shared, read_case):
    folder = shared / "models/paddle/fit_a_line"
    (x,), (y,) = (side.values() for side in read_case(folder)[:2])
    file = tdsl.write("m.tdsl", f'import net from "{folder}"\ndef main(x: f32[N, 13]) -> y {{ y = -net(x) }}')
    np.testing.assert_allclose(tdsl.run(file, {"x": x})["y"], -y, rtol=1e-4)


def test_a_failed_check_quotes_the_line_of_the_call(tdsl):
    tdsl.write("pick.tdsl", "def main(x: f32[N], i: i64) -> y { y = x[i] }")
    file = tdsl.write("m.tdsl", 'import pick from "pick.tdsl"\ndef main(i: i64) -> y {\n y = pick([1.0, 2.0], i) }')
    assert "line 3: an index" in tdsl("run", file, "--input", "i=2", "--direct", status=1).stderr


@pytest.mark.parametrize(
    ("first", "other", "message"),
    [
        ('import f from "none.onnx"', "", "m.tdsl:2:15: error: cannot import 'none.onnx': there is no such file"),
        ('import f from ""', "", "m.tdsl:2:15: error: an import needs the path"),
        ('import f from "bad.onnx"', "", "m.tdsl:2:15: error: cannot import 'bad.onnx'"),
        ('import f from "m.tdsl"', "", "m.tdsl:2:15: error: the imports go in a circle"),
        ('import f from "o.tdsl"', 'import g from "./m.tdsl"', "o.tdsl:1:15: error: the imports go in a circle"),
        ('import f from "o.tdsl"', "\n\ndef f(x: f32) -> y { y = z }", "o.tdsl:3:26: error: `z` is not defined"),
        ('import f from "o.tdsl"', "def f(x: f32) -> y { y = x + }", "o.tdsl:1:30: error: expected"),
        ('import f from "o.tdsl"', "def f(x: i8) -> y { y = x }", "m.tdsl:3:29: error: the argument x of f must be i8"),
        ('import f from "o.tdsl"', "def a() -> y { y = 1 }\ndef b() -> y { y = 2 }", "call one as `f.a(...)`"),
        ('import main from "o.tdsl"', "", "m.tdsl:2:8: error: `main` is defined twice"),
        ('import f "o.tdsl"', "", "expected `from`"),
        ("import f from o", "", "expected a path in quotes"),
    ],
)
def test_mistakes_are_reported_at_their_line(tdsl, first, other, message):
    tdsl.write("o.tdsl", other)
    tdsl.write("bad.onnx", "not a model")
    file = tdsl.write("m.tdsl", f"\n{first}\ndef main(x: f32) -> y {{ y = f(x) }}")
    assert message in tdsl("check", file, status=1).stderr
