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
    for wrong, why in (
        (x.float().requires_grad_(), "requires a gradient"),
        (x.float().to(torch.float8_e4m3fnuz), "type"),
    ):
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


def refuses(why, call, x):
    """Both at a kernel's first call, and after one that left it a shortcut."""
    kernel = gk.compile("kernel square(x) { return x * x }").square
    for _ in range(2):
        with pytest.raises(gk.Error, match=f"'x'.*{why}"):
            call(kernel)
        assert kernel(x).tolist() == (x * x).tolist()


def test_a_tangent_is_never_dropped(torch):
    forward = torch.autograd.forward_ad
    x = torch.arange(4.0, device=DEVICE)

    def on_dual(kernel):
        with forward.dual_level():
            assert kernel(x)[3] == 9
            kernel(forward.make_dual(x, x))

    refuses("tangent", on_dual, x)
    refuses("(tangent|storage)", lambda kernel: torch.func.jvp(kernel, (x,), (x,)), x)

    class Doubled(torch.autograd.Function):
        forward = staticmethod(lambda context, x: module.saxpy(2, x, 0))
        jvp = staticmethod(lambda context, tangent: module.saxpy(2, tangent, 0))

    with forward.dual_level():
        tangent = forward.unpack_dual(Doubled.apply(forward.make_dual(x, x + 1))).tangent
        with pytest.raises(gk.Error, match=r"out\[0\].*tangent"):
            module.saxpy(2, x, 0, out=forward.make_dual(x.clone(), x))
    assert tangent.tolist() == [2, 4, 6, 8]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("tracer", ["jit", "make_fx", "pre_dispatch"])
def test_a_trace_never_freezes_a_result(torch, tracer):
    from torch.fx.experimental.proxy_tensor import make_fx

    x = torch.arange(4.0, device=DEVICE)
    if tracer == "jit" and not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no jit.trace")

    def traced(function):
        if tracer == "jit":
            return torch.jit.trace(lambda a: function(a), x)
        return make_fx(lambda a: function(a), pre_dispatch=tracer == "pre_dispatch")(x)

    refuses("traced", traced, x)

    @torch.library.custom_op(f"gk_tests::tripled_{tracer}", mutates_args=())
    def tripled(a: torch.Tensor) -> torch.Tensor:
        return module.saxpy(2, a, a)

    assert traced(tripled)(x + 1).tolist() == [3, 6, 9, 12]


def test_modes_that_record_no_graph_are_no_obstacle(torch):
    from torch.utils.flop_counter import FlopCounterMode

    x = torch.arange(4.0, device=DEVICE)
    with torch.device(DEVICE), FlopCounterMode(display=False):
        assert module.saxpy(2, x, x).tolist() == [0, 3, 6, 9]


def test_a_tensor_without_its_elements_is_refused(torch):
    from torch._subclasses import FakeTensorMode

    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *args, **options):
            raise NotImplementedError

    x = torch.arange(8.0, device=DEVICE)
    for size in (0, 28):
        whole = x.clone()
        view = whole[2:]
        whole.untyped_storage().resize_(size)
        refuses("no storage", lambda kernel, view=view: kernel(view), x)
        with pytest.raises(gk.Error, match=r"out\[0\].*no storage"):
            module.saxpy(1, x[2:], 0, out=view)
    for transform in (torch.func.functionalize, torch.vmap):
        refuses(
            "no storage",
            lambda kernel, t=transform: t(lambda a: kernel(a[2:]))(x.reshape(1, 8).repeat(4, 1)),
            x,
        )
    for value, why in (
        (torch.ones(8, device="meta")[2:], "no storage"),
        (x.to_sparse(), "no storage"),
        (FakeTensorMode().from_tensor(x)[2:], "FakeTensor"),
        (
            torch.Tensor._make_wrapper_subclass(Wrapper, (6,), strides=(1,), storage_offset=2),
            "Wrapper",
        ),
        (x.as_subclass(type("Kilometres", (torch.Tensor,), {})), "units"),
    ):
        refuses(why, lambda kernel, value=value: kernel(value), x)
    assert module.saxpy(2, torch.nn.Parameter(x, requires_grad=False), 0)[1] == 2


def test_torch_compile_breaks_its_graph_at_a_call(torch):
    code = """
import os, warnings, gk, torch
module = gk.compile("kernel square(x) { return x * x }")
def work(a):
    y = torch.empty_like(a)
    module.square(a + 1, out=y)
    return module["square"](y + 1) + gk.eval("2 * a", a=a) + module.square(a)
compiled = torch.compile(work, backend="aot_eager")
warnings.filterwarnings("error", "Dynamo")
for n in (4, 4, 5):
    a = torch.arange(float(n), device=os.environ["GK_DEVICE"]) + n
    assert torch.equal(compiled(a), ((a + 1) ** 2 + 1) ** 2 + 2 * a + a * a)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_numpy_scalars_beside_tensors(torch):
    x = torch.tensor([200], dtype=torch.uint8, device=DEVICE)
    for _ in range(2):
        for y, dtype, total in (
            (np.int64(100), torch.int64, 300),
            (np.int64(101), torch.int64, 301),
            (np.uint8(50), torch.uint8, 250),
            (50, torch.uint8, 250),
            (np.float64(0.1), torch.float64, 200.1),
            (np.float16(0.5), torch.float16, 200.5),
            ([np.int16(100)], torch.int16, 300),
        ):
            result = module.saxpy(1, x, y)
            assert (result.dtype, result.device, result.item()) == (dtype, x.device, total)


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
    result = module.saxpy(np.float64(0.1), cupy.ones(2, "f4"), np.int8(1))
    assert isinstance(result, cupy.ndarray) and result.tolist() == [1.1, 1.1]
    with pytest.raises(gk.Error, match="'x'.*units"):
        module.saxpy(2, x.view(type=type("Kilometres", (cupy.ndarray,), {})), 1)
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
        assert module.saxpy(np.float32(0.5), x, np.int8(1))[2] == 2
        big = jax.numpy.ones((2000, 2000))
        assert (module.saxpy(1, big @ big, module.spin(big[0, :1], LONG)) == 2001).all()
    own = gk.eval("ones(n)", n=1 << 20)
    assert jax.dlpack.from_dlpack(own).unsafe_buffer_pointer() == own._native.address
    with pytest.raises(gk.Error, match="'x'.*traced"):
        jax.jit(lambda x: module.saxpy(2, x, 1))(x)
    with pytest.raises(gk.Error, match="cannot be written"):
        module.saxpy(2, x, x, out=x)


def test_jax_gets_no_wrapped_integer():
    jax = pytest.importorskip("jax")
    with jax.default_device(jax.devices(DEVICE)[0]):
        x = jax.numpy.full(4, 2**30, dtype="int32")
        assert gk.eval("sum(x[:1]) + argmax(x)", x=x) == 2**30
        for total in ("sum(x)", "-sum(x)", "sum(u64(x))"):
            with pytest.raises(gk.Error, match="jax_enable_x64"):
                gk.eval(total, x=x)
        with jax.enable_x64(True):
            assert gk.eval("sum(x)", x=x) == 2**32
