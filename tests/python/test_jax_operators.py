"""gk.jax, on the device GK_DEVICE."""

import os

import gk
import numpy as np
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
jnp = jax.numpy
DEVICE = os.environ["GK_DEVICE"]
on_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="it needs a GPU")

module = gk.compile("""
kernel moments(x, *, axis = -1) { return mean(x, axis=axis), sum(x * x * x, axis=axis) }
kernel mixed(scale, x, ids, n, mode) {
    picked = scale * x[ids]
    return pad(picked * picked, n, mode=mode), argmax(picked)
}
kernel centred(x) { return x - mean(x, axis=0) }
kernel heat(x, steps) {
    for _ in range(steps) { x = pad(x[:-2] + x[2:], 1) }
    return x
}
kernel shifted(x, y) { return x[::-1] + y }
kernel positive(x) { return x[x > 0] }
kernel total(x) { return sum(x) }
fn wave(x, phase) { return sin(x + phase) }
""")
norm, moments, mixed, centred, heat, positive, total, wave = (
    gk.jax.op(module[name])
    for name in "rms_norm moments mixed centred heat positive total wave".split()
)


@pytest.fixture(autouse=True)
def on_the_device():
    with jax.default_device(jax.devices(DEVICE)[0]):
        yield


def arrays(*shapes):
    rng = np.random.default_rng(1)
    return [jnp.asarray(rng.standard_normal(shape, "f4")) for shape in shapes]


def close(found, expected):
    def check(a, b):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)

    jax.tree.map(check, found, expected)


def plain_norm(x, w):
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * w


def loss_of(function):
    return lambda *args: sum(jnp.sin(each).sum() for each in jax.tree.leaves(function(*args)))


@pytest.mark.parametrize(
    ("op", "plain", "shapes"),
    [
        (norm, plain_norm, [(3, 5), (5,)]),
        (moments, lambda x: (x.mean(-1), (x**3).sum(-1)), [(3, 5)]),
        (centred, lambda x: x - x.mean(0), [(3, 5)]),
        (wave, lambda x, phase: jnp.sin(x + phase), [(5,), (3, 1)]),
    ],
    ids=["norm", "two_results", "first_axis", "fn"],
)
def test_it_agrees_with_jax_numpy(op, plain, shapes):
    args = arrays(*shapes)
    (many,) = arrays((2, *shapes[0], 4))
    others = [None] * (len(args) - 1)

    def transformed(function):
        gradient = jax.grad(loss_of(function), tuple(range(len(args))))
        mapped = jax.vmap(jax.vmap(function, [-1, *others]), [0, *others])
        return (
            function(*args),
            gradient(*args),
            jax.grad(loss_of(gradient))(*args),
            mapped(many, *args[1:]),
            jax.grad(loss_of(mapped), len(args) - 1)(many, *args[1:]),
            jax.vmap(gradient, [-1, *others])(many[0], *args[1:]),
        )

    expected = jax.jit(lambda: transformed(plain))()
    close(jax.jit(lambda: transformed(op))(), expected)
    close((op(*args), jax.grad(loss_of(op))(*args)), (expected[0], expected[1][0]))


def test_xla_makes_the_call_itself():
    text = jax.jit(jax.grad(loss_of(norm))).lower(*arrays((3, 5), (5,))).as_text()
    assert text.count("custom_call @gk_call") == 2 and "callback" not in text


def test_integers_and_constants():
    (x,) = arrays(6)
    ids = jnp.array([4, 1, 4])
    for scale, n in ((2.5, 1), (-3.0, 2)):

        def plain(x, scale=scale, n=n):
            return jnp.pad((scale * x[ids]) ** 2, n, "edge"), (scale * x[ids]).argmax()

        def own(x, scale=scale, n=n):
            return mixed(scale, x, np.array([4, 1, 4]), n, mode="edge")

        close(jax.jit(own)(x), plain(x))
        close(jax.grad(lambda x: own(x)[0].sum())(x), jax.grad(lambda x: plain(x)[0].sum())(x))
    close(heat(jnp.ones(4), 40), jnp.array([0.0, 2, 2, 0]))
    close(jax.lax.fori_loop(0, 3, lambda _, x: wave(x, 1), x), wave(wave(wave(x, 1), 1), 1))
    assert jax.jit(wave)(x.astype("bfloat16"), 0.5).dtype == "bfloat16"
    assert jax.vmap(centred)(jnp.ones((0, 3))).shape == (0, 3)


def test_a_donated_argument_is_written_over():
    shifted = gk.jax.op(module.shifted, donate="x")
    x, y = arrays(100_000, 100_000)
    expected = x[::-1] + y
    close(shifted(x, y), expected)
    close(jax.vmap(shifted, (None, 0))(x, y[None]), expected[None])
    x = x + 0
    step = jax.jit(shifted, donate_argnums=0)
    assert step.lower(x, y).compile().memory_analysis().temp_size_in_bytes == 0
    address = x.unsafe_buffer_pointer()
    result = step(x, y)
    assert x.is_deleted() and result.unsafe_buffer_pointer() == address
    close(result, expected)


def test_symbolic_shapes():
    (rows,) = jax.export.symbolic_shape("rows")
    x = jax.ShapeDtypeStruct((rows, 5), "float32")
    assert module.moments.result_types(x)[0] == (gk.DType.f32, (rows,))
    unchecked = [jax.export.DisabledSafetyCheck.custom_call("gk_call")]
    exported = jax.export.export(jax.jit(centred), disabled_checks=unchecked)(x)
    (x,) = arrays((7, 5))
    close(exported.call(x), x - x.mean(0))


def fails(why, call):
    """On a GPU, what the kernel finds is a late error."""
    with pytest.raises(Exception, match=why):
        jax.block_until_ready(call())
        gk.synchronize()


def test_mistakes():
    (x,) = arrays(5)
    large = jnp.full(4, 2**30)
    assert total(large[:1]) == 2**30
    fails("jax_enable_x64", lambda: total(large))
    with jax.enable_x64(True):
        assert total(large) == 2**32
    fails("index 9 is out of range", lambda: mixed(1, x, jnp.array([9]), 1, "edge"))
    fails("forward-mode", lambda: jax.jvp(centred, (x,), (x,)))
    for call, why in (
        (lambda: positive(x), "shapes of the results"),
        (lambda: jax.jit(norm)(x, x[1:]), "broadcast"),
        (lambda: norm(x, {}), "'weight'"),
        (lambda: gk.jax.op(module.wave, donate="y"), "no parameter 'y'"),
    ):
        with pytest.raises(gk.Error, match=why):
            call()


@on_gpu
def test_it_keeps_its_place_on_xlas_stream():
    big = jnp.ones((4000, 4000))
    chain = jax.jit(lambda a: total(centred(a @ a + jnp.eye(4000)) ** 2) + 1)
    for _ in range(3):
        np.testing.assert_allclose(chain(big), 4000, rtol=1e-3)
