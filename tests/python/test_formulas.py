"""Text that a host's users type."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import gk
import numpy as np
import pytest

LIBRARY = {"tax.gk": 'import "rates.gk"\nfn gross(x) { return x * RATE }', "rates.gk": "RATE = 2"}


@pytest.mark.parametrize(
    "text",
    [
        'import "secret.gk"; assert(false, KEY); 1',
        'import "secret.txt"; 1',
        'import "missing.gk"; 1',
        'load("secret.txt")',
        'fn f(a = load("secret.txt")) { return a }\nf()',
        'save("secret.txt", 1); 1',
        'show([[1]], to="out.png"); 1',
    ],
)
def test_a_formula_reaches_no_file(text):
    Path("secret.gk").write_text('KEY = "31337"')
    Path("secret.txt").write_text("31337: 5")
    for call in (gk.eval, lambda text: gk.formula(text, resolver=LIBRARY.get)()):
        with pytest.raises(gk.Error) as caught:
            call(text)
        assert caught.value.kind in ("file", "context") and "31337" not in str(caught.value)
    assert sorted(os.listdir()) == ["secret.gk", "secret.txt"]


@pytest.mark.parametrize("kind", ["kernel", "fn"])
def test_a_formula_cannot_print(kind, capfd):
    text = kind + ' loud(x) { print("hello", x); return x }\n'
    with pytest.raises(gk.Error, match="a formula cannot print"):
        gk.eval(text + "loud(x)", x=2)
    assert capfd.readouterr().out == ""
    assert gk.compile(text).loud(2) == 2
    assert capfd.readouterr().out == "hello 2\n"


def test_a_resolver_gives_imports_to_its_own_formula_alone():
    text = 'import "tax.gk"; gross(price)'
    assert gk.formula(text, resolver=LIBRARY.get)(price=3) == 6
    assert gk.formula(text, resolver={**LIBRARY, "rates.gk": "RATE = 3"}.get)(3) == 9
    with pytest.raises(gk.Error, match="nothing can be imported"):
        gk.eval(text, price=3)
    with pytest.raises(KeyError, match="tax.gk"):
        gk.formula(text, resolver={}.__getitem__)


def test_a_module_takes_its_imports_from_a_resolver(capsys):
    Path("other.gk").write_text("A = 1")
    module = gk.compile('import "tax.gk"\nprint(gross(4))', resolver=LIBRARY.get)
    gk.run(pickle.loads(pickle.dumps(module)), allow_files=False)
    assert capsys.readouterr().out == "8\n"
    with pytest.raises(gk.Error, match="there is no 'other.gk' to import"):
        gk.compile('import "other.gk"', resolver=LIBRARY.get)


@pytest.mark.parametrize(
    "statement",
    [
        'x = load("in.npy")',
        'save("out.npy", [1])',
        'save("out.npz", a=[1])',
        'plot([1, 2], to="out.png")',
        'plot([1, 2], to="out.svg")',
        'show([[1, 2]], "out.png")',
    ],
)
def test_a_script_can_be_run_without_files(statement):
    np.save("in.npy", [1])
    module = gk.compile(statement)
    with pytest.raises(gk.Error, match="may not read or write files"):
        gk.run(module, allow_files=False)
    assert os.listdir() == ["in.npy"]
    gk.run(module)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("b * a + pi * b", "b a"),
        ("sum(a) * f32(unknown)", "a unknown"),
        ("mean(mean)", "mean"),
        ("mean(a)", "a"),
        ("a = 1; t = a * b; t", "b"),
        ("a = a + 1; t += 1; t", "a t"),
        ("if b > 0 { a = 1 }; a", "b a"),
        ("if b > 0 { a = 1 } else { a = 2 }; a", "b"),
        ("t = 0; for a in range(n) { t += a }; t", "n"),
        ("a[i] = 0; a", "a i"),
        ("fn f(a) { return a }\nf(b)", "b"),
    ],
)
def test_a_formula_lists_the_names_that_it_reads(text, names):
    assert gk.formula(text, ["a", "b", "mean"]).parameters == tuple(names.split())


def test_an_error_has_its_parts():
    with pytest.raises(gk.Error) as caught:
        gk.eval('t = 1\ns = "é"; 2 * prise', price=1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.message, error.hint) == ("unknown name 'prise'", "did you mean 'price'?")
    assert (error.line, error.column, error.end_line, error.end_column) == (2, 14, 2, 19)
    with pytest.raises(gk.Error) as caught:
        gk.eval("x", x={})
    assert caught.value.message.startswith("cannot take") and caught.value.end_line == 0


def test_text_after_a_nul_is_not_dropped():
    with pytest.raises(gk.Error, match="NUL"):
        gk.eval("1\0 + 1")
    with pytest.raises(gk.Error, match="NUL"):
        gk.eval("name == 'a'", name="a\0b")


def test_a_memory_limit():
    code = """
import gk
gk.set_memory_limit(1 << 20)
print(gk.eval("ones(1000)").size)
for late in (lambda: gk.eval("ones(1_000_000)"), lambda: gk.set_memory_limit(1 << 30)):
    try:
        late()
    except gk.Error as error:
        print(error.kind)
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [
        b"1000",
        b"memory",
        b"context",
    ]


def test_a_module_that_runs_again_sees_new_params_and_files(tmp_path, capsys):
    path = tmp_path / "x.npy"
    module = gk.compile(
        f"""param n = 2
param axis = 0
x = load("{path}")
total = 0
for i in range(40 * n) {{ total += i * len(x) }}
print(total, sum(ones([n, 3], i32), axis=axis), sum(x))"""
    )
    for x, n, axis in [([1, 2], 2, 0), ([1, 2], 2, 0), ([0.5, 2, 4], 1, 1), ([7], 3, 0)]:
        np.save(path, x)
        gk.run(module, n=n, axis=axis)
    with pytest.raises(gk.Error, match="may not read"):
        gk.run(module, allow_files=False)
    gk.run(module)
    assert capsys.readouterr().out.splitlines() == [
        "6320 [2, 2, 2] 3",
        "6320 [2, 2, 2] 3",
        "2340 [3] 6.5",
        "7140 [3, 3, 3] 7",
        "3160 [2, 2, 2] 7",
    ]
