"""What a user is told about a model that cannot be imported."""

import numpy as np
import onnx
import pytest
from onnx import helper, parser
from onnx_support import declare, model_of

X = np.ones((2, 3), np.float32)
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 123\n"


def addition():
    return model_of([helper.make_node("Add", ["x", "w"], ["y"])], [declare("x", X, ["N", 3])], ["y"], {"w": X})


def refusal(tdsl, contents, *options):
    (tdsl.folder / "model.onnx").write_bytes(contents if isinstance(contents, bytes) else contents.SerializeToString())
    message = tdsl("check", "model.onnx", *options, status=1).stderr
    assert "model.onnx" in message
    return message


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "empty"),
        (POINTER, "Git LFS pointer"),
        (b"<!DOCTYPE html><html>Not found</html>", "not an ONNX model"),
        (addition().SerializeToString()[:50], "truncated: it has 50 bytes"),
        (onnx.ModelProto(ir_version=9, graph=addition().graph), "names no opset"),
        (b"\x08\x09\x3a\x02\xff\xff", "damaged"),
    ],
    ids=["empty", "pointer", "web page", "cut", "cut between fields", "damaged"],
)
def test_a_bad_file(tdsl, contents, words):
    assert words in refusal(tdsl, contents)


def test_every_cut_of_a_file_is_refused(tdsl):
    model = addition()
    del model.opset_import[1:]
    whole = model.SerializeToString()
    for size in range(1, len(whole), 7):
        refusal(tdsl, whole[:size])


@pytest.mark.parametrize(
    ("location", "words"),
    [
        ("absent.bin", "'absent.bin' is missing"),
        ("short.bin", "truncated: it has 10 bytes, and 24 are needed"),
        ("pointer.bin", "Git LFS pointer"),
        ("../beside.bin", "outside the model's folder"),
        ("sub/../../beside.bin", "outside the model's folder"),
        ("{outside}", "outside the model's folder"),
        ("link.bin", "a link that leads outside"),
    ],
)
def test_bad_external_data(tdsl, location, words):
    outside = tdsl.folder / "beside.bin"
    outside.write_bytes(X.tobytes())
    tdsl.folder /= "model"
    tdsl.folder.mkdir()
    (tdsl.folder / "short.bin").write_bytes(bytes(10))
    (tdsl.folder / "pointer.bin").write_bytes(POINTER)
    (tdsl.folder / "link.bin").symlink_to(outside)
    model = addition()
    weights = model.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value=location.format(outside=outside))
    message = refusal(tdsl, model)
    assert "the tensor 'w'" in message
    assert words in message


def test_a_tensor_that_is_shorter_than_its_shape(tdsl):
    model = addition()
    model.graph.initializer[0].dims[0] = 2**40
    assert "the tensor 'w': it holds 24 bytes" in refusal(tdsl, model)


def test_a_tensor_of_too_many_axes(tdsl):
    model = addition()
    model.graph.initializer[0].dims.extend([1] * 200_000)
    assert "200002 axes; the limit is 32" in refusal(tdsl, model)


def test_an_input_without_a_name(tdsl):
    assert "an input needs a name" in refusal(tdsl, model_of([], [declare("", X)], [""]))


def test_loops_that_multiply(tdsl):
    body = "next = Concat<axis = 0>(h, h)"
    for _ in range(20):
        body = f"next = Loop(n, , h) <body = b (t, go, h) => (on, next) {{ on = Identity(go) {body} }}>"
    text = f"g (float[1] h) => (next) <int64 n = {{1}}> {{ {body} }}"
    assert "10000 subgraphs" in refusal(tdsl, parser.parse_model('<ir_version: 10, opset_import: ["" : 21]>' + text))


def test_functions_that_double_a_subgraph(tdsl):
    header = '<domain: "my", opset_import: ["": 18, "my": 1]>'
    branch = "y = If(c) <then_branch: graph = @g, else_branch: graph = @g>"
    text = f"main (bool c) => (y) {{ y = my.f30(c) <g = a () => (c) {{}}> }} {header} f0 <g> (c) => (y) {{ {branch} }}"
    for n in range(30):
        text += f"{header} f{n + 1} <g> (c) => (y) {{ y = my.f{n}(c) <g = a () => (y) {{ {branch} }}> }}"
    model = parser.parse_model('<ir_version: 10, opset_import: ["": 18, "my": 1]>' + text)
    assert "200000 nodes" in refusal(tdsl, model)


def test_all_unsupported_operators_are_listed_at_once(tdsl):
    nodes = [
        helper.make_node("Multinomial", ["x"], ["a"], "coin"),
        helper.make_node("Multinomial", ["a"], ["b"]),
        helper.make_node("Warp", ["b"], ["y"], domain="org.example"),
    ]
    message = refusal(tdsl, model_of(nodes, [declare("x", X)], ["y"]))
    assert "Multinomial (2 nodes, such as 'coin'), org.example.Warp (1 node, 'y')" in message


@pytest.mark.parametrize(
    ("opset", "text", "words"),
    [
        (21, "{ y = Relu<leak = 0.5>(x) }", "node 'y' (Relu): its attribute 'leak' is not supported"),
        (13, "{ y = ReduceSum<axes = [0]>(x) }", "'axes' is not supported in opset 13"),
        (21, "{ y = Softmax<axis = 1.5>(x) }", "'axis' has the wrong type"),
        (21, "{ y = Concat(x, x) }", "'axis' is missing"),
        (21, '{ y = Gelu<approximate = "fast">(x) }', "unknown value 'fast'"),
        (21, "{ y = Relu(x, x) }", "its input 1 is not supported"),
        (21, "{ y = Add(x) }", "its input 1 is missing"),
        (21, "{ a, y = Relu(x) }", "its output 1 is not supported"),
        (21, "{ y = MatMul(x, x) }", "node 'y' (MatMul): matmul: cannot multiply f32[2, 3] by f32[2, 3]"),
        (21, "{ y = Softmax<axis = 2>(x) }", "there is no axis 2"),
        (21, "{ y = Cast<to = 14>(x) }", "complex64 is not supported"),
        (21, "{ a = Cast<to = 17>(x) y = Neg(a) }", "its input 'a' holds float8e4m3fn"),
        (21, "{ y = Relu(z) }", "nothing makes the tensor 'z'"),
        (21, "{ y = Relu(x) y = Neg(x) }", "two nodes make the tensor 'y'"),
        (21, "{ a = Relu(y) y = Neg(a) }", "cycle"),
        (21, "{ y = SequenceConstruct(x) }", "its output 'y' is a sequence"),
        (99, "{ y = Relu(x) }", "opset 99, and the newest known is 29"),
        (
            21,
            '{ y = local.f(x) } <domain: "local", opset_import: ["local" : 1]> f (a) => (b) { b = local.f(a) }',
            "calls itself",
        ),
    ],
)
def test_a_bad_graph(tdsl, opset, text, words):
    head = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]> g (float[2, 3] x) => (y) '
    assert words in refusal(tdsl, parser.parse_model(head + text))


@pytest.mark.parametrize(
    ("declaration", "words"),
    [
        ("string[1] x", "the element type string is not supported"),
        ("seq(float[1]) x", "it is a sequence"),
        ("float[] x", "its rank is not declared; give its shape with --shape"),
    ],
)
def test_a_bad_input(tdsl, declaration, words):
    model = parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 21]> g ({declaration}) => (y) {{ y = Identity(x) }}'
    )
    assert f"the input 'x': {words}" in refusal(tdsl, model)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--fetch", "yy"], "no tensor 'yy'"),
        (["--dim", "M=2"], "no open dimension 'M'"),
        (["--shape", "z=2,3"], "no input 'z'"),
        (["--shape", "x=2,4"], "has the shape [N, 3], but is given [2, 4]"),
        (["--shape", "x=2,3", "--dim", "N=5"], "'N' is given as both 5 and 2"),
    ],
)
def test_a_bad_option(tdsl, options, words):
    assert words in refusal(tdsl, addition(), *options)
