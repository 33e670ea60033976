"""PyTorch, CuPy and JAX, where they are installed, on the device GK_DEVICE."""

import os
import subprocess
import sys
import weakref

import gk
import numpy as np
import pytest
from conftest import ROOT

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
DEVICE = os.environ["GK_DEVICE"]
on_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="it needs a GPU")
module = gk.compile("""
kernel saxpy(a, x, y) { return a * x + y }
kernel repeat(x, n) { return broadcast_to(x, [n, len(x)]) }
kernel positive(x) { return x[x > 0] }
kernel lookup(table, ids) { return table[ids] }
fn spin(x, passes) { for _ in range(passes) { x = abs(x) }; return x }
""")
LONG = 30_000_000  # passes of `spin` that outlast the host's next steps


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_torch_tensors(torch):
    for dtype in (torch.float32, torch.bfloat16, torch.float16, torch.int16):
        x = torch.arange(12, device=DEVICE).reshape(3, 4).to(dtype)
        for view in (x, x.T, x[1:, ::2], x[0].expand(2, 4), x[1, 1], x[:0]):
            torch.testing.assert_close(module.saxpy(2, view, view), 3 * view, rtol=0, atol=0)
    assert torch.equal(module.positive(x - 9), x[0, 1:3])
    assert torch.equal(gk.eval("not m", m=x > 3), x <= 3)
    assert gk.eval("cast(x, to)", x=x, to=torch.float64).dtype == torch.float64


def test_nothing_of_one_call_carries_over_to_the_next(torch):
    x = torch.arange(6, device=DEVICE)
    for _ in range(2):
        for view, n in ((x, 2), (x, 2), (x, 3), (x[:4], 3), (x[:4].half(), 3), (x.cpu(), 3)):
            torch.testing.assert_close(module.repeat(view, n), view.expand(n, -1), rtol=0, atol=0)
        for a in (2, 2, 2.0, 2.5):
            assert module.saxpy(a, x, 1).tolist() == (a * x + 1).tolist()
    for wrong, why in ((x.float().requires_grad_(), "requires a gradient"), (x * 1j, "type")):
        module.saxpy(2, x, 1)
        with pytest.raises(gk.Error, match=f"'x'.*{why}"):
            module.saxpy(2, wrong, 1)
    assert isinstance(module.saxpy(2, np.ones(3), 1), np.ndarray)
    assert isinstance(module.saxpy(2, 3, 1), gk.Array)


def test_torch_shares_memory(torch):
    x = torch.ones(1000, device=DEVICE)
    address = x.data_ptr()
    module.saxpy(2, x[::2], 1, out=x[1::2])
    assert x.data_ptr() == address and x.sum() == 2000
    own = gk.eval("ones(n)", n=4)
    torch.from_dlpack(own).add_(1)
    assert torch.from_dlpack(own).sum() == 8 and own.tolist() == [2] * 4


def test_a_gradient_is_never_dropped_silently(torch):
    x = torch.ones(3, device=DEVICE, requires_grad=True)
    with pytest.raises(gk.Error, match="'x'.*requires a gradient"):
        module.saxpy(2, x, 1)
    with torch.no_grad():
        assert module.saxpy(2, x, 1).sum() == 9
    assert b"True" in subprocess.check_output(
        [sys.executable, ROOT / "examples/python/autograd.py"]
    )


@on_gpu
def test_torch_on_a_side_stream(torch):
    module.saxpy(2, *[torch.zeros(1 << 20, device=DEVICE)] * 2)
    with torch.cuda.stream(torch.cuda.Stream()):
        for k in range(1, 4):
            x = torch.zeros(1 << 20, device=DEVICE)
            torch.cuda._sleep(50_000_000)
            x += k
            assert (module.saxpy(2, x, x) + 1).min() == 3 * k + 1
            torch.cuda._sleep(50_000_000)
            x += 1
            assert module.positive(x).min() == k + 1


@on_gpu
def test_an_input_lives_until_the_work_is_done(torch):
    x = torch.ones(1 << 20, device=DEVICE)
    one = torch.ones(1, device=DEVICE)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        module.saxpy(2, x, module.spin(one, 1))
        y = module.saxpy(2, x, module.spin(one, LONG))
    address = x.data_ptr()
    del x
    assert torch.zeros(1 << 20, device=DEVICE).data_ptr() != address
    gk.synchronize()
    assert y.min() == 3


@on_gpu
def test_a_long_chain_of_calls_holds_little_memory(torch):
    x = torch.zeros(1 << 27, device=DEVICE)
    torch.cuda.reset_peak_memory_stats()
    for _ in range(100):
        x = module.saxpy(1, x, 1)
    assert x[-1] == 100 and torch.cuda.max_memory_allocated() < 5 << 30
    gk.synchronize()


@on_gpu
def test_errors_on_the_gpu(torch):
    x = torch.ones(3, device=DEVICE)
    for first, second in ((x, np.ones(3, "f4")), (x.cpu(), x)):
        with pytest.raises(gk.Error, match="'y': it is on c.*, and the call runs on c"):
            module.saxpy(1, first, second)
    with torch.cuda.stream(torch.cuda.Stream()):
        module.lookup(x, torch.tensor([5], device=DEVICE))
    with pytest.raises(gk.Error, match="index 5 is out of range"):
        gk.synchronize()


@on_gpu
def test_cupy_arrays(torch):
    cupy = pytest.importorskip("cupy")
    for stream in (cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True)):
        with stream:
            x = cupy.arange(12, dtype="f4").reshape(3, 4)
            late = x * module.spin(cupy.ones(1, "f4"), LONG)
            result = module.saxpy(2, late[::-1].T, x.T)
            assert isinstance(result, cupy.ndarray) and (result == (2 * x[::-1] + x).T).all()
            assert module.positive(x - 9).tolist() == [1, 2]
            shared = torch.from_dlpack(x)
            module.saxpy(1, torch.ones(4, device=DEVICE) * 2, x, out=x)
            assert shared.data_ptr() == x.data.ptr and x[0, 0] == 2
    watched = weakref.ref(late)
    del late
    gk.synchronize()
    assert watched() is None


def test_jax_arrays():
    jax = pytest.importorskip("jax")
    with jax.default_device(jax.devices(DEVICE)[0]):
        for dtype in ("float32", "bfloat16", "int32"):
            x = jax.numpy.arange(12, dtype=dtype)
            result = module.saxpy(2, x, x)
            assert (
                isinstance(result, jax.Array) and result.dtype == dtype and (result == 3 * x).all()
            )
        big = jax.numpy.ones((2000, 2000))
        assert (module.saxpy(1, big @ big, module.spin(big[0, :1], LONG)) == 2001).all()
    own = gk.eval("ones(n)", n=1 << 20)
    assert jax.dlpack.from_dlpack(own).unsafe_buffer_pointer() == own._native.address
    with pytest.raises(gk.Error, match="'x'.*traced"):
        jax.jit(lambda x: module.saxpy(2, x, 1))(x)
    with pytest.raises(gk.Error, match="cannot be written"):
        module.saxpy(2, x, x, out=x)
