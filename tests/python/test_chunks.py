"""gk.dask gives what the kernel gives on the whole array, or else refuses it."""

import gk
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

da = pytest.importorskip("dask.array")
chunked = pytest.importorskip("gk.dask")

x = np.random.default_rng(2).standard_normal((61, 6))
rows = da.from_array(x, chunks=((20, 30, 11), 6))
line = rows[:, 0]


def kernel_of(text, parameters="x"):
    *statements, last = text.split(";")
    return gk.compile(f"kernel f({parameters}) {{ {';'.join([*statements, 'return ' + last])} }}").f


def assert_same(found, wanted):
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert_allclose(found.compute(scheduler="sync"), wanted, rtol=1e-12, atol=1e-12, strict=True)


@pytest.mark.parametrize(
    "text",
    [
        "x - mean(x, axis=1, keepdims=true)",
        "sum(softmax(x) * cumsum(x, axis=1), axis=1)",
        "transpose(x[:, [3, 0]] * arange(2) / shape(x)[1])",
        "reshape(flip(x, axis=1), [len(x), 2, -1]) + uniform(3, seed=1)",
        "y = zeros_like(x); y[:, 1:] = diff(x); concat([y, x], axis=1)",
        "grad(sum(sin(x) * x), x)",
        "f64([1, 5, 9])[i32(x > 0)]",
        "assert(all(x < 100)); x @ f64(ones([6, 2]))",
        "for _ in range(100_000) { if len(x) == 0 { break }; x = abs(x) }; x",
    ],
)
def test_work_within_rows_passes(text):
    kernel = kernel_of(text)
    assert_same(chunked.elementwise(kernel, rows), kernel(x))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("x - mean(x)", "reduces"),
        ("softmax(x, axis=0)", "reduces"),
        ("x * argmax(x, axis=0)", "reduces"),
        ("x @ transpose(x)", "lines up"),
        ("cumsum(x, axis=0)", "scans"),
        ("x + arange(len(x))[:, None]", "positions"),
        ("x + normal(shape(x), seed=1)", "positions"),
        ("x / len(x)", "length"),
        ("x / size(x)", "length"),
        ("if len(x) > 40 { x = 2 * x }; x", "length"),
        ("for _ in range(len(x)) { x = 2 * x }; x", "length"),
        ("while max(x) > 1 { x = x / 2 }; x", "reduces"),
        ("assert(sum(x) < 3); x", "reduces"),
        ("x[::-1]", "reverses"),
        ("x[::2]", "steps"),
        ("x - x[0]", "picks"),
        ("x[i32(x[:, 0] > 0)]", "picks"),
        ("x[x[:, 0] > 0]", "cut into chunks"),
        ("reshape(x, -1)", "merges"),
        ("concat([x, x])", "repeats"),
        ("x * f64(ones([61, 1]))", "lines up"),
        ("roll(x, 1, axis=0)", "neighbours"),
        ("x[1:]", "neighbours"),
        ("x[0] = 0; x", "neighbours"),
        ("x[-1] = 0; x", "neighbours"),
    ],
)
def test_work_across_chunks_is_refused(text, why):
    kernel = kernel_of(text)
    with pytest.raises(gk.Error, match=why):
        chunked.elementwise(kernel, rows)
    chunked.elementwise(kernel, rows.rechunk(-1))


def test_a_refusal_marks_the_operation():
    with pytest.raises(ValueError) as caught:
        chunked.elementwise(gk.compile("kernel f(x) {\n  return x - mean(x) }").f, rows)
    assert (caught.value.line, caught.value.column) == (2, 14)


def test_several_arrays_and_results():
    grid = rows.rechunk((25, 4))
    kernel = kernel_of("(a * b + c, 2 * b, c + 1)", "a, b, c")
    for found, wanted in zip(
        chunked.elementwise(kernel, grid, x[0], grid.max()), kernel(x, x[0], x.max()), strict=True
    ):
        assert_same(found, wanted)
    square = da.ones((6, 6), chunks=3)
    with pytest.raises(gk.Error, match="lines up"):
        chunked.elementwise(kernel_of("a * b[:, None]", "a, b"), square, square[0])
    with pytest.raises(gk.Error, match="lines up"):
        chunked.elementwise(kernel_of("a * b", "a, b"), square, b=x[0])
    with pytest.raises(gk.Error, match="'b'.*units"):
        chunked.elementwise(kernel_of("a * b", "a, b"), square, x[0].view(np.recarray))


def test_0d_chunks_are_typed():
    times = da.from_array(np.arange(1_700_000_001, 1_700_000_004), chunks=2)
    less = kernel_of("a - b", "a, b")
    assert_same(chunked.elementwise(less, times, times.mean()), np.array([-1.0, 0.0, 1.0]))
    assert_same(chunked.elementwise(less, times.max(), times.mean()), np.float64(1))


def test_chunks_of_unknown_length():
    some = line[line > 0]
    found = chunked.elementwise(kernel_of("x + ones_like(x)"), some)
    assert_array_equal(found.compute(scheduler="sync"), x[x[:, 0] > 0, 0] + 1)
    with pytest.raises(gk.Error, match="length"):
        chunked.elementwise(kernel_of("x / len(x)"), some)


@pytest.mark.parametrize(
    ("text", "depth"),
    [
        ("roll(x, 2) - roll(x, -3)", 3),
        ("convolve(x, f64([1, 2, 3, 4, 5]), mode='same')", 2),
        ("x[clip(arange(len(x)) + 2, 0, len(x) - 1)] - x[(arange(len(x)) - 1) % len(x)]", 2),
        ("concat([x[:1], x[:-1]]) + pad(x[2:], (0, 2), mode='edge')", 2),
        ("y = zeros_like(x); y[1:-1] = x[2:] - x[:-2]; y[0] = x[-1]; y", 1),
        ("for _ in range(4) { x[1:-1] = x[2:] + x[:-2] }; x", 4),
    ],
)
def test_a_stencil_needs_just_its_depth(text, depth):
    kernel = kernel_of(text)
    wanted = kernel(np.pad(x[:, 0], depth, "wrap"))[depth:-depth]
    assert_same(chunked.stencil(kernel, line, depth=depth, boundary="periodic"), wanted)
    with pytest.raises(gk.Error, match=f"reaches {depth} along axis 0"):
        chunked.stencil(kernel, line, depth=depth - 1, boundary="periodic")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("x[1:-1] - mean(x)", "reduces"),
        ("ema(x, 0.5)", "cut into chunks"),
        ("x[1:-1] * len(x)", "length"),
        ("flip(x)", "reverses"),
        ("roll(x, 2)[1:-1]", "reaches 2"),
        ("x[:20]", "must keep"),
        ("for _ in range(1_000_000) { x = roll(x, 1) }; x", "each pass"),
    ],
)
def test_what_is_no_stencil_is_refused(text, why):
    with pytest.raises(ValueError, match=why):
        chunked.stencil(kernel_of(text), line, depth=1)


def test_a_stencil_needs_a_boundary_wherever_it_has_a_depth():
    kernel = kernel_of("x[2:] - x[:-2] + mean(x[1:-1], axis=1, keepdims=true)")
    for boundary in ("none", None, {0: "none", 1: 0}, ("none", "reflect"), {1: 0}):
        with pytest.raises(ValueError, match="needs a boundary along axis 0"):
            chunked.stencil(kernel, rows, depth=(1, 0), boundary=boundary)
    found = chunked.stencil(kernel, rows, depth=(1, 0), boundary={0: 0, 1: "none"})
    assert_same(found, kernel(np.pad(x, [(1, 1), (0, 0)])))
    with pytest.raises(ValueError, match="reduces"):
        chunked.stencil(kernel, rows.rechunk((20, 3)), depth=(1, 0))


@pytest.mark.parametrize(
    ("per_chunk", "combine", "why"),
    [
        ("mean(x)", "mean(x)", "length"),
        ("sum(x)", "mean(x)", "length"),
        ("var(x)", "sum(x)", "cut into chunks"),
        ("argmax(x)", "max(x)", "cannot share"),
        ("sum(diff(x))", "sum(x)", "cannot share"),
        ("sum(x * arange(len(x)))", "sum(x)", "positions"),
        ("x[0]", "sum(x)", "picks"),
        ("sum(x)", "max(x)", "does not combine"),
        ("sum(x * x)", "sum(x * x)", "does not combine"),
        ("nanmean(x)", "nanmean(x)", "does not combine"),
    ],
)
def test_a_reduction_that_depends_on_the_chunks_is_refused(per_chunk, combine, why):
    with pytest.raises(gk.Error, match=why):
        chunked.reduction(kernel_of(per_chunk), kernel_of(combine), line)


def test_reductions_that_chunks_can_share():
    for text in ("norm(x)", "logsumexp(x)", "max(abs(x))"):
        kernel = kernel_of(text)
        assert_same(chunked.reduction(kernel, kernel, line), kernel(x[:, 0]))
    mean = kernel_of("mean(x, axis=axis)", "x, axis")
    assert_same(chunked.reduction(mean, mean, rows, axis=1), x.mean(1))
