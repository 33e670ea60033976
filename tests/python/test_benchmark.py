"""The comparison with the peers runs, checks gk's results and draws its chart."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import gk
import pytest
from conftest import ROOT


def test_the_comparison_writes_a_table_and_a_chart():
    pytest.importorskip("torch")
    peers = ["--peer=gk", "--peer=NumPy", "--peer=PyTorch"]
    command = [sys.executable, ROOT / "bench/compare.py", "--device=cpu", "--jobs=1", *peers]
    subprocess.run([*command, "row_norm_narrow", "group_sum_few"], check=True)
    assert len(Path("workloads.md").read_text().splitlines()) == 4
    assert len(ElementTree.parse("workloads.svg").findall("{*}circle")) >= 3


def test_each_workload_names_a_definition():
    for line in (ROOT / "bench/workloads.tsv").read_text().splitlines()[1:]:
        name, family, kernel = line.split("\t")[:3]
        if family == "scripts":
            assert (ROOT / f"bench/workloads/scripts/{kernel}.gk").exists(), name
        else:
            assert gk.compile_file(ROOT / f"bench/workloads/{family}.gk")[kernel], name
