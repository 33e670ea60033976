"""The cell magic, in IPython's shell and in a real Jupyter kernel."""

import base64
import io
import pickle
from pathlib import Path

import gk
import numpy as np
import pytest
from conftest import ROOT
from PIL import Image


@pytest.fixture
def shell():
    made = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell()
    made.run_line_magic("load_ext", "gk")
    made.gk = lambda cell, line="": made.run_cell_magic("gk", line, cell)
    return made


def test_the_example_runs_in_jupyter():
    nbformat, nbclient = map(pytest.importorskip, ("nbformat", "nbclient"))
    notebook = nbformat.read(ROOT / "examples/python/curve_fit.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("%%gk\nz = 1\nheigth + z"))
    nbclient.NotebookClient(notebook, timeout=300, allow_errors=True).execute()
    loaded, plotted, defined, fitted, printed, failed = (
        cell.outputs for cell in notebook.cells if cell.cell_type == "code"
    )
    assert loaded == defined == [] and plotted[1].data["text/plain"] == "200"
    assert fitted[0].text == "steps: 1000\n"
    for output in (plotted[0], fitted[1]):
        assert Image.open(io.BytesIO(base64.b64decode(output.data["image/png"]))).width > 600
    assert printed[0].text == "3.0 exp(-1.5 t), give or take 0.02\n"
    (error,) = failed
    assert error.traceback[0].startswith("<cell>:3:1: error") and len(error.traceback) == 4
    assert "did you mean 'height'" in error.traceback[-1]


def test_variables_are_copied_in_and_out(shell):
    x = np.arange(6.0).reshape(2, 3)
    others = {"n": 2**63, "k": np.uint8(3), "text": "a b", "pair": {"a": 1.5, "b": (True, None)}}
    shell.push({"x": x.T, **others})
    assert shell.gk("y = x; list = [1, 2]", "-i x,n -i k,text,pair") is None
    x[:] = 0
    shell.user_ns.update(dict.fromkeys(others))
    assert repr(shell.gk("1; sum(x)", "-o y,list -o n,k,text,pair")) == "15.0"
    assert {name: shell.user_ns[name] for name in others} == others
    assert type(shell.user_ns["k"]) is np.uint8 and shell.user_ns["list"].tolist() == [1, 2]
    assert shell.user_ns["y"].tolist() == [[0, 3], [1, 4], [2, 5]]
    shell.user_ns["y"][:] = 0
    assert repr(shell.gk("sum(y)")) == "15.0"


def test_params(shell, capsys):
    shell.gk('param n = 1\nparam text = ""\nprint(2 * n, text)', "n=4 -o n text='a b'")
    assert capsys.readouterr().out == "8 a b\n" and shell.user_ns["n"] == 4


def test_pythons_kernels_follow_the_cells(shell):
    Path("offset.gk").write_text("OFFSET = 100")
    shell.gk('import "offset.gk"\nGAIN, other = 2, 0\nfn scale(x) { return GAIN * x }')
    shell.gk("other = ones(2)\n# Both.\n@math(exact)\nfn both(x) { return scale(x) + OFFSET }")
    assert shell.user_ns["both"](1) == 102 and shell.user_ns["both"].__doc__.endswith("Both.")
    shell.user_ns["scale"] = "mine"
    assert repr(shell.gk("GAIN = 3; both(1)")) == "103"
    assert pickle.loads(pickle.dumps(shell.user_ns["both"]))(1) == 103
    assert shell.user_ns["scale"] == "mine"
    shell.gk("fn scale(x) { return x }\n-1")
    assert (shell.user_ns["scale"](5), shell.user_ns["both"](1)) == (5, 101)


def test_a_cell_that_fails_changes_nothing(shell):
    shell.gk("x = arange(3)")
    shell.push({"wrong": object()})
    for cell, line, why in (
        ("fn f(a) { return a }\nx = x + 1\nx[x]", "", "<cell>:4.*out of range"),
        ("f(1)", "", "'f'"),
        ("x", "-o missing", "no variable 'missing'"),
        ("x", "-i wrong", "'wrong'"),
        ("x", "n=1", "no param 'n'"),
    ):
        with pytest.raises(gk.Error, match=why):
            shell.gk(cell, line)
    for line in ("-i missing", "--unknown"):
        with pytest.raises(pytest.importorskip("IPython.core.error").UsageError):
            shell.gk("x", line)
    assert repr(shell.gk("x")) == "[0, 1, 2]" and "f" not in shell.user_ns
