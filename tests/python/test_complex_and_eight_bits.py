"""Complex numbers, Fourier transforms and 8-bit floats, beside NumPy, PyTorch and JAX."""

import os

import gk
import numpy as np
import pytest
from conftest import gk as program
from conftest import script

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
DEVICE = os.environ["GK_DEVICE"]
module = gk.compile("""
kernel times(a, b) { return a * b }
kernel same(x) { return x }
kernel filtered(x, gain) { return ifft(fft(x) * exp(gain)) }
""")
random = np.random.default_rng(1)


def complexes(*shape):
    return random.normal(size=shape) + 1j * random.normal(size=shape)


def test_numpy_arrays_and_numbers():
    z = complexes(3, 4).astype(np.complex64)
    for view in (z, z.T[::-1], z[1, 1]):
        result = module.times(view, 2j)
        assert result.dtype == np.complex64 and np.array_equal(result, view * 2j)
    assert module.times(z, np.complex128(2)).dtype == np.complex128
    assert module.times(1 + 2j, np.array([1j, 2])).tolist() == [-2 + 1j, 2 + 4j]
    with pytest.raises(gk.Error, match="only real numbers"):
        module.times(1, [1j, 2])
    assert complex(module.times(1j, 1j)) == -1
    right = 1j * z[:, 0]
    module.times(z[:, 0], 1j, out=z[:, 1])
    assert np.array_equal(z[:, 1], right)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "fft2", "irfft2"])
def test_transforms_agree_with_numpy(name):
    for shape in ((1, 2), (5, 12), (3, 101)):
        x = random.normal(size=shape) if name == "rfft" else complexes(*shape)
        right = getattr(np.fft, name)(x)
        np.testing.assert_allclose(gk.eval(f"{name}(x)", x=x), right, atol=1e-12)


def test_files_of_numpy():
    z = complexes(2, 3)
    np.save("in.npy", np.asfortranarray(z).astype(">c16"))
    program(script('save("out.npy", c64(load("in.npy")))'))
    assert np.array_equal(np.load("out.npy"), z.astype(np.complex64))
    assert "complex" in program(script('load("in.npy", dtype=f64)'), status=1).stderr


def test_torch_shares_memory():
    torch = pytest.importorskip("torch")
    for dtype in (torch.complex64, torch.complex128, torch.float8_e4m3fn, torch.float8_e5m2):
        x = torch.arange(8.0, device=DEVICE).to(dtype)
        assert module.same(x).dtype == dtype
        module.same(x[:4], out=x[4:])
        assert x.tolist() == [0, 1, 2, 3] * 2
    with pytest.raises(gk.Error, match="resolve_conj"):
        module.same(torch.ones(2, dtype=torch.complex64, device=DEVICE).conj())


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_every_bf16_rounds_as_in_torch(name):
    torch = pytest.importorskip("torch")
    dtype = getattr(torch, name)
    x = torch.arange(-(2**15), 2**15, device=DEVICE).short().view(torch.bfloat16).float()
    largest = torch.finfo(dtype).max
    right = x.clamp(-largest, largest).to(dtype).float()
    found = gk.eval("cast(x, to)", x=x, to=dtype).float()
    torch.testing.assert_close(found, right, rtol=0, atol=0, equal_nan=True)


def test_torch_operator_has_torchs_gradients():
    torch = pytest.importorskip("torch")
    x = torch.tensor(random.normal(size=5), device=DEVICE, requires_grad=True)
    gain = torch.tensor(complexes(5), device=DEVICE, requires_grad=True)
    upstream = torch.tensor(complexes(5), device=DEVICE)
    found = torch.autograd.grad(gk.torch.op(module.filtered)(x, gain), (x, gain), upstream)
    right = torch.autograd.grad(torch.fft.ifft(torch.fft.fft(x) * gain.exp()), (x, gain), upstream)
    torch.testing.assert_close(found, right)


def test_jax_arrays_and_gradients():
    jax = pytest.importorskip("jax")
    jnp = jax.numpy
    with jax.default_device(jax.devices(DEVICE)[0]):
        for dtype in (jnp.complex64, jnp.float8_e4m3fn, jnp.float8_e5m2):
            x = jnp.arange(4).astype(dtype)
            for same in (module.same, jax.jit(gk.jax.op(module.same))):
                assert same(x).dtype == dtype and same(x).tolist() == [0, 1, 2, 3]
        x = jnp.array(random.normal(size=5))
        gain, upstream = jnp.array(complexes(2, 5))
        found = jax.vjp(gk.jax.op(module.filtered), x, gain)[1](upstream)
        right = jax.vjp(lambda x, g: jnp.fft.ifft(jnp.fft.fft(x) * jnp.exp(g)), x, gain)[1](
            upstream
        )
        np.testing.assert_allclose(found, right, atol=1e-5)
