"""Whole .safetensors and .npz files as records, and damaged ones."""

import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from conftest import gk
from test_files import GRID, TYPES, peak_bytes

ARRAYS = {f"layer.{code}": GRID.astype(code) for code in TYPES}
ARRAYS |= {"größe": np.array(2, "f4"), "empty": np.zeros((0, 3))}
ONE = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}


def assert_same(found, right):
    assert sorted(found) == sorted(right)
    for name, array in right.items():
        np.testing.assert_array_equal(found[name], array, strict=True)


def write(header, data=bytes(8)):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    Path("x.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)


def test_safetensors_agree_with_their_library():
    safetensors.numpy.save_file(ARRAYS, "x.safetensors", metadata={"format": "np"})
    gk("eval", "p", "p=x.safetensors", "-o", "copy.npz")
    assert_same(np.load("copy.npz"), ARRAYS)
    np.savez_compressed("x.npz", **ARRAYS)
    gk("eval", "save('copy.safetensors', load('x.npz'))")
    assert_same(safetensors.numpy.load_file("copy.safetensors"), ARRAYS)


def test_saved_tensors_are_aligned():
    gk("eval", "save('x.safetensors', a=u8([1]), b=f64([1]), c=f16([1]))")
    whole = Path("x.safetensors").read_bytes()
    (length,) = struct.unpack_from("<Q", whole)
    starts = {k: v["data_offsets"][0] for k, v in json.loads(whole[8 : 8 + length]).items()}
    assert (length % 8, starts) == (0, {"a": 10, "b": 0, "c": 8})


def test_a_tensor_of_many_pieces_is_converted():
    right = np.arange(3_000_000, dtype="i4")
    safetensors.numpy.save_file({"x": right}, "x.safetensors")
    gk("eval", "load('x.safetensors', 'x', dtype=f64)", "-o", "x.npy")
    np.testing.assert_array_equal(np.load("x.npy"), right.astype("f8"), strict=True)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"a": ONE | {"shape": [2**40], "data_offsets": [0, 2**42]}}, "truncated"),
        ({"a": ONE | {"shape": [2**40]}}, "its offsets give it 8"),
        ({"a": ONE | {"shape": [2**62, 2**62, 0], "data_offsets": [0, 0]}}, "2^48"),
        ({"a": ONE | {"shape": [1] * 8 + [2]}}, "9 axes"),
        ({"a": ONE | {"shape": [-2]}}, "whole numbers"),
        ({"a": ONE | {"data_offsets": [8, 0]}}, "a start and an end"),
        ({"a": ONE | {"dtype": "F4"}}, "no element type for 'F4'"),
        ({"a": ONE, "b": ONE}, "overlaps"),
        ({"a": 1}, "no 'dtype'"),
        (f'{{"a": {json.dumps(ONE)}, "a": {json.dumps(ONE)}}}', "two members are named 'a'"),
        ('{"a": ' + "[" * 100_000, "not a list of tensors"),
        ('{"a": 1e999}', "not valid JSON"),
        ("version https://git-lfs", "does not start as"),
        ({f"t{i}": 0 for i in range(20_000)}, "more than 16384"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_damaged_header_is_refused(header, cause):
    write(header)
    assert cause in gk("eval", "load('x.safetensors')", status=1).stderr


def test_one_tensor_loads_beside_one_of_an_unknown_type():
    write({"a": ONE, "b": {"dtype": "F4", "shape": [2], "data_offsets": [8, 9]}}, bytes(9))
    assert gk("eval", "load('x.safetensors', 'a')").stdout == "[0.0, 0.0]\n"
    assert "its members are a, b" in gk("eval", "load('x.safetensors', 'c')", status=1).stderr


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("save('x.npz', (a=(b=1), 'a.b'=2))", "two arrays are named 'a.b'"),
        ("save('x.safetensors', (kind=('a', 'b')))", "only a table holds"),
        ("save('x.csv', (kind=(codes=[0, -1], names=('a',))))", "the code -1"),
        ("save('x.npz', (unit='kg'))", "'unit' is a string"),
    ],
)
def test_what_cannot_be_saved_leaves_no_file(call, cause):
    assert cause in gk("eval", call, status=1).stderr
    assert os.listdir() == []


@pytest.mark.skipif("GK_TEST_SANITIZED" in os.environ, reason="a sanitizer holds freed memory")
@pytest.mark.skipif(not os.path.exists("/usr/bin/time"), reason="there is no time(1)")
def test_weights_are_never_held_twice():
    weights = np.ones(64_000_000, "u1")
    safetensors.numpy.save_file({"w": weights}, "x.safetensors")
    assert peak_bytes("p = load('x.safetensors')") - peak_bytes("p = 1") < 1.2 * weights.size
