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
import pytest

ROOT = Path(__file__).resolve().parents[2]
README = (ROOT / "README.md").read_text()
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?^```(\w*)\n(.*?)^```", re.S | re.M)


def follow(tdsl, page):
    """Does what a reader would, and gives the number of blocks that were run."""
    tree = tdsl.path.parent.parent
    path = os.pathsep.join([str(tdsl.path.parent), os.path.dirname(sys.executable), os.environ["PATH"]])
    env = {**tdsl.env, "PATH": path, "PKG_CONFIG_PATH": str(tree / "lib/pkgconfig")}
    printed = []
    for file, language, text in BLOCK.findall((ROOT / "docs" / page).read_text()):
        if file:
            tdsl.write(file, text)
        elif language == "sh":
            done = subprocess.run(["bash", "-ec", text], cwd=tdsl.folder, env=env, capture_output=True, text=True)
            assert done.returncode == 0, text + done.stderr
            printed.append(done.stdout)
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


def test_the_tutorial(tdsl):
    assert follow(tdsl, "tutorial.md") >= 6
    tdsl.write("wrong.tdsl", (tdsl.folder / "peak.tdsl").read_text().replace("N - 2", "N"))
    assert "x[i + k]" in tdsl("check", "wrong.tdsl", "--dim", "N=8", status=1).stderr


def test_the_page_on_cpp(tdsl):
    assert follow(tdsl, "cpp.md") >= 1


def test_the_page_on_c(tdsl):
    (tdsl.folder / "examples").symlink_to(ROOT / "examples")
    assert follow(tdsl, "c-interface.md") >= 1
    assert b"1 xor 0 = 1" in subprocess.run([tdsl.folder / "app"], capture_output=True, check=True).stdout


def test_the_page_on_commands(tdsl):
    tdsl.write("gemm.tdsl", "def main(a: f32[M, K], b: f32[K, N]) -> c { c = a @ b }")
    model = tdsl.write("model.tdsl", "def main(x: f32[2, 2]) -> y { y = x @ x }")
    tdsl("emit", model, "--as", "onnx", "-o", "model.onnx")
    x = np.float32([[1, 2], [3, 4]])
    for name, array in {"a": x, "b": x, "x": x, "y": x @ x}.items():
        np.save(tdsl.folder / name, array)
    assert follow(tdsl, "commands.md") >= 2
    np.testing.assert_array_equal(np.load(tdsl.folder / "out/c.npy"), x @ x)


def test_the_page_on_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs/python.md").read_text().replace("```\n", "\n")
    session = doctest.DocTestParser().get_doctest(text, {}, "python.md", "docs/python.md", 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    assert (result.failed, result.attempted > 0) == (0, True)


def test_contributing_names_real_files_and_quotes_real_code():
    page = (ROOT / "CONTRIBUTING.md").read_text()
    paths = [ROOT / path for path in re.findall(r"`(\w+/[\w./-]+)`", page)]
    assert [path for path in paths if not path.exists()] == []
    sources = "".join(path.read_text() for path in paths if path.suffix == ".cpp")
    for quoted in re.findall(r"```cpp\n(.*?) *```", page, re.S):
        assert textwrap.dedent(quoted) in sources


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
