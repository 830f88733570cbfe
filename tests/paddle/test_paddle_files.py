"""Paddle's layouts, feeds and fetches, and what a user is told about a model that cannot be imported."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from paddle_files import field, operator, program, record

FIXTURES = Path(__file__).parent / "fixtures"
X = np.arange(6, dtype=np.float32).reshape(2, 3)
# A combined file holds w10 before w2.
WEIGHTS = {"w2": np.float32([1, 2, 3]), "w10": np.float32([10, 20, 30])}
COMBINED = record(WEIGHTS["w10"]) + record(WEIGHTS["w2"])
LAYERS = [
    operator("elementwise_mul", {"X": "x", "Y": "w2"}, {"Out": "h"}),
    operator("elementwise_add", {"X": "h", "Y": "w10"}, {"Out": "y"}),
]
PROGRAM = program({"x": [-1, 3]}, {"w2": [3], "w10": [3]}, LAYERS, ["y"])
SEPARATE = {"__model__": PROGRAM, **{name: record(array) for name, array in WEIGHTS.items()}}
MODERN = {"net.pdmodel": PROGRAM, "net.pdiparams": COMBINED}
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 123\n"
PICKLE = pickle.dumps({"w": 1})


def model(tdsl, files):
    (tdsl.folder / "m").mkdir(exist_ok=True)
    for name, contents in files.items():
        if contents is not None:
            (tdsl.folder / "m" / name).write_bytes(contents)
    return "m"


def refusal(tdsl, files, *options, path="m"):
    model(tdsl, files)
    message = tdsl("check", path, *options, status=1).stderr
    assert f"cannot import '{path}'" in message
    return message


def one_operator(kind, shape, **attributes):
    return {"__model__": program({"x": shape}, {}, [operator(kind, {"X": "x"}, {"Out": "y"}, **attributes)], ["y"])}


@pytest.mark.parametrize(
    "files",
    [SEPARATE, {"__model__": PROGRAM, "__params__": COMBINED}, {"model": PROGRAM, "params": COMBINED}, MODERN],
    ids=["separate", "combined", "plain names", "pdmodel"],
)
def test_a_layout_by_its_folder_and_by_its_file(tdsl, files):
    model(tdsl, {**files, "config.json": b"{}"})
    for path in ("m", "m/", f"m/{next(iter(files))}"):
        assert tdsl.run(path, {"x": X}, "--reference")["y"].tolist() == [[10, 22, 36], [13, 28, 45]]


def test_feeds_and_fetches_keep_their_names_and_columns(tdsl):
    layers = [operator("relu", {"X": "b"}, {"Out": "z/0"}), operator("relu", {"X": "a"}, {"Out": "y"})]
    path = model(tdsl, {"__model__": program({"b": [-1, -1], "a": [2]}, {}, layers, ["z/0", "y"])})
    signature = "main(b: f32[b_0, b_1], a: f32[2]) -> (`z/0`: f32[b_0, b_1], y: f32[2])\n"
    assert tdsl("check", path).stdout == signature


def test_a_declared_size_gives_way(tdsl):
    path = model(tdsl, one_operator("relu", [-1, 32]))
    assert "y: f32[1, 48]" in tdsl("check", path, "--shape", "x=1,48").stdout
    assert "y: f32[5, 32]" in tdsl("check", path, "--dim", "x_0=5").stdout
    assert tdsl.run(path, {"x": X}, "--reference")["y"].tolist() == X.tolist()
    assert "is float32[-1, 32], but is given as float32[7]" in refusal(tdsl, {}, "--shape", "x=7")
    assert "did you mean 'x_0'" in refusal(tdsl, {}, "--dim", "x_9=7")


def test_a_variable_may_be_overwritten(tdsl):
    layers = [operator("scale", {"X": x}, {"Out": y}, scale=2.0) for x, y in ("xx", "xy", "yy")]
    path = model(tdsl, {"__model__": program({"x": [2, 3]}, {}, layers, ["y"])})
    assert tdsl.run(path, {"x": X}, "--reference")["y"].tolist() == (X * 8).tolist()


def test_unsupported_operators_are_listed_at_once_and_fetch_avoids_them(tdsl):
    chain = [("warp", "y", "a"), ("weft", "a", "b"), ("warp", "b", "c")]
    layers = LAYERS + [operator(kind, {"X": x}, {"Out": y}) for kind, x, y in chain]
    files = {**SEPARATE, "__model__": program({"x": [-1, 3]}, {"w2": [3], "w10": [3]}, layers, ["c"])}
    assert "warp (2 nodes, such as 'a'), weft (1 node, 'b')" in refusal(tdsl, files)
    assert tdsl.run("m", {"x": X}, "--reference", "--fetch", "h")["h"].tolist() == [[0, 2, 6], [3, 8, 15]]
    assert "no variable 'hh'" in refusal(tdsl, {}, "--fetch", "hh")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({**SEPARATE, "w2": None}, ["parameter 'w2'", "is missing"]),
        ({**SEPARATE, "w2": record(WEIGHTS["w2"])[:-4]}, ["parameter 'w2' in 'w2'", "4 more bytes"]),
        ({**SEPARATE, "w2": record(X)}, ["parameter 'w2'", "float32[2, 3], but the program declares float32[3]"]),
        ({**SEPARATE, "w2": record(np.int32([1, 2, 3]), 2)}, ["parameter 'w2'", "stored as int32[3]"]),
        ({**MODERN, "net.pdiparams": None}, ["parameter 'w10'", "'net.pdiparams' is missing"]),
        ({**MODERN, "net.pdiparams": COMBINED[:-1]}, ["parameter 'w2' in 'net.pdiparams'", "cut short"]),
        ({**MODERN, "net.pdiparams": COMBINED * 2}, ["'net.pdiparams'", "after its last parameter, 'w2'"]),
        ({**MODERN, "net.pdiparams": b"\1" + COMBINED[1:]}, ["parameter 'w10'", "damaged"]),
        ({**MODERN, "net.pdiparams": POINTER}, ["'net.pdiparams' is a Git LFS pointer"]),
        ({**MODERN, "net.pdiparams": PICKLE}, ["pickle", "paddle.jit.save"]),
        ({**MODERN, "net.pdmodel": POINTER}, ["Git LFS pointer"]),
        ({**MODERN, "net.pdmodel": b""}, ["empty"]),
        ({**MODERN, "net.pdmodel": PROGRAM[:-9]}, ["cut short"]),
        ({**MODERN, "other.pdmodel": PROGRAM}, ["'net.pdmodel' and 'other.pdmodel'"]),
        ({"net.pdmodel": PROGRAM, "net.pdparams": PICKLE}, ["training checkpoint", "paddle.jit.save"]),
        ({"best.pdparams": PICKLE, "best.pdopt": PICKLE}, ["training checkpoint", "paddle.jit.save"]),
        ({"net.nb": b"\2\0"}, ["Paddle-Lite", ".pdmodel or .json"]),
        ({"notes.txt": b""}, ["no Paddle program"]),
        ({"__model__": program({"x": [3]}, {}, [], [])}, ["no fetches"]),
        ({"__model__": program({}, {"../w": [3]}, [], ["../w"])}, ["'../w' is outside the model's folder"]),
        ({"__model__": program({"x": [3]}, {}, LAYERS, ["y"])}, ["node 'h' (elementwise_mul)", "'w2' has no value"]),
        (one_operator("softmax", [3], axis=4), ["node 'y' (softmax)", "axis"]),
        (one_operator("softmax", [3], axis="last"), ["node 'y' (softmax)", "'axis' is text"]),
        (one_operator("maxout", [], axis=0), ["node 'y' (maxout)", "no axis 0"]),
        (one_operator("pool2d", [1, 1, 4, 4], ksize=[2, 2], strides=[0, 0]), ["'strides' cannot be 0"]),
        (one_operator("pool2d", [1, 1, 4, 4], ksize=[2, -2]), ["its window cannot have an extent of -2"]),
        (one_operator("nearest_interp", [1, 1, 4, 4], scale=[2, -3]), ["its scale cannot be -3"]),
        (one_operator("relu", [1] * 33), ["33 axes"]),
        ({"__model__": program({"": [3]}, {}, [], [""])}, ["an input needs a name"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_bad_model(tdsl, files, words):
    message = refusal(tdsl, files)
    assert [word for word in words if word not in message] == [], message


@pytest.mark.parametrize(
    ("name", "words"),
    [("a.pdparams", "training checkpoint"), ("a.nb", "Paddle-Lite"), ("a.pdiparams", "give the folder")],
)
def test_the_wrong_file_of_a_model(tdsl, name, words):
    assert words in refusal(tdsl, {name: PICKLE}, path=f"m/{name}")


def test_damaged_json(tdsl):
    shutil.copytree(FIXTURES / "json/branches", tdsl.folder / "m")
    text = (tdsl.folder / "m/model.json").read_bytes()
    assert "cut short" in refusal(tdsl, {"model.json": text[:999]})
    assert "not a Paddle program" in refusal(tdsl, {"model.json": b"[1]"}, path="m/model.json")
    assert "cut short" in refusal(tdsl, {"model.json": b"[" * 100_000}, path="m/model.json")
    assert "a float in place of a whole number" in refusal(tdsl, {"model.json": text.replace(b'"%":1,', b'"%":1e300,')})
    tree = json.loads(text)
    del tree["program"]["regions"][0]["blocks"][0]["ops"][:2]
    assert "nothing makes the value" in refusal(tdsl, {"model.json": json.dumps(tree).encode()})


def pir(ops):
    return {"regions": [{"blocks": [{"ops": ops}]}]}


def nested(depth):
    return [{"#": "1.if", "I": [], "O": [], **pir(nested(depth - 1))}] if depth else []


def combined(depth):
    first = {"#": "1.full", "I": [], "O": [{"%": 1, "TT": {"#": "0.t_dtensor"}}]}
    return [first, *({"#": "0.combine", "I": [{"%": n}] * 2, "O": [{"%": n + 1}]} for n in range(1, depth))]


@pytest.mark.parametrize(("ops", "words"), [(nested(65), "nest over 64 deep"), (combined(60), "holds another")])
def test_json_that_multiplies(tdsl, ops, words):
    text = json.dumps({"base_code": {"magic": "pir"}, "program": pir(ops)})
    assert words in refusal(tdsl, {"model.json": text.encode()})


def test_every_file_that_was_read_is_in_the_depfile(tdsl):
    tdsl("build", model(tdsl, SEPARATE), "--direct", "-o", "out", "--depfile", "m.d")
    words = (tdsl.folder / "m.d").read_text().replace("\\\n", "").split()
    assert sorted(Path(word).name for word in words[1:]) == sorted(SEPARATE)


@pytest.mark.parametrize(("release", "want"), [(1_008_001, [-3, 3]), (2_004_002, [-3, 3]), (2_006_002, [-4, 3])])
def test_quotients_round_as_in_the_release_that_wrote_the_file(tdsl, release, want):
    layers = [
        operator("cast", {"X": "x"}, {"Out": "a"}, out_dtype=3),
        operator("fill_constant", {}, {"Out": "b"}, dtype=3, shape=[1], value=2.0),
        operator("elementwise_floordiv", {"X": "a", "Y": "b"}, {"Out": "y"}),
    ]
    files = {"__model__": program({"x": [2]}, {}, layers, ["y"]) + field(4, field(1, release))}
    assert tdsl.run(model(tdsl, files), {"x": np.float32([-7, 7])}, "--reference")["y"].tolist() == want
