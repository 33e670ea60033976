"""The TextMate grammar, against the parser's reserved words and the library's names."""

import json
import re

from conftest import ROOT, gk

FOLDER = ROOT / "editors/vscode"
PACKAGE = json.loads((FOLDER / "package.json").read_text())
PARTS = PACKAGE["contributes"]
GRAMMAR = json.loads((FOLDER / PARTS["grammars"][0]["path"]).read_text())


def scope_of(text):
    rules = [rule for rule in GRAMMAR["patterns"] if "match" in rule and "name" in rule]
    return next((rule["name"] for rule in rules if re.match(rule["match"], text)), "")


def test_the_package_names_its_files():
    assert GRAMMAR["scopeName"] == PARTS["grammars"][0]["scopeName"]
    assert "comments" in json.loads((FOLDER / PARTS["languages"][0]["configuration"]).read_text())
    assert (FOLDER / PACKAGE["main"]).exists()


def reserved_words():
    rule = re.search(r"struct reserved.*?\{\};", (ROOT / "dsl/grammar.cpp").read_text(), re.DOTALL)
    words = re.findall(r'"(\w+)"', rule[0])
    assert len(words) > 15
    return words


def test_reserved_words():
    for word in reserved_words():
        assert scope_of(word).startswith(("keyword", "storage", "constant")), word
        assert scope_of(word + "_1") == ""


def test_built_ins_and_numbers():
    for name in re.findall(
        r"^- `(?:fn |kernel )?(\w+)\(", gk("manual", "library").stdout, re.MULTILINE
    ):
        assert scope_of(name + "(x)") == "support.function.gk", name
    assert scope_of("bf16(x)") == "support.type.gk"
    assert {scope_of(text) for text in ("1_000", "0xff", ".5", "1e-3")} == {"constant.numeric.gk"}
