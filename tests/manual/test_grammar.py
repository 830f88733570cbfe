"""The TextMate grammar. Its patterns keep to what Python's regular expressions share with editors'."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GRAMMAR = json.loads((ROOT / "editors/tdsl.tmLanguage.json").read_text())
ESCAPE = GRAMMAR["repository"]["escape"]["match"]
RULES = [
    (re.compile(rule.get("match") or f"{rule['begin']}({ESCAPE}|.)*?({rule['end']})"), rule.get("name", "declaration"))
    for rule in GRAMMAR["patterns"]
]


def scopes(line):
    """As an editor reads: the earliest match wins, and then the first rule."""
    found, position = {}, 0
    while matches := [(match, name) for pattern, name in RULES if (match := pattern.search(line, position))]:
        match, name = min(matches, key=lambda each: each[0].start())
        found[match[0]], position = name.removesuffix(".tdsl"), match.end()
    return found


def test_each_kind_of_token_has_its_scope():
    wanted = {
        "def größe": "declaration",
        "`a\\`#`": "variable.other.quoted",
        "bf16": "support.type",
        "sum": "support.function.reduction",
        "0": "constant.numeric",
        "..": "keyword.operator.range",
        "1.5e-3": "constant.numeric",
        "iffy2": "variable.other",
        "if": "keyword.control",
        "load": "entity.name.function.call",
        '"#\\""': "string.quoted.double",
        "# if": "comment.line.number-sign",
    }
    line = 'def größe(`a\\`#`: bf16) -> y { y = sum[k: 0..4](1.5e-3 * iffy2) + if true { load("#\\"") } # if'
    assert scopes(line).items() >= wanted.items()


def test_it_knows_the_reserved_words_and_the_types():
    page = (ROOT / "docs/language.md").read_text()
    reserved = re.findall(r"`(\w+)`", re.search(r"Only (.*) are reserved", page)[1])
    for word in [*reserved, *re.search(r"The element types are `(.*?)`", page)[1].split()]:
        assert scopes(word)[word] != "variable.other"


def test_new_words_are_keywords_only_where_they_stand():
    assert (
        scopes('import net from "m.onnx"').items()
        >= dict.fromkeys(["import", "from"], "keyword.control.import").items()
    )
    assert scopes("(inout h: f32)")["inout"] == "storage.modifier"
    assert set(scopes("inout from import").values()) == {"variable.other"}
