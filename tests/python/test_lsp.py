"""`gk lsp`, through a client library, and its frames without one."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT, gk, script
from test_editors import reserved_words

pytest.importorskip("pygls")
from editor import Editor, covered, edited, offset_of  # noqa: E402
from lsprotocol import types  # noqa: E402
from pygls.exceptions import JsonRpcException  # noqa: E402
from pygls.uris import to_fs_path  # noqa: E402

MODEL = """GAIN = 2

# Each column less its mean, times `scale`. See <notes>.
kernel centred(x: f32[n, 3], *, scale = GAIN) {
    middle = mean(x, axis=0)
    inner = x[1:-1] - middle
    return scale * inner
}

fn twice(x) { return 2 * x }

kernel loose(x) { return x[:, None] * x }

data = ones([100, 3], f32)
result = centred(data, scale=3)
sum = sum(twice(result))
print(loose(data[0]), sum, sum(data))
"""


@pytest.fixture
def editor(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("GK_DEVICE", "cuda:99")
    started = Editor()
    yield started
    started.quit()


def lines_of(locations):
    return [(Path(to_fs_path(place.uri)).name, place.range.start.line) for place in locations]


def test_errors_come_and_go_with_edits(editor):
    buffer = editor.open(MODEL)
    assert buffer.diagnostics() == []
    buffer.replace("mean(x, axis=0)", "mean(x, axis=")
    buffer.replace("2 * x }", "2 * y }")
    buffer.replace("data[0]", "data[0, 0, 0]")
    errors = buffer.diagnostics()
    assert [(error.range.start.line, error.code) for error in errors] == [
        (4, "syntax"),
        (9, "name"),
        (16, "rank"),
    ]
    buffer.replace("axis=", "axis=0)")
    assert buffer.marked() == ["y", "data[0, 0, 0]"]
    buffer.close()
    assert buffer.diagnostics() == []


def test_gk_check_finds_the_same():
    text = "a = (1 +\nb = ones(3)[0, 0]\nprint(a, b, c)\n"
    errors = gk("check", script(text), status=1).stderr
    assert re.findall(r"script.gk:(\d):\d+: error", errors) == ["1", "2", "3"]


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_positions_count_utf16(editor, start, line_end):
    text = 'größe = "🙂é"; print("🙂🙂", 𝑥, größe)\n名前 = größe # 🙂\nprint("é", 名前, nowhere)\n'
    buffer = editor.open(start + text.replace("\n", line_end), "a b%/ü.gk")
    assert buffer.marked() == ["𝑥", "nowhere"]
    buffer.replace("𝑥", "1, 𝑦𝑦")
    assert buffer.marked() == ["𝑦𝑦", "nowhere"]
    changes = buffer.rename(", grö|ße)", "ß")
    assert edited(buffer.text, changes[buffer.uri]) == buffer.text.replace("größe", "ß")


def test_nothing_is_run(editor):
    buffer = editor.open(
        "save('x.npy', ones(3))\nx = load('absent.npy')\nwhile true { }", "untitled:1"
    )
    assert buffer.diagnostics() == []
    assert buffer.hover("|x = load").startswith("```gk\nx\n```")
    assert os.listdir() == []


def test_imports_are_read_from_the_editor_before_the_disk(editor):
    script("fn helper(x) { return x }", "library.gk")
    os.mkfifo("pipe.gk")
    user = editor.open('import "library.gk"\nprint(helper(1.5))')
    assert user.marked() == []
    library = editor.open("fn helper(x) { return x & 1 }", "library.gk")
    (error,) = user.diagnostics()
    assert covered(user.text, error.range) == "helper(1.5)"
    assert error.related_information[0].location.uri == library.uri
    library.close()
    assert user.marked() == []
    assert user.definition('"lib|rary').uri == library.uri
    user.replace("library.gk", "pipe.gk")
    assert user.marked() == ['import "pipe.gk"']


@pytest.mark.parametrize(
    ("place", "shown"),
    [
        ("|middle = ", "middle: f32[3]"),
        ("* in|ner", "inner: f32[n - 2, 3]"),
        ("mean(|x", "x: f32[n, 3]"),
        ("x[1:-1] |- middle", "f32[n - 2, 3]"),
        ("|result = ", "result: f32[98, 3]"),
        ("loose(|x)", "x: f32[3]"),
        ("2 * |x", "x: f32"),
        ("|loose(data", "kernel loose(x)\n# here it gives f32[3, 3]"),
        ("sc|ale=3", "scale = GAIN"),
    ],
)
def test_hover_has_types_and_shapes(editor, place, shown):
    assert editor.open(MODEL).hover(place).startswith(f"```gk\n{shown}\n```")


def test_hover_has_help(editor):
    buffer = editor.open(MODEL + "y = relu(\n")
    assert buffer.hover("= cen|tred").endswith("times `scale`. See \\<notes>.")
    assert "where it is positive" in buffer.hover("re|lu")
    assert "keepdims" in buffer.hover("me|an(x")
    assert "whole arrays" in buffer.hover("ker|nel")
    assert "f32[98, 3]" in buffer.hover("|result = ")
    assert buffer.hover("Each col|umn") is None


def test_hover_claims_no_size_that_only_a_run_shows(editor):
    buffer = editor.open(
        "kernel k(x: f32[n, 2], steps: i64) {\n"
        "    kept = x[x[:, 0] > 0]\n"
        "    wide = concat([x, x])\n"
        "    for _ in range(steps) { x = x[1:] }\n"
        "    return kept, wide, x\n"
        "}"
    )
    assert "kept: f32[_, " in buffer.hover("|kept =")
    assert "x: f32[_, " in buffer.hover("wide, |x")


def test_completion(editor):
    buffer = editor.open(MODEL.replace("return scale * inner", "y = sum(inner, ke\n    later = 1"))
    offered = buffer.completions("inner, ke|")
    assert {"keepdims=", "middle", "n", "scale", "GAIN", "twice", "f64", "not"} <= set(offered)
    assert not {"later", "sum=", "_float"} & set(offered)
    assert offered["relu"].detail == "fn relu(x)" and "positive" in offered["relu"].documentation
    assert {"data", "result"} <= set(buffer.completions("print(|"))
    assert "middle" not in buffer.completions("print(|")
    assert buffer.completions("Each col|") == {}
    assert set(reserved_words()) <= set(offered)


@pytest.mark.parametrize(
    ("typed", "parameter"),
    [
        ("centred(", "x: f32[n, 3]"),
        ("centred(data[0, 1", "x: f32[n, 3]"),
        ("centred(twice(1), scale=[1, ", "scale = GAIN"),
        ("print(lerp(1, (2, 3),\n    ", "t"),
    ],
)
def test_signature_help(editor, typed, parameter):
    found = editor.open(MODEL + "z = " + typed).signature(f"z = {typed}|")
    (signature,) = found.signatures
    start, end = signature.parameters[found.active_parameter].label
    assert signature.label[start:end] == parameter


def test_no_signature_outside_a_call(editor):
    assert editor.open(MODEL).signature("scale=3)|") is None


def test_definition(editor):
    buffer = editor.open(MODEL)
    for place, line in [
        ("- mid|dle", 4),
        ("= GA|IN", 0),
        ("sc|ale=3", 3),
        ("|twice(r", 9),
        ("|sum, ", 15),
    ]:
        assert buffer.definition(place).range.start.line == line, place


def test_definition_leads_into_the_library_and_on_within_it(editor):
    buffer = editor.open("y = softmax(cumsum(ones(3)))")
    found = buffer.definition("soft|max")
    text = Path(to_fs_path(found.uri)).read_text()
    assert text == (ROOT / "stdlib/nn.gk").read_text()
    assert text[: offset_of(text, found.range.end)].endswith("kernel softmax")
    library = editor.open(text, found.uri)
    assert library.diagnostics() == []
    assert library.definition("= _flo|at(").uri.endswith("types.gk")
    found = buffer.definition("cum|sum")
    assert covered(Path(to_fs_path(found.uri)).read_text(), found.range) == "cumsum"


def test_references_tell_names_apart(editor):
    buffer = editor.open(MODEL)
    assert [line for _, line in lines_of(buffer.references("centred(|x"))] == [3, 4, 5]
    assert [line for _, line in lines_of(buffer.references("|sum = "))] == [15, 16]
    assert [line for _, line in lines_of(buffer.references("|sum(twice"))] == [15, 16]
    assert [line for _, line in lines_of(buffer.references("|GAIN =", with_own=False))] == [3]


def test_rename_reaches_arguments_by_name_and_files_that_are_not_open(editor):
    Path("more").mkdir()
    user = 'import "../script.gk"\nscale = 1\nprint(centred(ones([4, 3]), scale=scale))\n'
    script(user, "more/user.gk")
    script("kernel centred(x, scale) { return x * scale }", "unrelated.gk")
    buffer = editor.open(MODEL)
    changes = buffer.rename("return sc|ale", "factor")
    assert len(changes) == 2
    assert edited(MODEL, changes[buffer.uri]) == re.sub(r"(?<!`)scale", "factor", MODEL)
    changed = edited(user, changes[Path("more/user.gk").absolute().as_uri()])
    assert changed == user.replace("scale=", "factor=")


def test_rename_follows_a_function_that_is_passed_and_a_name_on_a_broken_line(editor):
    text = "fn f(x) { return x }\nkernel k(f, x) { return f(x) }\ny = k(f, 1) + f(\n"
    buffer = editor.open(text)
    assert edited(text, buffer.rename("fn |f", "g")[buffer.uri]) == (
        "fn g(x) { return x }\nkernel k(f, x) { return f(x) }\ny = k(g, 1) + g(\n"
    )


@pytest.mark.parametrize(
    ("place", "name", "reason"),
    [
        ("|middle =", "inner", "in use"),
        ("|middle =", "n", "in use"),
        ("|GAIN =", "x", "in use"),
        ("fn |twice", "mean", "in use"),
        ("|middle =", "while", "cannot be a name"),
        ("|middle =", "a b", "cannot be a name"),
        ("|mean(x", "average", "library"),
    ],
)
def test_rename_refuses_to_change_the_meaning(editor, place, name, reason):
    with pytest.raises(JsonRpcException, match=reason):
        editor.open(MODEL).rename(place, name)


def test_records_and_f_strings(editor):
    text = 'w = 2\np = (w=ones(w), b=1.5)\nq = p.w\nprint(f"w {w:{w}} {p.w}")\n'
    buffer = editor.open(text)
    assert "p: (w=f32[2], b=an untyped float)" in buffer.hover("|p = ")
    assert "f32[2]" in buffer.hover("p.|w")
    assert edited(text, buffer.rename("|w = 2", "n")[buffer.uri]) == (
        'n = 2\np = (w=ones(n), b=1.5)\nq = p.w\nprint(f"w {n:{n}} {p.w}")\n'
    )
    assert set(editor.open(text + "y = p.", "other.gk").completions("y = p.|")) == {"w", "b"}


def test_formatting(editor):
    buffer = editor.open(MODEL)
    assert list(buffer.formatting()) == []
    buffer.replace("    middle = mean", "middle=mean")
    assert edited(buffer.text, buffer.formatting()) == MODEL
    buffer.replace("axis=0)", "axis=0")
    assert buffer.formatting() is None


def test_hints_agree_with_the_plan(editor):
    text = (
        "kernel spread(x: f32[1000, 500]) {\n"
        "    doubled = 2 * x\n"
        "    middle = mean(doubled, axis=0)\n"
        "    return sum(f64(doubled - middle), axis=1)\n"
        "}\n"
        "kernel loose(x) { return x + 1 }\n"
        "n = 1000\n"
        "y = spread(uniform([n, 500], seed=1))\n"
        "z = loose(y)\n"
    )
    assert gk("emit", script(text), "spread").stdout.count("launch ") == 2
    buffer = editor.open(text)
    hints = buffer.hints()
    assert {line: hint.label for line, hint in hints.items()} == {
        2: "launch 1 ends, stores 2000 bytes of f32",
        3: "launch 2 ends, stores 8000 bytes of f64",
        5: "launch 1 ends, stores 8000 bytes of f64",
        7: "2 launches end, store 10 KB of f32 and f64",
        8: "launch 1 ends, stores 8000 bytes of f64",
    }
    assert hints[2].position == buffer.at("axis=0)|")
    assert "because" in hints[2].tooltip and "x: f32[1000, 500]" in hints[2].tooltip
    assert list(buffer.hints(3, 5)) == [3, 5]


def test_symbols(editor):
    buffer = editor.open(MODEL)
    symbols = buffer.send("document_symbol_async", types.DocumentSymbolParams(buffer.identifier))
    assert " ".join(symbol.name for symbol in symbols) == "centred twice loose GAIN data result sum"


def converse(*messages, status):
    bodies = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages]
    frames = b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies)
    done = subprocess.run([PROGRAM, "lsp"], input=frames, capture_output=True, timeout=120)
    assert done.returncode == status, done.stderr
    return [json.loads(body) for body in re.split(rb"Content-Length: \d+\r\n\r\n", done.stdout)[1:]]


def test_bad_messages_get_errors_and_the_server_goes_on():
    answers = converse(
        {"id": 1, "method": "shutdown"},
        {"id": 2, "method": "initialize", "params": {}},
        b"{not json",
        b"[" * 100_000 + b"]" * 100_000,
        {"id": "a", "method": "unheard/of"},
        {"method": "$/unheard"},
        {"id": 3, "method": "textDocument/hover", "params": {"textDocument": {"uri": "file:///x"}}},
        {"id": 4, "method": "shutdown"},
        {"method": "exit"},
        status=0,
    )
    assert [(answer["id"], answer.get("error", {}).get("code")) for answer in answers] == [
        (1, -32002),
        (2, None),
        (None, -32700),
        (None, -32600),
        ("a", -32601),
        (3, -32602),
        (4, None),
    ]


def test_it_ends_with_its_input():
    assert converse(status=1) == []
    assert "Content-Length" in gk("lsp", input="hello\r\n\r\n", status=3).stderr
