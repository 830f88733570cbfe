"""The manual's commands and code work as they are written."""

import doctest
import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import onnx
import pytest

from bench.seeded_models import Model, byte_tokenizer

ROOT = Path(__file__).resolve().parents[2]
README = (ROOT / "README.md").read_text()
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?^```(\w*)\n(.*?)^```", re.S | re.M)


def blocks(page, language):
    return [text for _, given, text in BLOCK.findall((ROOT / page).read_text()) if given == language]


def shell(tdsl, text):
    tree = tdsl.path.parent.parent
    path = os.pathsep.join([str(tdsl.path.parent), os.path.dirname(sys.executable), os.environ["PATH"]])
    env = {**tdsl.env, "PATH": path, "PKG_CONFIG_PATH": str(tree / "lib/pkgconfig")}
    done = subprocess.run(["bash", "-ec", text], cwd=tdsl.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, text + done.stderr
    return done.stdout


def write_model(tdsl, name, source):
    tdsl("emit", tdsl.write("source.tdsl", source), "--as", "onnx", "-o", name)


def follow(tdsl, page):
    """Does what a reader would, and gives the number of blocks that were run."""
    printed = []
    for file, language, text in BLOCK.findall((ROOT / "docs" / page).read_text()):
        if file:
            tdsl.write(file, text)
        elif language == "sh":
            printed.append(shell(tdsl, text))
        elif language == "text":
            assert printed[-1] == text
    return len(printed)


def test_the_first_example(tdsl):
    tdsl.write("layer.tdsl", re.search(r"```\n(def main.*?)```", README, re.S)[1])
    commands = re.findall(r"^tdsl (\w+ layer\.tdsl.*)", README, re.M)
    assert len(commands) == 4
    for command in commands:
        assert tdsl(*shlex.split(command, comments=True)).stdout
    assert sorted(file.name for file in (tdsl.folder / "out").iterdir()) == ["layer.h", "liblayer.a", "liblayer.so"]


def test_the_way_from_a_model_hub_with_a_stand_in_for_the_model(tdsl, monkeypatch):
    names = ("input_ids", "attention_mask", "token_type_ids")
    parameters = ", ".join(f"{name}: i64[batch_size, sequence_length]" for name in names)
    body = "last_hidden_state[i: shape(input_ids), c: 384] = f32(input_ids[i] + attention_mask[i] + c)"
    write_model(tdsl, "minilm.onnx", f"def main({parameters}) -> last_hidden_state {{ {body} }}")
    tdsl.write("app.c", blocks("README.md", "c")[0])
    download, commands = next(text for text in blocks("README.md", "sh") if "minilm" in text).split("\n", 1)
    assert download.startswith("curl")
    assert shell(tdsl, commands + "./app").endswith("\n102.000000\n")

    monkeypatch.chdir(tdsl.folder)
    scope = {"ids": [[101]], "mask": [[1]], "types": [[0]]}
    exec(blocks("README.md", "python")[0], scope)
    assert scope["states"].tolist() == [[list(range(102, 486))]]


def test_the_way_to_generated_text_and_its_page_with_a_stand_in_for_the_model(tdsl, monkeypatch):
    model = Model("llama", layers=1, embedding=32, heads=2, kv_heads=1, hidden=32, context=512)
    model.write(
        tdsl.folder / "model.gguf", byte_tokenizer(288) | {"tokenizer.chat_template": "{{ messages[0].content }}"}
    )
    example = (ROOT / "examples/text/generate.c").read_text().split("\n", 1)[1]
    assert example in blocks("README.md", "c")
    tdsl.write("generate.c", example)
    download, commands = next(text for text in blocks("README.md", "sh") if "gguf" in text).split("\n", 1)
    assert download.startswith("curl")
    shell(tdsl, commands.rstrip() + " > text")
    assert (tdsl.folder / "text").stat().st_size > 1

    (tdsl.folder / "examples").symlink_to(ROOT / "examples")
    assert follow(tdsl, "language-models.md") >= 2
    monkeypatch.chdir(tdsl.folder)
    scope = {"tdsl": __import__("tdsl")}
    exec(blocks("docs/language-models.md", "python")[0], scope)
    assert scope["reply"]


def test_the_pages_on_onnx(tdsl):
    source = "def main(x: f32[N, 3, 224, 224]) -> y { y = relu(x) }"
    tdsl.write("program.tdsl", source)
    assert follow(tdsl, "export.md") >= 1

    model = onnx.load(tdsl.folder / "program.onnx")
    model.graph.node.append(onnx.helper.make_node("Neg", ["x"], ["conv1"]))
    onnx.save(model, tdsl.folder / "model.onnx")
    np.save(tdsl.folder / "x.npy", np.ones((1, 3, 224, 224), np.float32))
    assert "conv1: f32[1, 3, 224, 224] = [-1, " in shell(tdsl, blocks("docs/onnx.md", "sh")[0])


def test_the_page_on_paddle(tdsl, shared):
    (tdsl.folder / "det").symlink_to(shared / "models/paddle/ppocr_v3_det")
    np.save(tdsl.folder / "x.npy", np.zeros((1, 3, 32, 32), np.float32))
    assert "\ntmp_0: f32[1, " in shell(tdsl, blocks("docs/paddle.md", "sh")[0])
    assert [output.name for output in onnx.load(tdsl.folder / "det.onnx").graph.output] == ["sigmoid_0.tmp_0"]


def test_the_tutorial(tdsl):
    assert follow(tdsl, "tutorial.md") >= 6
    tdsl.write("wrong.tdsl", (tdsl.folder / "peak.tdsl").read_text().replace("N - 2", "N"))
    assert "x[i + k]" in tdsl("check", "wrong.tdsl", "--dim", "N=8", status=1).stderr


def test_the_page_on_state(tdsl):
    assert follow(tdsl, "state.md") >= 1


def test_the_page_on_cpp(tdsl):
    assert follow(tdsl, "cpp.md") >= 1


def test_the_page_on_c(tdsl):
    (tdsl.folder / "examples").symlink_to(ROOT / "examples")
    assert follow(tdsl, "c-interface.md") >= 1
    assert b"1 xor 0 = 1" in subprocess.run([tdsl.folder / "app"], capture_output=True, check=True).stdout


def test_the_page_on_weights(tdsl):
    assert follow(tdsl, "weights.md") >= 2


def test_the_page_on_commands(tdsl):
    tdsl.write("gemm.tdsl", "def main(a: f32[M, K], b: f32[K, N]) -> c { c = a @ b }")
    write_model(tdsl, "model.onnx", "def main(x: f32[2, 2]) -> y { y = x @ x }")
    x = np.float32([[1, 2], [3, 4]])
    for name, array in {"a": x, "b": x, "x": x, "y": x @ x}.items():
        np.save(tdsl.folder / name, array)
    assert follow(tdsl, "commands.md") >= 2
    np.testing.assert_array_equal(np.load(tdsl.folder / "out/c.npy"), x @ x)


def test_the_page_on_schedules(tdsl):
    a, b = (np.random.default_rng(0).standard_normal(shape, np.float32) for shape in ((13, 300), (300, 290)))
    got = tdsl.run(tdsl.write("gemm.tdsl", blocks("docs/schedules.md", "tdsl")[0]), {"a": a, "b": b}, "--direct")
    np.testing.assert_allclose(got["c"], a.astype(float) @ b, atol=1e-3)

    write_model(tdsl, "model.onnx", "def main(x: f32[32, 32]) -> y { y = x @ x }")
    shell(tdsl, blocks("docs/schedules.md", "sh")[0].replace("60s", "1s"))
    assert (tdsl.folder / "out/libmodel.a").exists()


def test_the_page_on_quantizing(tdsl, monkeypatch):
    random = np.random.default_rng(0)
    np.save(tdsl.folder / "w.npy", random.standard_normal((32, 16), np.float32))
    write_model(tdsl, "model.onnx", 'def main(image: f32[1, 32]) -> logits { logits = image @ load("w.npy") }')
    monkeypatch.chdir(tdsl.folder)
    scope = {"np": np, "tdsl": __import__("tdsl"), "images": random.standard_normal((8, 32), np.float32)}
    for text in blocks("docs/quantizing.md", "python"):
        exec(text, scope)
    assert "in int8 by u8" in shell(tdsl, blocks("docs/quantizing.md", "sh")[0].replace(" -o", " --direct -o"))


def test_the_page_on_targets(tdsl, monkeypatch):
    tdsl.write("net.tdsl", "def main(x: f32[4]) -> y { y = exp(x) }")
    call = "static float x[4]; return tdsl_net_run(&(struct tdsl_net_inputs){x}, &(struct tdsl_net_outputs){x});"
    tdsl.write("main.c", f'#include "net.h"\nint main(void) {{ {call} }}\n')
    tdsl.write("board.ld", "ENTRY(main)\n")
    monkeypatch.setenv("PATH", "/usr/lib/llvm-19/bin", prepend=os.pathsep)
    assert follow(tdsl, "targets.md") == 2
    assert (tdsl.folder / "a.out").read_bytes().startswith(b"\0asm")


def test_the_page_on_the_browser(tdsl):
    assert follow(tdsl, "browser.md") == 1


def test_the_page_on_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs/python.md").read_text().replace("```\n", "\n")
    session = doctest.DocTestParser().get_doctest(text, {}, "python.md", "docs/python.md", 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    assert (result.failed, result.attempted > 0) == (0, True)


def test_contributing_names_real_files_and_quotes_real_code(tdsl):
    page = (ROOT / "CONTRIBUTING.md").read_text()
    paths = [ROOT / path.replace("build/bin", str(tdsl.path.parent)) for path in re.findall(r"`(\w+/[\w./-]+)`", page)]
    assert [path for path in paths if not path.exists()] == []
    sources = "".join(path.read_text() for path in paths if path.suffix == ".cpp")
    for quoted in re.findall(r"```cpp\n(.*?) *```", page, re.S):
        assert textwrap.dedent(quoted) in sources


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
