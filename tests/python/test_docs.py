"""Runs the manual's snippets. A fence's language says how:

gk        a script; a following `text` fence is its output
gk-error  a script whose error the following `text` fence begins
gk-repl   lines after "gk> " are typed into a terminal, and the rest is the answer
python    a program
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, gk, script
from test_repl import Terminal

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def snippets(language):
    pattern = rf"^```{language}\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    found = [
        pytest.param(code, output, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (code, output) in enumerate(re.findall(pattern, page.read_text(), re.M | re.S))
    ]
    assert found
    return pytest.mark.parametrize(("code", "output"), found)


@snippets("gk")
def test_script(code, output):
    assert gk(script(code)).stdout == output or not output


@snippets("gk-error")
def test_error(code, output):
    assert output and gk(script(code), status=1).stderr.startswith(output)


@snippets("gk-repl")
def test_transcript(code, output):
    terminal = Terminal()
    terminal.enter(":device")
    for typed, answer in re.findall(r"^gk> (.*)\n((?:(?!gk> ).*\n)*)", code, re.M):
        terminal.enter(typed)
        assert terminal.text.replace("\r", "") == answer.strip()
    terminal.quit()


@snippets("python")
def test_python(code, output):
    if not (BUILD / "python").exists():
        pytest.skip("the build lacks GK_PYTHON")
    for module in re.findall(r"^import (dask|jax|pandas|sympy|torch)", code, re.M):
        pytest.importorskip(module)
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == output


def test_the_library_page_is_current():
    assert (ROOT / "docs/library.md").read_text() == gk("manual", "library").stdout


def test_each_kind_of_error_and_each_c_function_has_an_entry():
    header = (ROOT / "runtime/include/gk/gk.h").read_text()
    kinds = {kind.lower() for kind in re.findall(r"GK_ERROR_(\w+)", header)}
    assert kinds == set(re.findall(r"^## (\w+)$", (ROOT / "docs/errors.md").read_text(), re.M))
    reference = set(re.findall(r"\bgk_\w+", (ROOT / "docs/api.md").read_text()))
    assert set(re.findall(r"\b(gk_\w+)\(", header)) <= reference


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.S)
    for target in re.findall(r"\]\(([^)#:]+)[)#]", prose):
        assert Path(page.parent, target).exists(), target
