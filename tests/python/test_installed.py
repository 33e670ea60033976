"""Hosts of the installed package: the examples, and what release 0.1's users have.

Where there is no build tree to install, GK_HOSTS names a folder of these hosts, built already.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, gk

EMBED = ROOT / "examples/embed"
RELEASED = ROOT / "tests/released"
# What each release's script and host print.
SCRIPT_OUTPUT = {"0.1": "[2, 252] 5 19.0\n", "0.2": "3.0   7.0 [3.0, 2.0]\n"}
HOST_OUTPUT = {
    "0.1": "".join(f"1 {size} {size}\n" for size in (32768, 1, 12, 1232, 16384)),
    "0.2": "peak 64 32768 195 32768\npeak 1 1 195 1\npeak 77 231 195 231\n",
}
each_release = pytest.mark.parametrize("release", HOST_OUTPUT)
on_gpu = pytest.mark.skipif(os.environ["GK_DEVICE"] == "cpu", reason="it needs a GPU")
pytestmark = pytest.mark.skipif(
    "GK_TEST_SANITIZED" in os.environ, reason="plain hosts cannot load a sanitized library"
)


def run(*command, env=None, **options):
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if "GK_HOSTS" in os.environ:
        pytest.skip("there is no build tree to install")
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def hosts(request):
    if "GK_HOSTS" in os.environ:
        return Path(os.environ["GK_HOSTS"])
    prefix = request.getfixturevalue("prefix")
    folder = prefix.parent / "hosts"
    run("cmake", "-GNinja", "-S", EMBED, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)
    (library,) = prefix.glob("lib*/**/libgk.so")
    flags = run(
        "pkg-config",
        "--cflags",
        "--libs",
        "gk",
        env={"PKG_CONFIG_PATH": str(library.parent / "pkgconfig")},
    )
    linking = (*flags.stdout.split(), f"-Wl,-rpath,{library.parent}")
    for release in HOST_OUTPUT:
        source = RELEASED / release / "host.cpp"
        run("c++", "-std=c++17", source, *linking, "-o", folder / f"host_{release}")
    return folder


def test_the_installed_program_and_its_manuals(prefix):
    assert run(prefix / "bin/gk", "eval", "sum(arange(4))").stdout == "6\n"
    assert ".TH" in (prefix / "share/man/man1/gk.1").read_text()


def test_the_library_exports_the_c_api_and_no_more(prefix):
    (library,) = prefix.glob("lib*/**/libgk.so.0")
    exported = set(run("nm", "-Dj", "--defined-only", library).stdout.split())
    assert exported == set(re.findall(r"\b(gk_\w+)\(", (prefix / "include/gk/gk.h").read_text()))
    for release in HOST_OUTPUT:
        assert exported >= set((RELEASED / release / "symbols.txt").read_text().split())


def test_gk_loads_no_library_that_could_displace_a_hosts(prefix):
    runtimes = r"linux-vdso|.*ld-linux|lib(gk|c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so"
    for library in (*prefix.glob("lib*/**/libgk.so.0"), *BUILD.glob("python/gk/_native*.so")):
        loaded = [line.split()[0] for line in run("ldd", library).stdout.splitlines()]
        assert "libc.so.6" in loaded
        assert [name for name in loaded if not re.match(runtimes, name)] == []


@pytest.mark.parametrize("compiler", ["g++", "clang++", "clang++-19"])
def test_the_headers_build_cleanly_as_cxx17_and_c99(prefix, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    strict = ("-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{prefix}/include")
    run(compiler, *strict, "-std=c++17", EMBED / "minimal.cpp")
    run(compiler, *strict, "-xc", "-std=c99", EMBED / "minimal.c")


def test_the_minimal_hosts(hosts):
    assert run(hosts / "minimal").stdout == "36 140 1 3 39\n"
    assert run(hosts / "minimal_c").stdout == "13\n"


def test_a_users_formulas(hosts):
    done = run(hosts / "formula", input="sum(prise)\nsum(price * quantity)\n")
    assert done.stdout == "49 \n" and "did you mean 'price'" in done.stderr


def test_two_mpi_ranks_agree_with_one(hosts):
    if not (hosts / "mpi_ranks").exists():
        pytest.skip("there is no MPI")
    one, two = (run("mpirun", "-n", ranks, hosts / "mpi_ranks", "cpu").stdout for ranks in (1, 2))
    assert one == two and one.startswith("pi is about 3.14")


@on_gpu
@pytest.mark.parametrize("name", ["cuda_graph", "conjugate_gradients", "fft_convolution"])
def test_cuda_examples_check_their_answers(hosts, name):
    print(run(hosts / name).stdout)


@each_release
def test_a_released_script_and_host(hosts, release):
    assert gk(RELEASED / release / "script.gk").stdout == SCRIPT_OUTPUT[release]
    done = run(hosts / f"host_{release}", RELEASED / release / "model.gk")
    assert done.stdout == HOST_OUTPUT[release]


def test_a_python_program_of_release_0_2():
    done = run(sys.executable, RELEASED / "0.2/host.py", RELEASED / "0.2/model.gk")
    assert done.stdout == "[2. 5.] 15.0 ('a', 'b') [1. 3. 5.] True\n"


def run_without_nvrtc(hosts, release, folder, **variables):
    done = run(
        hosts / f"host_{release}",
        RELEASED / release / "model.gk",
        folder,
        env={**variables, "GK_DEVICE": "cuda", "GK_NVRTC": "/none"},
    )
    assert done.stdout == HOST_OUTPUT[release]
    if release == "0.1":
        assert "softmax.x='f64[5]'" in done.stderr


@on_gpu
@each_release
def test_a_released_folder_runs_without_nvrtc(hosts, release):
    kernels = RELEASED / release / "kernels"
    run_without_nvrtc(hosts, release, kernels)
    shutil.copytree(kernels, "older", ignore=shutil.ignore_patterns("*.sm_90.*"))
    run_without_nvrtc(hosts, release, "older")


@pytest.mark.parametrize(("release", "examples"), [("0.1", []), ("0.2", ["steps=3"])])
def test_a_new_folder_runs_in_the_simulator_without_nvrtc(hosts, release, examples):
    simulator = str(BUILD / "tests/libgk_simulator.so")
    model = RELEASED / release / "model.gk"
    gk("build", model, "-o", "kernels", "--arch", "sm_90", *examples, env={"GK_NVRTC": simulator})
    run_without_nvrtc(hosts, release, "kernels", GK_CUDA_DRIVER=simulator, GK_TEST_FULL_BLOCKS="1")
