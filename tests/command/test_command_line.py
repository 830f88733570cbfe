"""Options, exit statuses and messages."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import paddle_files
import pytest

X = np.array([[1, 2], [3, 4]], np.float32)


@pytest.fixture
def scale(tdsl):
    return tdsl.write("scale.tdsl", "def main(x: f32[N, 2], gain: f32) -> y { doubled = x * 2; y = doubled * gain }\n")


def test_version(tdsl):
    assert re.fullmatch(r"tdsl \d+\.\d+\.\d+\n", tdsl("--version").stdout)


@pytest.mark.parametrize(
    "command", ["check", "emit", "build", "run", "bench", "tune", "import", "fmt", "ops", "completion"]
)
def test_help_has_examples_and_the_manual_has_every_option(tdsl, command):
    text = tdsl(command, "--help").stdout
    manual = (Path(__file__).resolve().parents[2] / "docs/commands.md").read_text()
    assert f"tdsl {command}" in text.partition("Examples:")[2]
    assert [option for option in re.findall(r"--[a-z-]+", text) if option not in manual] == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Usage"),
        ("biuld x", "did you mean 'build'?"),
        ("check", "FILE is required"),
        ("check x --strcit", "did you mean '--strict'?"),
        ("check x y", "unexpected argument 'y'"),
        ("emit x --as pdf", "pdf"),
        ("check x --dim N", "NAME=VALUE"),
        ("check x --dim N=-1", "whole numbers"),
        ("check x --shape x=1,,2", "whole numbers"),
        ("check x --shape x=-2,2", "from -1 up"),
        ("check x --threads 0", "--threads"),
        ("check x --threads 257", "1 to 256"),
        ("check x --schedule fast", "not auto, plain or a file"),
        ("run x --input x.npy", "NAME=FILE"),
    ],
)
def test_a_bad_command_line_exits_with_2(tdsl, words, message):
    done = tdsl(*words.split(), status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_check_prints_signatures(tdsl, scale):
    assert tdsl("check", scale).stdout == "main(x: f32[N, 2], gain: f32) -> y: f32[N, 2]\n"
    assert "y: f32[5, 2]" in tdsl("check", "--dim", "N=5", scale).stdout
    assert "-> doubled: f32[3, 2]" in tdsl("check", scale, "--shape", "x=3,2", "--fetch", "doubled").stdout
    assert "did you mean 'doubled'?" in tdsl("check", scale, "--fetch", "double", status=1).stderr
    assert "absent.tdsl" in tdsl("check", "absent.tdsl", status=1).stderr


@pytest.mark.parametrize("shape", ["-1,3", "-1x3", "[-1, 3]", "(-1, 3)"])
def test_a_shape_opens_an_extent_that_a_paddle_model_fixes(tdsl, shape):
    relu = paddle_files.operator("relu", {"X": "x"}, {"Out": "y"})
    (tdsl.folder / "m.pdmodel").write_bytes(paddle_files.program({"x": [1, 2]}, {}, [relu], ["y"]))
    assert tdsl("check", "m.pdmodel", "--shape", f"x={shape}").stdout == "main(x: f32[x_0, 3]) -> y: f32[x_0, 3]\n"


def test_minus_one_leaves_an_extent_as_it_is(tdsl):
    source = tdsl.write("m.tdsl", "def main(x: f32[N, 3, W]) -> y { y = -x }")
    tdsl("emit", source, "--as", "onnx", "-o", "m.onnx")
    for file in (source, "m.onnx"):
        assert tdsl("check", file, "--shape", "x=-1,-1,8").stdout.startswith("main(x: f32[N, 3, 8])")


def test_errors_have_colour_only_on_a_terminal(tdsl):
    file = tdsl.write("bad.tdsl", "def main(x: f32) -> y { y = z }\n")
    assert tdsl("check", file, status=1).stderr.startswith("bad.tdsl:1:29: error: ")
    for no_color, coloured in (("", True), ("1", False)):
        ours, theirs = pty.openpty()
        env = {**tdsl.env, "TERM": "xterm", "NO_COLOR": no_color}
        subprocess.run([tdsl.path, "check", file], cwd=tdsl.folder, env=env, stderr=theirs, check=False)
        os.write(theirs, b"$")
        shown = b""
        while not shown.endswith(b"$"):
            shown += os.read(ours, 4096)
        os.close(ours)
        os.close(theirs)
        assert (b"\033[1" in shown) == coloured


def test_run_prints_a_summary_and_compares(tdsl, scale):
    words = ["run", scale, "--reference", *tdsl.inputs({"x": X}), "--input", "gain=0.5"]
    assert tdsl(*words).stdout == "y: f32[2, 2] = [1, 2, 3, 4]\n"
    assert "y matches; every element is equal" in tdsl(*words, "--expect", "y=input0.npy").stdout
    np.save(tdsl.folder / "off.npy", np.array([[1, 2.05], [3.1, 4]]))
    greatest = "the greatest error is 0.1, at [1, 0]: 3, but 3.1 was expected"
    differences = tdsl(*words, "--expect", "y=off.npy", status=1).stderr
    assert f"2 of 4 elements differ, first at [0, 1]; {greatest}" in differences
    assert f"y matches; {greatest}" in tdsl(*words, "--expect", "y=off.npy", "--tolerance", "0.1").stdout
    assert "has no output 'z'" in tdsl(*words, "--expect", "z=off.npy", status=1).stderr

    words = ["run", tdsl.write("half.tdsl", "def main(x: f32) -> y { y = x / 2 }"), "--reference", "--expect", "y=2"]
    tdsl(*words, "--input", "x=4")
    assert "2.5, but 2 was expected" in tdsl(*words, "--input", "x=5", status=1).stderr


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "the inputs 'x' and 'gain' are missing"),
        ({"x": X, "gian": np.float32(1)}, "did you mean 'gain'?"),
        ({"x": X.ravel(), "gain": np.float32(1)}, "the input 'x' is f32[4], but must be f32[N, 2]"),
        ({"x": X[:, :1], "gain": np.float32(1)}, "the input 'x' is f32[2, 1], but must be f32[N, 2]"),
        ({"x": X, "gain": X[0]}, "the input 'gain' is f32[2], but must be a scalar f32"),
    ],
)
def test_inputs_that_do_not_fit_are_named(tdsl, scale, inputs, message):
    assert message in tdsl("run", scale, *tdsl.inputs(inputs), "-o", "out", status=1).stderr
    assert not (tdsl.folder / "out").exists()


def test_defs_and_dimensions_are_chosen(tdsl):
    file = tdsl.write("two.tdsl", "def up(n: dim) -> y { y[i: n] = i }\ndef down(n: dim) -> y { y[i: n] = -i }\n")
    assert "'up' and 'down'; choose one with --def" in tdsl("run", file, status=1).stderr
    assert "--dim n=SIZE" in tdsl("run", file, "--def", "up", status=1).stderr
    for words in (["--dim", "n=3"], ["--dim", "n=3", "--open"], ["--input", "n=3"]):
        assert tdsl.run(file, {}, "--def", "down", "--direct", *words)["y"].tolist() == [0, -1, -2]


def test_output_files_never_collide_or_escape(tdsl):
    names = ["`a/b`", "a_b", "`a:b`", "`../up`", "é"]
    body = "; ".join(f"{name} = {n}" for n, name in enumerate(names))
    file = tdsl.write("names.tdsl", f"def main() -> ({', '.join(names)}) {{ {body} }}\n")
    assert tdsl.run(file, {}, "--reference") == {"a_b_2": 0, "a_b": 1, "a_b_3": 2, ".._up": 3, "_": 4}


def test_a_schedule_file_replaces_the_programs(tdsl, scale):
    tdsl("emit", scale, "--as", "schedule", "-o", "saved.tdsl")
    assembly = ["emit", scale, "--as", "asm", "--direct"]
    assert tdsl(*assembly, "--schedule", "saved.tdsl").stdout == tdsl(*assembly).stdout
    tdsl.write("bad.tdsl", "schedule main {\n  absent.compute_root()\n}\n")
    assert "bad.tdsl:2:" in tdsl(*assembly, "--schedule", "bad.tdsl", status=1).stderr
    assert "no schedule block" in tdsl(*assembly, "--schedule", tdsl.write("empty.tdsl", ""), status=1).stderr


def test_a_search_is_not_lost_to_a_bad_path(tdsl, scale):
    done = tdsl("tune", scale, "--dim", "N=1", "--budget", "0.1", "-o", f"{scale}/out", status=1)
    assert done.stdout.startswith("schedule main {")
    assert "cannot write" in done.stderr


def test_bench_reports_times_and_kernels(tdsl, scale):
    assert "--dim" in tdsl("bench", scale, status=1).stderr
    words = ["bench", scale, "--direct", "--dim", "N=4096", "--seconds", "0.02", "--threads", "1"]
    assert "match the reference" in tdsl(*words, "--check", "--open").stdout
    report = json.loads(tdsl(*words, "--json", "--profile").stdout)
    assert 0 < report["min_ms"] <= report["median_ms"]
    assert report["build_s"] > 0
    assert report["workspace_bytes"] == 0
    assert report["peak_gflops"] > 0
    assert report["kernels"][-1]["name"] == "y"
    assert report["kernels"][-1]["gbps"] > 0


def test_a_profile_is_sorted_by_node_and_keeps_within_its_limits(tdsl):
    source = """def main(x: f32[64, 256], a: u8[64, 256], b: i8[256, 64], go: bool) -> (`block/out`, counts, rest) {
      `block/out` = softmax(x @ transpose(x), axis=1)
      counts = integer_matmul(a, b)
      rest = fold[t: 1000000](s = x, while = go) { s * s + f32(t) }
    }"""
    words = ["bench", tdsl.write("p.tdsl", source), "--direct", "--seconds", "0.02", "--threads", "1", "--profile"]
    report = json.loads(tdsl(*words, "--json").stdout)
    nodes = {}
    for kernel in report["kernels"]:
        nodes[kernel["node"]] = nodes.get(kernel["node"], 0) + kernel["ms"]
        assert 0 <= kernel["share_of_limit"] <= 1
        assert kernel["limit"] != ("f32" if kernel["node"] == "counts" else "integer")
    assert set(nodes) == {"block/out", "counts", "rest"}
    assert len(report["kernels"]) > 3
    assert list(nodes.values()) == sorted(nodes.values(), reverse=True)
    assert report["peak_integer_gops"] >= 2 * report["peak_gflops"]
    assert re.search(r"(?m)%  +block/out$", tdsl(*words).stdout)


def test_fmt_rewrites_checks_and_goes_on_past_errors(tdsl):
    ugly, broken = tdsl.write("ugly.tdsl", "const  N=3 # three\n"), tdsl.write("broken.tdsl", "def (")
    assert tdsl("fmt", "--check", ugly, status=1).stdout == "ugly.tdsl is not formatted\n"
    formatted = tdsl("fmt", "-", input="const  N=3 # three\n").stdout
    assert formatted.startswith("const N = 3")
    assert "broken.tdsl:1:" in tdsl("fmt", broken, ugly, status=1).stderr
    assert (tdsl.folder / ugly).read_text() == formatted
    assert (tdsl.folder / broken).read_text() == "def ("
    tdsl("fmt", "--check", ugly)


def test_ops_lists_signatures(tdsl):
    assert "\nsoftmax(x, axis=-1, masked=false)\n" in tdsl("ops").stdout
    assert "did you mean 'softmax'?" in tdsl("ops", "softmx", status=1).stderr


def test_a_model_imports_and_is_never_overwritten(tdsl):
    weights = np.arange(600, dtype=np.float32).reshape(2, 300)
    np.save(tdsl.folder / "w.npy", weights)
    source = tdsl.write("m.tdsl", 'def main(x: f32[N, 2]) -> y { y = x @ load("w.npy") }')
    tdsl("emit", source, "--as", "onnx", "-o", "M.ONNX")
    tdsl("import", "M.ONNX", "-o", "new folder/back.tdsl")
    assert (tdsl.folder / "new folder/back.safetensors").exists()
    for file in ("M.ONNX", "new folder/back.tdsl"):
        np.testing.assert_array_equal(tdsl.run(file, {"x": X})["y"], X @ weights)
    assert "is being read" in tdsl("import", "M.ONNX", "-o", "./M.ONNX", status=1).stderr
    assert "is being read" in tdsl("emit", source, "--as", "cpp", "-o", "w.npy", status=1).stderr


@pytest.mark.parametrize(
    ("typed", "offered"), [("bu", "build"), ("emit x --as cp", "cpp cpp-ir"), ("run x --ref", "--reference")]
)
def test_bash_completes(tdsl, typed, offered):
    script = tdsl("completion", "bash").stdout
    script += f'COMP_WORDS=(tdsl {typed}); COMP_CWORD={len(typed.split())}; _tdsl; echo "${{COMPREPLY[*]}}"'
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout.strip() == offered
