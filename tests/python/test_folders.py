"""Folders from `gk build`, through the program. Without a GPU, the simulator runs them."""

import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, ROOT, gk, script, stats

MODEL = ROOT / "tests/format_1/model.gk"
SIMULATOR = BUILD / "tests/libgk_simulator.so"
ON_GPU = os.environ["GK_DEVICE"] != "cpu"
FORMAT_1 = MODEL.parent / ("gpu" if ON_GPU else "simulator")
NVRTC = {} if ON_GPU else {"GK_NVRTC": SIMULATOR}
DRIVER = (
    {}
    if ON_GPU
    else {"GK_CUDA_DRIVER": SIMULATOR, "GK_CUFFT": SIMULATOR, "GK_TEST_FULL_BLOCKS": "1"}
)


def build(path, folder, *examples):
    # Only the kernels that run are then compiled.
    env = NVRTC | {"GK_TEST_SOURCE_AS_PTX": "1", "GK_CACHE_DIR": None}
    return gk("build", path, "-o", folder, "--arch", "sm_80", "--no-cache", *examples, env=env)


def using(folder, nvrtc=False):
    compiler = NVRTC if nvrtc else {"GK_NVRTC": "/none"}
    return DRIVER | compiler | {"GK_DEVICE": "cuda", "GK_CACHE_DIR": folder}


def array(name, values, dtype=np.float32):
    np.save(f"{name}.npy", np.array(values, dtype))
    return f"{name}={name}.npy"


@pytest.fixture(scope="module")
def format_2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_2")
    build(MODEL, folder, "steps=3", "scale=1.5", "w=[1,2]")
    assert (folder / "gk-build.txt").read_text() == "gk build folder, format 2\n"
    return folder


@pytest.fixture(params=["format 1", "format 2"])
def call(request):
    folder = FORMAT_1 if request.param == "format 1" else request.getfixturevalue("format_2")

    def call(*words, status=0):
        done = gk("call", MODEL, *words, status=status, env=using(folder))
        return done.stderr if status else done.stdout.strip()

    return call


def test_loops_run_without_nvrtc(call):
    assert call("double_each_step", array("x", [1, 2]), "steps=5") == "[32.0, 64.0]"
    assert call("double_each_step", array("x", [1, 2]), "steps=0") == "[1.0, 2.0]"
    assert call("halve_until_small", array("x", [12, 40])) == "[0.75, 2.5]"


def test_branches_run_without_nvrtc(call):
    assert call("by_first", array("x", [1, -2])) == "[2.0, -1.0]"
    assert call("by_first", array("x", [-1, 2])) == "[1.0, -2.0]"


def test_masks_run_without_nvrtc(call):
    assert call("positive", array("x", [1, -2, 3, 4])) == "([1.0, 3.0, 4.0], 3)"
    assert call("positive", array("x", [-1, -2])) == "([], 0)"


def test_lists_and_tables_run_without_nvrtc(call):
    assert call("line", array("x", [1, 2]), "w=[5,7]", "scale=2.0") == "[9.0, 11.0]"
    places = array("places", [3, 0, 2], np.int32)
    assert call("weighted", array("x", [1, 2, 3, 4]), places) == "[4000.0, 1.0, 300.0]"


def test_errors_stand_at_their_lines_without_nvrtc(call):
    x = array("x", [1, 2, 3, 4])
    error = call("weighted", x, array("places", [0, 9], np.int32), status=1)
    assert "model.gk:23:" in error and "index 9 is out of range for an axis of size 4" in error
    error = call("weighted", x, array("places", [0, 1], np.int32), status=1)
    assert "model.gk:22:" in error and "place 1 is taken" in error
    error = call("by_first", array("x", []), status=1)
    assert "model.gk:12:" in error and "out of range" in error


def test_a_lacking_call_names_the_example_to_add(call):
    error = call("line", array("x", [1, 2]), "w=[5,7,9]", "scale=2.0", status=3)
    example = shlex.split(error.partition("and the example")[2])
    assert example == ["line.x=f32[2]", "line.scale=2.0", "line.w=[5,7,9]"]


def test_where_there_is_nvrtc_an_older_folder_hides_no_correction():
    words = ("call", MODEL, "halves", array("ids", [2**24 + 1], np.int32), "-o", "out.npy")
    gk(*words, env=using(FORMAT_1))
    assert np.load("out.npy").dtype == np.float32 and np.load("out.npy").tolist() == [2**23]
    gk(*words, env=using(FORMAT_1, nvrtc=True))
    assert np.load("out.npy").tolist() == [2**23 + 0.5]


def test_a_folder_of_this_version_spares_the_compile(format_2):
    words = ("call", MODEL, "by_first", array("x", [1, 2, 3]))
    assert stats(*words, env=using(format_2, nvrtc=True))["compiles"] == 0


def test_building_into_an_older_folder_keeps_its_calls():
    shutil.copytree(FORMAT_1, "kernels")
    path = script("kernel total(x: f32[n]) { return sum(x[x > 0]) }")
    build(path, "kernels")
    x = array("x", [-1, -2])
    assert gk("call", path, "total", x, env=using("kernels")).stdout == "0.0\n"
    assert gk("call", MODEL, "by_first", x, env=using("kernels")).stdout == "[1.0, 2.0]\n"


def test_a_convolution_takes_its_vectors_in_either_order_without_nvrtc():
    path = script("kernel smooth(a: f32[n], b: f32[m]) { return convolve(a, b) }")
    build(path, "kernels")
    for a, b in (([1, 2, 3], [1, 10]), ([1, 10], [1, 2, 3])):
        done = gk("call", path, "smooth", array("a", a), array("b", b), env=using("kernels"))
        assert done.stdout == "[1.0, 12.0, 23.0, 30.0]\n"


def test_transforms_of_any_size_run_without_nvrtc():
    path = script("kernel filtered(x: f32[_, n], gain: c64) { return irfft(rfft(x) * gain, n) }")
    build(path, "kernels")
    for shape in ((2, 6), (1, 7), (3, 1), (0, 4)):
        x = np.arange(np.prod(shape)).reshape(shape) ** 2
        words = ("call", path, "filtered", array("x", x), "gain=2j")
        gk(*words, "-o", "out.npy", env=using("kernels"))
        right = np.fft.irfft(np.fft.rfft(x) * 2j, shape[1])
        np.testing.assert_allclose(np.load("out.npy"), right, atol=1e-4)


def test_a_damaged_or_later_folder_is_refused(format_2):
    words = ("call", MODEL, "by_first", array("x", [1]))
    for folder in (shutil.copytree(FORMAT_1, "old"), shutil.copytree(format_2, "new")):
        (path,) = Path(folder).glob("by_first-*")
        path.write_bytes(path.read_bytes()[:-1])
        assert "is damaged" in gk(*words, env=using(folder), status=1).stderr
    Path("new/gk-build.txt").write_text("gk build folder, format 3\n")
    assert "built by a later gk" in gk(*words, env=using("new"), status=1).stderr


def test_a_folder_is_no_module_cache():
    gk("check", MODEL, env=using(FORMAT_1))
    assert "no module cache" in gk("cache", "clear", env=using(FORMAT_1), status=2).stderr


def test_build_says_what_it_left_out():
    report = gk("build", script("kernel f(x) { return x }"), "-o", "kernels", status=1)
    assert "f: left out" in report.stdout
    path = script("kernel f(x: f32[n], k) {\n for t in range(k) { x = x + ones(6) }\n return x\n}")
    assert "none for a part that fails" in build(path, "kernels", "k=2").stdout


def test_a_record_is_built_and_called():
    path = script("kernel affine(p, x) { return (y=p.w * x + p['b 1'], total=sum(p.w)) }")
    build(path, "folder", 'p=(w=f32[8], "b 1"=0.5)', "x=f32[8]")
    array("w", [2, 3])

    def call(p, status=0):
        words = ["call", path, "affine", f"p={p}", array("x", [1, 10])]
        return gk(*words, status=status, env=using("folder"))

    assert call('(w=w.npy, "b 1"=1.5)').stdout == "(y=[3.5, 31.5], total=5.0)\n"
    assert """p='("b 1"=1.5, w=f32[2])'""" in call('("b 1"=1.5, w=w.npy)', status=3).stderr
