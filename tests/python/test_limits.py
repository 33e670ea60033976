"""Input past a stated limit gets a located refusal, under a memory cap of 4 GB."""

import os
import resource
import struct
import zipfile
import zlib
from pathlib import Path

import pytest
from conftest import gk, script

DOUBLING = "fn f0(x) { return x + 1 }\n" + "".join(
    f"fn f{i + 1}(x) {{ return f{i}(f{i}(x)) }}\n" for i in range(40)
)
CHAIN = "fn f0(x) { return x }\n" + "".join(
    f"fn f{i + 1}(x) {{ return f{i}(x) }}\n" for i in range(5000)
)
SCRIPTS = {
    "source size": ("x = 1\n" * 800_000, "4 MB"),
    "nesting": ("x = " + "(" * 300 + "1" + ")" * 300, "256"),
    "inlined size": (DOUBLING + "print(f40(ones(3)))", "500000 operations"),
    "call depth": (CHAIN + "print(f5000(ones(3)))", "1000 deep"),
    "rank": ("x = zeros([1, 1, 1, 1, 1, 1, 1, 1, 1])", "at most 8"),
    "element count": ("x = sum(zeros([2**30, 2**30]))", "2^48"),
    "padding": ("x = pad(ones(3), 2**62)", "2^48"),
}


def cap_memory():
    # The sanitizers reserve terabytes of addresses.
    if "GK_TEST_SANITIZED" not in os.environ:
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))


def refusal(text):
    first = gk(
        script(text), "--device", "cpu", status=1, preexec_fn=cap_memory
    ).stderr.splitlines()[0]
    assert first.startswith("script.gk:")
    return first


@pytest.mark.parametrize("limit", SCRIPTS)
def test_script(limit):
    text, cause = SCRIPTS[limit]
    assert cause in refusal(text)


def npy_header(elements):
    fields = f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({elements},), }}\n".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(fields)) + fields


def test_size_in_a_header_is_checked_first():
    Path("x.npy").write_bytes(npy_header(10**11))
    assert "truncated" in refusal("x = load('x.npy')")
    with zipfile.ZipFile("x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", npy_header(10**11))
    assert "truncated" in refusal("x = load('x.npz')")


def test_unpacked_size():
    with zipfile.ZipFile("x.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        with archive.open("x.npy", "w", force_zip64=True) as member:
            member.write(npy_header(2_500_000_000) + bytes(20_000_000))
        entry = archive.filelist[0]
        entry.file_size = 20 * 10**9 + 128
    with open("x.npz", "r+b") as file:
        file.write(entry.FileHeader(zip64=True))
    assert "more than 16 GB" in refusal("x = load('x.npz')")

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 10**6, 10**6, 8, 0, 0, 0, 0))
    Path("x.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes(99)))
    )
    assert "too short for the size" in refusal("x = load('x.png')")
