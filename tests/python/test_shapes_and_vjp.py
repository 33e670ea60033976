"""What a kernel tells before it has arrays, and its backward pass."""

import inspect
import pickle

import gk
import numpy as np
import pytest
from gk import ArrayType, DType
from numpy.testing import assert_allclose, assert_array_equal

module = gk.compile("""
kernel scaled(x, w, *, axis = -1) { return x * w, argmax(x, axis=axis), (sum(x * x, axis=axis),) }
kernel inner(x) { return x[1:-1] - x[:1] }
kernel padded(x, n) { return concat([x, pad(x, n)]), windows(x, n), reshape(x, [-1, 2]) }
kernel heat(x, steps) {
    for _ in range(steps) { x = pad(x[:-2] + x[2:], 1) }
    return x
}
kernel settle(x) { while max(x) > 1 { x = x / 2 }; return x }
kernel halve(x) { while len(x) > 3 { x = x[::2] }; return x }
kernel either(x) { if sum(x) > 0 { return x } else { return x[1:] } }
kernel positive(x) { return x[x > 0], x + 1 }
kernel exactly(x: f32[n, 3], y: f32[n]) { return x[:, 0] + y }
""")


def f32(*shape):
    return ArrayType(DType.f32, shape)


def shapes(kernel, *args, **named):
    return [result.shape for result in kernel.result_types(*args, **named)]


def test_result_types_need_no_arrays():
    assert module.scaled.result_types(ArrayType("bf16", (2**20, 2**20)), 2.0, axis=0) == [
        (DType.bf16, (2**20, 2**20)),
        (DType.i64, (2**20,)),
        (DType.bf16, (2**20,)),
    ]
    (first,) = module.inner.result_types(ArrayType(np.float64, (9,)))
    assert module.inner.result_types(first) == [(DType.f64, (5,))]
    with pytest.raises(gk.Error, match="do not broadcast"):
        module.scaled.result_types(f32(2, 3), f32(4))
    for wrong in (ArrayType("complex32", (2,)), f32(2.5), f32(-1), ArrayType("f32", None)):
        with pytest.raises(gk.Error):
            module.inner.result_types(wrong)


def test_shapes_are_followed_through_loops_and_branches():
    assert shapes(module.heat, f32(7), 10**9) == [(7,)]
    assert shapes(module.settle, f32(4, 5)) == [(4, 5)]
    assert shapes(module.halve, f32(1000)) == [module.halve(np.ones(1000)).shape]
    assert shapes(module.either, f32(4)) == [None]
    assert shapes(module.positive, f32(4)) == [None, (4,)]


def test_symbolic_shapes_agree_with_real_ones():
    sympy = pytest.importorskip("sympy")
    n, k = sympy.symbols("n k", integer=True, positive=True)
    assert shapes(module.scaled, f32(n, k), f32(k)) == [(n, k), (n,), (n,)]
    assert shapes(module.exactly, f32(n, 3), f32(n)) == [(n,)]
    assert shapes(module.heat, f32(n + 2), k) == [(n + 2,)]
    assert shapes(module.halve, f32(n)) == [None]
    for kernel, rest in ((module.inner, ()), (module.padded, (k,))):
        formulas = shapes(kernel, f32(2 * n + 2), *rest)
        for values in ({n: 1, k: 1}, {n: 4, k: 3}, {n: 30, k: 7}):
            results = kernel(np.ones(2 * values[n] + 2), *(values[k] for _ in rest))
            real = [each.shape for each in (results if rest else [results])]
            assert [tuple(sympy.S(s).subs(values) for s in each) for each in formulas] == real
    with pytest.raises(gk.Error, match="3"):
        module.exactly.result_types(f32(n, 4), f32(n))


def test_vjp():
    rng = np.random.default_rng(1)
    x, w, g, h = rng.random((3, 4)), rng.random(4), rng.random((3, 4)), rng.random(4)
    by_x, by_w = module.scaled.vjp()(x, w, (g, None, h), axis=0)
    assert_allclose(by_x, g * w + 2 * x * h)
    assert_allclose(by_w, (g * x).sum(0))
    backward = pickle.loads(pickle.dumps(module.scaled.vjp("w", "x")))
    by_w, by_x = backward(x, (g, None, (None,)), w=w)
    assert_allclose(by_w, (g * x).sum(0))
    assert_allclose(by_x, g * w)
    assert_allclose(
        module.scaled.vjp()(x, np.arange(4), (1, None, None)), np.tile(range(4), (3, 1))
    )
    assert_allclose(module.sigmoid.vjp()(0 * x, g), g / 4)
    assert "launch" in module.inner.vjp().plan(w, w[2:])


def test_vjp_is_not_misled_by_the_names_of_a_module(tmp_path):
    (tmp_path / "gain.gk").write_text("GAIN = 3\nfn sum(x) { return GAIN * x }")
    (tmp_path / 'a "b".gk').write_text(
        'import "gain.gk"\nfn grad(x) { return x }\nkernel r(r, a0) { return grad(sum(r)) * a0 }'
    )
    kernel = gk.compile_file('./a "b".gk').r
    assert_array_equal(kernel.vjp("r")(np.ones(2), np.array([1.0, 2]), a0=2), [6, 12])


def test_vjp_says_what_is_wrong():
    x = np.ones((2, 2))
    for call, why in (
        (lambda: module.scaled.vjp("y"), "no parameter 'y'"),
        (lambda: module.scaled.vjp()(x, 1, x), "3 results, and is given 1"),
        (lambda: module.scaled.vjp()(x, 1, (x, x[0], None)), "not of floats"),
        (lambda: module.scaled.vjp()(x, 1, (None, None, x)), "rank|axes|broadcast"),
        (lambda: module.scaled.vjp()(x, 1, (np.ones(3), None, None)), "broadcast"),
        (lambda: module.scaled.vjp("axis")(x, 1, (x, None, None)), "needs that argument"),
        (lambda: module.sigmoid.vjp()(np.arange(2), 1.0), "no array of floats"),
    ):
        with pytest.raises(gk.Error, match=why):
            call()


def test_inspect_shows_the_parameters():
    kernels = gk.compile("""
    kernel usual(x: f32[n, _], scale = 2.5, mode = "a, b", *, keep = true, to = f32, axes) {
        return x
    }
    fn reserved(a, lambda, b) { return a }
    """)
    assert str(inspect.signature(kernels.usual)) == (
        "(x: f32[n, _], scale=2.5, mode='a, b', *, keep=True, to=f32, axes)"
    )
    assert str(inspect.signature(kernels.reserved)) == "(a, lambda, /, b)"
    assert str(inspect.signature(gk.formula("a * b"))) == "(a, b)"


def test_arrays_and_formulas_pickle():
    for source in ("bf16(arange(6))[:, None] / 3", "u64(2) ** 63", "zeros([0, 2]) > 0"):
        array = gk.eval(source)
        again = pickle.loads(pickle.dumps(array))
        assert (again.dtype, again.shape, again.device) == (array.dtype, array.shape, array.device)
        assert again.tolist() == array.tolist()
    assert pickle.loads(pickle.dumps(gk.formula("a - b")))(5, 3) == 2
