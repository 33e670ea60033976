"""What a profiler sees: the names of launches, NVTX ranges, and the script's lines in the PTX."""

import re
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, gk, script

MODEL = """fn wave(x) {
    return sin(x)
}

kernel outer(x) {
    y = wave(x)
    z = sqrt(y)
    return softmax(z)
}

kernel größe(x) { return x + 1 }
"""

# It attaches as NVTX's documentation says a tool does, and prints the ranges.
PROFILER = r"""
#include <stdio.h>
typedef void (*Function)(void);
struct Callbacks { size_t size; int (*get)(int, Function***, unsigned*); };
static int push(const char* name) { return fprintf(stderr, "<%s ", name); }
static int pop(void) { return fprintf(stderr, ">"); }
int InitializeInjectionNvtx2(const void* (*table)(unsigned)) {
    Function** places;
    unsigned size;
    if (!((const struct Callbacks*)table(1))->get(1, &places, &size) || size <= 11) return 0;
    *places[9] = (Function)push;
    *places[11] = (Function)pop;
    return 1;
}
"""


def emitted(stage, name, *options, file="model.gk", **settings):
    if stage == "ptx" and "install NVRTC" in gk("devices").stdout:
        pytest.skip("there is no NVRTC")
    arguments = (script(MODEL, file), name, "x=f32[64,1000]", "--stage", stage, *options)
    return gk("emit", *arguments, **settings).stdout


@pytest.mark.parametrize(("name", "entry"), [("outer", "gk_outer"), ("größe", "gk_grC3B6C39Fe")])
def test_a_launch_is_named_after_its_definition(name, entry):
    assert name not in emitted("cuda", name)
    ptx = emitted("ptx", name)
    assert re.findall(r"\.entry (\w+)", ptx) == [entry] and ".loc" not in ptx.split()


def test_instructions_have_their_lines():
    ptx = emitted("ptx", "outer", "--line-info")
    (file,) = re.findall(rf'\.file\s+(\d+) "{re.escape(str(Path("model.gk").resolve()))}"', ptx)
    # NVRTC gives line 0 to instructions that stand for several.
    assert {int(line) for line in re.findall(rf"\.loc\s+{file} (\d+)", ptx)} - {0} == {2, 7, 8}
    assert emitted("ptx", "outer", env={"GK_LINE_INFO": 1}) == ptx
    source = emitted("cuda", "outer", "--line-info")
    for function, line in (("sin", "2"), ("sqrt", "7"), ("exp", "8")):
        assert set(re.findall(rf"#line (\d+) .*\n.* = {function}\w*\(", source)) == {line}


def test_a_path_stays_text():
    ptx = emitted("ptx", "outer", "--line-info", "--arch=sm_80", file='a"\n#error é\\wgmma.gk')
    assert '/a___error ___wgmma.gk"' in ptx and ".target sm_80" in ptx


def test_named_launches_with_lines_run():
    simulator = BUILD / "tests/libgk_simulator.so"
    variables = {"GK_CUDA_DRIVER": simulator, "GK_NVRTC": simulator, "GK_DEVICE": "cuda"}
    text = MODEL + "print(größe(arange(2)) + i64(sum(outer(ones(1)))))"
    assert gk(script(text), "--line-info", env=variables).stdout == "[2, 3]\n"


def test_ranges():
    subprocess.run(["gcc", "-shared", "-fPIC", script(PROFILER, "tool.c"), "-otool.so"], check=True)
    script(MODEL + "x = uniform([8, 8], seed=1)\ny = outer(x)\n", "model.gk")
    ranges = gk("model.gk", env={"NVTX_INJECTION64_PATH": Path("tool.so").resolve()}).stderr
    assert ranges == "<model.gk:12 ><outer <model.gk:2,7-8 >>"
    assert gk("model.gk", env={"NVTX_INJECTION64_PATH": "missing.so"}).stderr == ""
