"""Names stay text wherever they go, and the user's surroundings change nothing."""

import json
import os
import subprocess

import numpy as np
import onnx
import paddle_files
import pytest
from onnx import TensorProto, helper, numpy_helper

# Each would break the header, the generator or the assembly if it were written as it is.
ODD = ['a"b', "c'd`", "e\n#error out\n.err", "f*/ out /*", "g\\", "../../h", "i??/", "j\r\x1b{0}%s%n", "k\u202e"]
X = np.arange(40, dtype=np.float32)
WEIGHTS = np.sqrt(X)


def quoted(name):
    return "`" + "".join(c if c.isalnum() or ord(c) > 127 else f"\\x{ord(c):02x}" for c in name) + "`"


def write_program(tdsl):
    np.save(tdsl.folder / 'w"\n*.npy', WEIGHTS)
    inputs = ", ".join(f"{quoted('x' + name)}: f32[40], {quoted('n' + name)}: dim" for name in ODD)
    body = "".join(
        f"{quoted(name)}[{quoted('i' + name)}: 40] = {quoted('x' + name)}[{quoted('i' + name)} + {quoted('n' + name)}]"
        f" + w[{quoted('i' + name)}]\n"
        for name in ODD
    )
    text = f'module {quoted("".join(ODD))}\nconst w = load("w\\"\\n*.npy")\n'
    text += f"def {quoted(ODD[2])}({inputs}) -> ({', '.join(map(quoted, ODD))}) {{\n{body}}}\n"
    return tdsl.write('it\'s "a"\n*\\ 数.TDSL', text), {"n" + name: np.int64(0) for name in ODD}


def write_model(tdsl):
    def tensors(prefix):
        return [helper.make_tensor_value_info(prefix + name, TensorProto.FLOAT, [40]) for name in ODD]

    nodes = [helper.make_node("Add", ["x" + name, "w" + name], [name], name, doc_string=name) for name in ODD]
    weights = [numpy_helper.from_array(WEIGHTS, "w" + name) for name in ODD]
    graph = helper.make_graph(nodes, "".join(ODD), tensors("x"), tensors(""), weights, doc_string="".join(ODD))
    file = 'it\'s "a"\n*\\ 数.ONNX'
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), tdsl.folder / file, "protobuf")
    return file, {}


def write_paddle_model(tdsl):
    layers = [paddle_files.operator("elementwise_add", {"X": "x" + n, "Y": "w" + n}, {"Out": n}) for n in ODD]
    feeds, parameters = ({prefix + name: [40] for name in ODD} for prefix in "xw")
    stem = 'it\'s "a"\n*\\ 数'
    (tdsl.folder / f"{stem}.pdmodel").write_bytes(paddle_files.program(feeds, parameters, layers, ODD))
    (tdsl.folder / f"{stem}.pdiparams").write_bytes(paddle_files.record(WEIGHTS) * len(ODD))
    return f"{stem}.pdmodel", {}


@pytest.mark.parametrize("write", [write_program, write_model, write_paddle_model])
def test_odd_names_stay_text(tdsl, write):
    file, dimensions = write(tdsl)
    inputs = {"x" + name: X + n for n, name in enumerate(ODD)} | dimensions
    outputs = tdsl.run(file, inputs)
    assert len(outputs) == len(ODD)
    np.testing.assert_array_equal(sorted(map(list, outputs.values())), [X + n + WEIGHTS for n in range(len(ODD))])

    before = set(tdsl.folder.parent.glob("*.*")) | set(tdsl.folder.iterdir())
    tdsl("build", file, "-o", "out", "--direct")
    assert set(tdsl.folder.parent.glob("*.*")) | set(tdsl.folder.iterdir()) == before | {tdsl.folder / "out"}
    (header,) = (tdsl.folder / "out").glob("*.h")
    strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
    subprocess.run(["cc", *strict, header], check=True)
    tdsl("emit", file, "--as", "asm", "--direct", "-o", "code.s")
    subprocess.run(["clang-19", "-c", "code.s"], cwd=tdsl.folder, check=True)
    assert "\x1b" not in tdsl("check", file).stdout


def test_odd_names_survive_import_and_export(tdsl):
    tdsl("import", write_model(tdsl)[0], "-o", 'a"\n.tdsl')
    tdsl("emit", 'a"\n.tdsl', "--as", "onnx", "-o", "back.onnx")
    assert [output.name for output in onnx.load(tdsl.folder / "back.onnx").graph.output] == ODD


@pytest.mark.skipif(not os.path.exists("/usr/share/i18n/locales/de_DE"), reason="there are no locales")
def test_a_decimal_comma_changes_nothing(tdsl):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tdsl.folder / "de_DE"], check=True)
    env = {"LOCPATH": str(tdsl.folder), "LC_ALL": "de_DE"}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=env) == b"1,0"
    file = tdsl.write("p.tdsl", "def main(x: f32) -> y { y = x * 1000.5 }")
    assert tdsl("run", file, "--input", "x=2.5", env=env).stdout == "y: f32 = 2501.25\n"


@pytest.mark.parametrize("name", ["w;false", "w\n\tfalse"])
def test_a_depfile_holds_no_command(tdsl, name):
    np.save(tdsl.folder / f"{name}.npy", X)
    file = tdsl.write("p.tdsl", f"def main() -> y {{ y = load({json.dumps(name + '.npy')}) }}")
    assert "cannot name" in tdsl("build", file, "-o", "out", "--depfile", "p.d", "--direct", status=1).stderr
    assert not (tdsl.folder / "out").exists()


def test_a_header_that_would_hide_the_systems_gets_a_note(tdsl):
    file = tdsl.write("features.tdsl", "def main(x: f32) -> y { y = x }")
    assert "<features.h>" in tdsl("build", file, "-o", "out", "--direct").stderr
    assert "hide" not in tdsl("build", file, "-o", "out", "--direct", "--module", "my_features").stderr
