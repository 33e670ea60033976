"""Each example checks its own answer."""

import pytest
from conftest import ROOT, gk


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.gk")), ids=lambda path: path.stem)
def test_example(path):
    assert "assert" in path.read_text()
    assert gk(path).stdout != ""
