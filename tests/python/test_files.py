"""Files that NumPy and Pillow write and read, damaged ones, and saves that fail."""

import os
import resource
import signal
import struct
import subprocess
import time
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM, gk
from PIL import Image

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
GRID = np.arange(24).reshape(2, 3, 4) % 5


def copied(load, to="copy.npy"):
    gk("eval", f"load({load})", "-o", to)
    return np.load(to) if to.endswith(".npy") else np.array(Image.open(to))


@pytest.mark.parametrize("code", TYPES)
def test_npy_in_every_order(code):
    right = GRID.astype(code)
    for version, array in zip(
        [(1, 0), (2, 0), (3, 0)],
        [right, np.asfortranarray(right), right.astype(f">{code}")],
        strict=True,
    ):
        with open("x.NPY", "wb") as file:
            np.lib.format.write_array(file, array, version)
        np.testing.assert_array_equal(copied("'x.NPY'"), right, strict=True)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_members(save):
    members = {"grid": GRID, "scalar": np.float32(2), "empty": np.zeros((0, 3))}
    save("x.npz", **members)
    gk(
        "eval",
        "save('y.npz', " + ", ".join(f"{name}=load('x.npz', '{name}')" for name in members) + ")",
    )
    for name, right in members.items():
        np.testing.assert_array_equal(np.load("y.npz")[name], right, strict=True)


def test_a_members_name_may_be_any_text_in_any_locale():
    np.savez("x.npz", a=GRID[0], **{"größe 上": GRID})
    gk("eval", "load('x.npz', 'größe 上')", "-o", "copy.npy", env={"LC_ALL": "C"})
    np.testing.assert_array_equal(np.load("copy.npy"), GRID)


def test_zip64(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    np.savez("x.npz", GRID)
    np.testing.assert_array_equal(copied("'x.npz'"), GRID)


def test_numpy_reads_tables_and_bf16():
    gk("eval", "x = f64([0.1, nan, -inf]); save('a.csv', x=x, y=[1, 2, 3]); save('b.txt', [x, x])")
    gk("eval", "save('c.npy', bf16([1.5]))")
    np.testing.assert_array_equal(
        np.genfromtxt("a.csv", delimiter=",", names=True)["x"], [0.1, np.nan, -np.inf]
    )
    np.testing.assert_array_equal(np.loadtxt("b.txt"), [[0.1, np.nan, -np.inf]] * 2)
    np.testing.assert_array_equal(np.load("c.npy"), np.float32([1.5]), strict=True)


def test_savetxt_header():
    np.savetxt("x.TXT", GRID[0], header="a b c d")
    np.testing.assert_array_equal(copied("'x.TXT', 'c'"), GRID[0, :, 2])


@pytest.mark.parametrize("mode", ["1", "L", "LA", "RGB", "RGBA", "P", "I;16"])
def test_png(mode):
    pixels = np.random.default_rng(1).integers(0, 256, (5, 7, 4), np.uint8)
    image = (
        Image.fromarray(pixels[..., 0] * np.uint16(250))
        if mode == "I;16"
        else Image.fromarray(pixels)
    )
    image = image.convert("RGB").convert(mode) if mode == "P" else image.convert(mode)
    image.save("x.png")
    right = np.array(image.convert({"P": "RGB", "1": "L"}.get(mode, mode)))
    np.testing.assert_array_equal(copied("'x.png'"), right, strict=True)
    np.testing.assert_array_equal(copied("'x.png'", "copy.png"), right)


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (11, 13)])
def test_interlaced_png(size):
    pixels = np.random.default_rng(1).integers(0, 256, (*size, 3), np.uint8)
    lattices = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4)]
    lattices += [(2, 4, 0, 2), (0, 2, 1, 2), (1, 2, 0, 1)]
    rows = [row for y, dy, x, dx in lattices for row in pixels[y::dy, x::dx] if row.size]
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", size[1], size[0], 8, 2, 0, 0, 1),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    Path("x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    np.testing.assert_array_equal(np.array(Image.open("x.png")), pixels)
    np.testing.assert_array_equal(copied("'x.png'"), pixels, strict=True)


def test_a_fortran_array_of_many_blocks():
    right = np.arange(70 * 90 * 31.0).reshape(70, 90, 31)
    np.savez_compressed("x.npz", np.asfortranarray(right))
    np.testing.assert_array_equal(copied("'x.npz'"), right, strict=True)


def test_a_changed_byte_in_an_archive_is_found():
    np.savez("x.npz", np.full(1000, 7, np.uint8))
    Path("x.npz").write_bytes(Path("x.npz").read_bytes().replace(b"\7" * 99, b"\6" * 99, 1))
    assert "CRC" in gk("eval", "load('x.npz')", status=1).stderr


def test_a_table_may_come_through_a_pipe():
    os.symlink("/dev/stdin", "x.csv")
    assert gk("eval", "load('x.csv', 'b')", input="a,b\n1,2\n").stdout == "[2.0]\n"


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.safetensors", "x.png"])
def test_truncated_file_is_named(name):
    gk("eval", "u8(255 * uniform([64, 64], seed=1))", "-o", name)
    whole = Path(name).read_bytes()
    for kept in (0, 5, 40, len(whole) // 2):
        Path(name).write_bytes(whole[:kept])
        assert f"cannot load '{name}': " in gk("eval", f"load('{name}')", status=1).stderr


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.safetensors", "x.png", "x.csv"])
def test_full_disk_leaves_the_old_file(name):
    command = ["eval", "u8(255 * uniform([1000, 1000], seed=1))", "-o"]
    gk(*command, name)
    Path(name).write_text("old")
    error = gk(
        *command,
        name,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert f"cannot save '{name}'" in error.stderr
    assert Path(name).read_text() == "old"
    assert os.listdir() == [name]


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_leaves_a_whole_file(presses):
    np.savetxt("x.csv", [1.0])
    with subprocess.Popen(
        [PROGRAM, "eval", "x = uniform(500_000, seed=1); while true { save('x.csv', x) }"]
    ) as process:
        while len(os.listdir()) < 2 and process.poll() is None:
            time.sleep(0.001)
        for _ in range(presses):
            process.send_signal(signal.SIGINT)
            time.sleep(0.005)
        assert process.wait() == 130
    assert np.loadtxt("x.csv").size in (1, 500_000)


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.png", "x.csv"])
def test_dtype_converts_or_refuses(name):
    gk("eval", "u16([[5, 300]])", "-o", name)
    for gk_type, code in [("i64", "i8"), ("f16", "f2")]:
        right = np.array([[5, 300]], code)
        np.testing.assert_array_equal(copied(f"'{name}', dtype={gk_type}"), right, strict=True)
    assert "u8 cannot hold" in gk("eval", f"load('{name}', dtype=u8)", status=1).stderr


def test_a_tables_options_are_checked():
    np.save("x.npy", GRID)
    assert "are for tables" in gk("eval", "load('x.npy', header=true)", status=1).stderr
    assert '"nan" or "skip"' in gk("eval", "load('x.csv', empty_rows='drop')", status=1).stderr


def peak_bytes(statements):
    """The most memory that the program held at once. time(1) starts it from a small process."""
    command = ["/usr/bin/time", "-f%M", PROGRAM, "eval", "--device=cpu", statements]
    return 1024 * int(subprocess.run(command, capture_output=True, check=True).stderr)


@pytest.mark.skipif("GK_TEST_SANITIZED" in os.environ, reason="a sanitizer holds freed memory")
@pytest.mark.parametrize(
    ("name", "dtype", "size"),
    [("x.npy", "f64", 8), ("x.npz", "bf16", 2), ("x.png", "u16", 2), ("x.csv", "i64", 8)],
)
@pytest.mark.skipif(not os.path.exists("/usr/bin/time"), reason="there is no time(1)")
def test_a_file_takes_little_memory_beside_its_array(name, dtype, size):
    array_bytes = 32_000_000
    make = f"x = {dtype}(zeros([1000, {array_bytes // size // 1000}]) + 7)"
    peak_bytes(make)
    idle = peak_bytes(make) - array_bytes
    assert peak_bytes(f"{make}; save('{name}', x)") - idle < 1.2 * array_bytes
    assert peak_bytes(f"x = load('{name}', dtype={dtype})") - idle < 1.2 * array_bytes
