"""gk.dask.apply gives what the kernel gives for the whole arrays, or refuses."""

import os

import gk
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

da = pytest.importorskip("dask.array")
rng = np.random.default_rng(1)
ARRAYS = {
    "x": rng.standard_normal(41),
    "y": rng.standard_normal(40),
    "a": rng.standard_normal((41, 14)),
    "w": rng.standard_normal(14),
    "keys": rng.integers(0, 5, 41),
}
FNS = """
fn both(a1, b1, a2, b2) { return max(a1, a2), b1 + b2 }
fn root(a) {
    x = a
    while abs(x * x - a) > 1e-9 { x = (x + a / x) / 2 }
    return x
}
"""


def kernel_of(body):
    """With the names of the arrays that it reads as its parameters."""
    names = [name for name in gk.formula(FNS + body, ARRAYS).parameters]
    *steps, last = body.split(";")
    source = f"{FNS}kernel k({', '.join(names)}) {{ {';'.join(steps)}\nreturn {last} }}"
    return gk.compile(source).k, [ARRAYS[name] for name in names]


def chunked(array, seed):
    """Unevenly, with chunks of one element and of none."""
    choice = np.random.default_rng(seed).choice
    chunks = []
    for size in array.shape:
        ends = np.cumsum(choice([0, 1, 17, 19] if size > 20 else [1, 6], 40))
        chunks.append(np.diff([0, *ends[ends < size], size]).tolist())
    if os.environ["GK_DEVICE"] != "cpu":
        array = pytest.importorskip("cupy").asarray(array)
    return da.from_array(array, tuple(map(tuple, chunks)), asarray=False)


def computed(results):
    results = results if isinstance(results, tuple) else (results,)
    found = da.compute(*results, scheduler="sync")
    for lazy, array in zip(results, found, strict=True):
        assert (lazy.shape, lazy.dtype) == (array.shape, array.dtype)
    return [array.get() if hasattr(array, "get") else array for array in found]


@pytest.mark.parametrize(
    "body",
    [
        "(root(abs(x) + 1) * keys[:], a * x[:, None] + w, outer(x, y), transpose(a))",
        "(diff(x) * y, pad(x, 2), pad(x[4:], 4, mode='reflect'), sum(windows(x, 5), axis=1))",
        "(roll(x, 2) - roll(x, -1), roll(x, -3)[1:] * y, diff(roll(x, 1)) + y)",
        "n = len(x); x[clip(arange(n) + 2, 0, n - 1)] - x[(arange(n) - 1) % n]",
        "b = a; b[1:-1, 1:-1] = a[2:, 1:-1] + a[1:-1, :-2]; b[0] = b[1]; b",
        "(x - x[0] + x[-1], corr(x[1:], y), concat([x[-2:], x, [mean(x)]]), (2 * a)[3])",
        "(x * arange(len(x)) / len(x), uniform(shape(x), seed=1) * x, len(y))",
        "(sum(a), mean(a, axis=0), var(a, axis=1), std(1e9 + x), prod(x), any(x > 9), min(keys))",
        "(argmax(a), argmin(a, axis=0), argmax(keys), argmax(where(keys == 2, nan, x)))",
        "((a - mean(a, axis=0)) / std(a, axis=0), softmax(x), logsumexp(a, axis=0))",
        "(transpose(a) @ a[:, :3], a @ w, sum(abs(diff(x))), argmax(diff(a[:, 0])), x[1:] @ y)",
        "(bincount(keys, 5), histogram(x, 4, -1, 1), scatter_max(full(5, -9.0, f64), keys, x))",
        "(scatter_add(f64(arange(5)), keys[1:], diff(x)), reduce(both, (x, keys), (-inf, 0)))",
        "(f64([1, 2, 3, 5, 8])[keys], grad(mean((a @ w - x) ** 2), w))",
        "v = x; for _ in range(len(x) * 0 + 3) { v = pad(v[:-2] + v[2:], 1) }; (v, v * keys)",
    ],
)
def test_chunks_give_what_the_whole_does(body):
    kernel, arrays = kernel_of(body)
    expected = kernel(*arrays)
    for seed in range(int(os.environ.get("GK_TEST_CHUNKINGS", 1))):
        lazy = gk.dask.apply(kernel, *(chunked(x, seed + i) for i, x in enumerate(arrays)))
        for found, wanted in zip(
            computed(lazy), expected if isinstance(expected, tuple) else [expected], strict=True
        ):
            assert found.dtype == wanted.dtype
            assert_allclose(found, wanted, rtol=1e-7 if "1e9" in body else 1e-12, atol=1e-13)


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("cumsum(x)", "scans"),
        ("x[::-1]", "reverses"),
        ("x[keys]", "picks"),
        ("x[x > 0]", "cut into chunks"),
        ("reshape(a, -1)", "merges"),
        ("x[:, None] - x", "lines up"),
        ("v = x; while max(v) > 1 { v = v / 2 }; v", "reduces"),
        ("v = x; for _ in range(len(w)) { v = concat([v[-1:], v[1:]]) }; v", "cut into chunks"),
    ],
)
def test_what_cannot_be_split_is_refused(body, why):
    kernel, arrays = kernel_of(body)
    with pytest.raises(gk.Error, match=why) as caught:
        gk.dask.apply(kernel, *(da.from_array(x, 20) for x in arrays))
    assert isinstance(caught.value, ValueError)
    if "x > 0" not in body:
        assert_array_equal(gk.dask.apply(kernel, *map(da.from_array, arrays)), kernel(*arrays))


def test_a_chunk_reads_just_its_neighbours():
    kernel = gk.compile("kernel k(x) { return x[:-3] + x[3:] }").k
    read = []
    x = da.arange(1000, chunks=100).map_blocks(lambda c: read.append(c[0]) or c, meta=np.array([1]))
    assert gk.dask.apply(kernel, x)[250:260].compute(scheduler="sync")[0] == 503
    assert sorted(read) == [200, 300]


def test_other_arguments_and_records():
    kernel = gk.compile("""
    kernel k(p, x, *, axis, mode) {
        assert(x < 99, "too large")
        return (centred=p.gain * x - mean(x, axis=axis) + p.table[0], wide=pad(x, 1, mode=mode))
    }""").k
    a = ARRAYS["a"]
    p = {"gain": np.float32(2), "table": ARRAYS["w"]}
    found = gk.dask.apply(kernel, p, mode="edge", x=da.from_array(a, 9), axis=0)
    for name, wanted in kernel(p, a, axis=0, mode="edge").items():
        assert_allclose(found[name], wanted)
    with pytest.raises(gk.Error, match="too large"):
        gk.dask.apply(kernel, p, da.from_array(a * 99, 9), axis=0, mode="edge")["wide"].compute()
    lazy = da.from_array(a, 9)
    for x, why in ((a, "needs a Dask array"), (lazy[lazy > 0], "compute_chunk_sizes")):
        with pytest.raises(gk.Error, match=why):
            gk.dask.apply(kernel, p, x, axis=0, mode="edge")
    with pytest.raises(gk.Error, match="broadcast"):
        gk.dask.apply(kernel, p, lazy, axis=1, mode="edge")
