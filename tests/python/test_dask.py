"""Kernels over chunks, on a cluster of two processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import gk
import numpy as np
import pytest
from conftest import ROOT
from numpy.testing import assert_allclose, assert_array_equal

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
chunked = pytest.importorskip("gk.dask")

module = gk.compile("""
fn scaled(a, x, y, *, shift = 0) { return a * x + y + shift }
fn polar(x, y) { return hypot(x, y), x > y }
kernel squares(x, axis) { return sum(x * x, axis=axis) }
kernel total(x, axis) { return sum(x, axis=axis) }
kernel greatest(x) { return max(x) }
kernel valid(x) { return x[:-2, 1:-1] - x[1:-1, 2:] }
kernel summary(x) {
    z = (x - mean(x, axis=0)) / std(x, axis=0)
    return z[1:] - z[:-1], argmax(x), bincount(sum(x > 0, axis=1), 42)
}
kernel same(x, *, by) { return roll(x, by, axis=0) }
""")
x = np.random.default_rng(1).standard_normal((61, 41), "f4")
parts = da.from_array(x, chunks=(20, 10))


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 2,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_elementwise(client):
    result = chunked.elementwise(module.scaled, 2, parts, x[0], shift=1)
    assert result.dtype == "f4"
    assert_allclose(result.compute(), 2 * x + x[0] + 1, atol=1e-6)
    length, is_above = chunked.elementwise(module.polar, parts, da.from_array(x[::-1], chunks=7))
    assert_allclose(length.compute(), np.hypot(x, x[::-1]), rtol=1e-6)
    assert_array_equal(is_above.compute(), x > x[::-1], strict=True)


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_reduction(client, axis):
    result = chunked.reduction(module.squares, module.total, parts, axis=axis)
    assert_allclose(result.compute(), (x * x).sum(axis), rtol=1e-5, strict=True)
    assert chunked.reduction(module.greatest, module.greatest, parts).compute() == x.max()


def test_stencil(client):
    result = chunked.stencil(module.valid, parts, depth=1, boundary="periodic")
    assert_array_equal(result.compute(), np.roll(x, 1, 0) - np.roll(x, -1, 1))
    result = chunked.stencil(module.same, parts, depth=(3, 0), boundary="periodic", by=3)
    assert_array_equal(result.compute(), np.roll(x, 3, 0))
    with pytest.raises(ValueError, match="must keep its array's shape"):
        chunked.stencil(module.valid, parts, depth=2)


def test_apply(client):
    scores, best, counts = client.gather(client.compute(chunked.apply(module.summary, parts)))
    assert_allclose(scores, np.diff((x - x.mean(0)) / x.std(0), axis=0), atol=1e-5)
    assert best == x.argmax()
    assert_array_equal(counts, np.bincount((x > 0).sum(1), minlength=42))


def test_each_worker_compiles_once(client):
    def loads():
        counters = gk.stats().get("cpu", {})
        return counters.get("compiles", 0) + counters.get("disk_hits", 0)

    before = client.run(loads)
    kernel = gk.compile("fn f(x) { return sin(x) + 7 }").f
    chunked.elementwise(kernel, da.arange(64_000, chunks=1000, dtype="f8")).compute()
    assert max(count - before[worker] for worker, count in client.run(loads).items()) == 1


def test_a_worker_is_killed_in_mid_run(client):
    mark = Path("killed").resolve()

    def kill_once(chunk, block_id):
        if block_id == (2, 1) and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    doomed = chunked.elementwise(module.scaled, 2, parts, 0).map_blocks(kill_once, dtype="f4")
    result = chunked.reduction(module.squares, module.total, doomed).compute()
    assert mark.exists()
    assert_allclose(result, 4 * (x * x).sum(), rtol=1e-5)


def test_data_larger_than_a_workers_memory():
    example = ROOT / "examples/python/larger_than_memory.py"
    assert b"0.0 and variance 20.0" in subprocess.check_output([sys.executable, example, "100000"])


def test_chunks_on_a_gpu(client):
    if os.environ["GK_DEVICE"] == "cpu":
        pytest.skip("it needs a GPU")
    cupy = pytest.importorskip("cupy")
    doubled = chunked.elementwise(module.scaled, 2, parts.map_blocks(cupy.asarray), 0)
    edges = chunked.stencil(module.valid, doubled, depth=1, boundary="periodic")
    result = chunked.reduction(module.squares, module.total, edges, axis=0).compute()
    assert_allclose(
        result.get(), 4 * ((np.roll(x, 1, 0) - np.roll(x, -1, 1)) ** 2).sum(0), rtol=1e-5
    )
