"""The README's program and its commands work as they are written."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = (ROOT / "README.md").read_text()


def test_the_first_example(tdsl):
    tdsl.write("layer.tdsl", re.search(r"```\n(def main.*?)```", README, re.S)[1])
    commands = re.findall(r"^tdsl (\w+ layer\.tdsl.*)", README, re.M)
    assert len(commands) == 4
    for command in commands:
        assert tdsl(*shlex.split(command, comments=True)).stdout
    assert sorted(file.name for file in (tdsl.folder / "out").iterdir()) == ["layer.h", "liblayer.a", "liblayer.so"]


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
        assert [target for target in targets if not (page.parent / target).exists()] == [], page.name
