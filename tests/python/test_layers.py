"""The build's check of the layers, on a project of three small ones."""

import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="there is no CMake")


def test_a_target_sees_only_the_headers_of_those_that_it_links():
    def write(path, text=""):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text)

    def problems():
        command = ["cmake", "--build", "build", "--target", "gk_layers"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return done.stdout + done.stderr if done.returncode else None

    write(
        "CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 3.25)
        project(gk CXX)
        include("{ROOT}/cmake/layers.cmake")
        gk_layer(low SOURCES low/low.cpp)
        gk_layer(middle SOURCES middle/middle.cpp PRIVATE low)
        gk_layer(high SOURCES high/high.cpp PRIVATE middle)
        gk_enforce_layers()""",
    )
    for path in ("low/low.cpp", "low/detail.hpp", "middle/middle.hpp"):
        write(path)
    write("middle/middle.cpp", '#include "low/detail.hpp"\n')
    write("high/high.cpp", '#include "middle/middle.hpp"\n')
    subprocess.run(["cmake", "-GNinja", "-B", "build"], capture_output=True, check=True)
    assert problems() is None

    write("middle/middle.hpp", '#include "low/detail.hpp"\n')
    assert "high does not link low, but middle/middle.hpp includes low/detail.hpp" in problems()
    write("middle/middle.hpp")
    write("low/low.cpp", '#include "middle/middle.hpp"\n')
    assert "low does not link middle" in problems()
