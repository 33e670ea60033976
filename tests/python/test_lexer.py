"""The Pygments lexer, found as an installed package's would be."""

from importlib.util import module_from_spec, spec_from_file_location

import pytest
import tomllib
from conftest import ROOT
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String
from test_editors import reserved_words


@pytest.fixture(scope="module")
def lexer():
    entries = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    module, name = entries["pygments.lexers"]["gk"].split(":")
    spec = spec_from_file_location(
        module, ROOT / "runtime/python" / f"{module.replace('.', '/')}.py"
    )
    spec.loader.exec_module(loaded := module_from_spec(spec))
    return getattr(loaded, name)(stripnl=False, ensurenl=False)


def test_it_knows_every_token_of_the_projects_scripts(lexer):
    paths = [*ROOT.glob("stdlib/*.gk"), *ROOT.glob("examples/*.gk"), *ROOT.glob("bench/**/*.gk")]
    assert len(paths) > 30
    for path in paths:
        kinds, texts = zip(*lexer.get_tokens(path.read_text()), strict=True)
        assert Error not in kinds and "".join(texts) == path.read_text(), path


def test_reserved_words(lexer):
    for word in reserved_words():
        ((kind, _),) = lexer.get_tokens(word)
        assert kind in Keyword or kind is Operator.Word, word
        assert list(lexer.get_tokens(word + "_1")) == [(Name, word + "_1")]


def test_kinds(lexer):
    text = 'fn größe(x: bf16) { return f"{x[1:]:8.2f}#{{" + \'"\\n\' - 1e-3j * 0xff @ 7 } # "end'
    kinds = {text: kind for kind, text in lexer.get_tokens(text)}
    assert kinds["größe"] is Name.Function and kinds["bf16"] is Keyword.Type
    assert kinds["x"] is Name and kinds[":8.2f}"] is String.Interpol
    assert kinds["#"] is String and kinds["{{"] is kinds["\\n"] is String.Escape
    assert [kinds[n] for n in ("1e-3j", "0xff", "7")] == [Number.Float, Number.Hex, Number.Integer]
    assert kinds['# "end'] is Comment.Single and Error not in kinds.values()


def test_an_open_string_ends_with_its_line(lexer):
    assert list(lexer.get_tokens('f"{a\n"b\nif'))[-1] == (Keyword, "if")
