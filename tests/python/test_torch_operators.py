"""gk.torch, on the device GK_DEVICE."""

import copy
import inspect
import os
import subprocess
import sys

import gk
import numpy as np
import pytest
from conftest import ROOT

torch = pytest.importorskip("torch")
F = torch.nn.functional
close = torch.testing.assert_close
DEVICE = os.environ["GK_DEVICE"]
on_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="it needs a GPU")
# Inductor takes a minute to compile its first C++, and calls an operator alike on each device.
BACKEND = "aot_eager" if DEVICE == "cpu" else "inductor"

module = gk.compile("""
kernel attention(q, k, v) {
    return softmax(q @ transpose(k) / sqrt(shape(q)[1])) @ v
}
kernel moments(x, *, axis = -1) { return mean(x, axis=axis), sum(x * x * x, axis=axis) }
kernel mixed(scale, x, ids, n, mode, to = f64) {
    picked = scale * x[ids]
    return cast(pad(picked * picked, n, mode=mode), to), argmax(picked)
}
kernel centred(x) { return x - mean(x, axis=0) }
kernel heat(x, steps) {
    for _ in range(steps) { x = pad(x[:-2] * x[2:], 1) }
    return x
}
kernel halve(x) { while len(x) > 3 { x = x[::2] }; return x }
kernel positive(x) { return x[x > 0] }
kernel typed(x: f32[n], y: f32[n]) { return x * y }
kernel folded(x, shape) { return reshape(x, shape) }
fn wave(x, phase) { return sin(x + phase) }
""")
ops = {name: gk.torch.op(module[name]) for name in [*dir(module), "rms_norm", "layer_norm"]}
norm, layer_norm, attention, moments, mixed, centred, heat, wave, positive, folded, halve = map(
    ops.get,
    "rms_norm layer_norm attention moments mixed centred heat wave positive folded halve".split(),
)


def tensors(*shapes, dtype=torch.float64):
    torch.manual_seed(1)
    return tuple(torch.randn(s, dtype=dtype, device=DEVICE, requires_grad=True) for s in shapes)


def gradients(function, *args):
    results = function(*args)
    total = sum(r.sin().sum() for r in (results if isinstance(results, tuple) else [results]))
    return results, torch.autograd.grad(total, [a for a in args if getattr(a, "requires_grad", 0)])


def plain_norm(x, w):
    return F.rms_norm(x, w.shape, w, 1e-6)


@pytest.fixture
def compiled():
    """Compiles whole graphs, and counts them."""
    from torch._dynamo.testing import CompileCounterWithBackend

    torch.compiler.reset()
    counter = CompileCounterWithBackend(BACKEND)

    def compile(function, dynamic=True):
        return torch.compile(function, backend=counter, fullgraph=True, dynamic=dynamic)

    compile.counter = counter
    return compile


@pytest.mark.parametrize(
    ("op", "plain", "shapes"),
    [
        (norm, plain_norm, [(3, 5), (5,)]),
        (attention, F.scaled_dot_product_attention, [(3, 4), (5, 4), (5, 2)]),
        (moments, lambda x: (x.mean(-1), (x**3).sum(-1)), [(3, 5)]),
    ],
    ids=["norm", "attention", "two_results"],
)
def test_pytorchs_own_checks(op, plain, shapes):
    args = tensors(*shapes)
    close(gradients(op, *args), gradients(plain, *args))
    assert set(torch.library.opcheck(op, args).values()) == {"SUCCESS"}
    assert torch.autograd.gradcheck(op, args, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(op, args)


def test_integers_and_constants():
    (x,) = tensors(6)
    ids = torch.tensor([4, 1, 4], device=DEVICE)

    def plain(scale, n):
        return F.pad(((scale * x[ids]) ** 2)[None], (n, n), "replicate")[0].float()

    for scale, n in ((2.5, 1), (np.float64(3), 2), (tensors(())[0], 2)):
        args = (scale, x, ids, n, "edge", torch.float32)
        values, best = mixed(*args)
        assert not best.requires_grad and best == (float(scale) * x[ids]).argmax()
        close(values, plain(scale, n))
        close(torch.autograd.grad(values.sum(), x), torch.autograd.grad(plain(scale, n).sum(), x))
    torch.library.opcheck(mixed, (2.5, x, ids, 1, "edge"))
    torch.library.opcheck(moments, tensors((3, 5)), {"axis": 0})
    assert torch.autograd.gradcheck(heat, (x, 2))


def test_one_graph_serves_every_size(compiled):
    def model(x, w, b):
        mean, cubes = moments(layer_norm(x, w, b, eps=0.1), axis=0)
        return folded(heat(mean, x.shape[0]) + cubes, [1, x.shape[1]]) * 2

    fast = compiled(model)
    for rows, columns in ((3, 5), (4, 7), (2, 40)):
        args = tensors((rows, columns), (columns,), (columns,))
        close(gradients(fast, *args), gradients(model, *args))
    assert compiled.counter.frame_count == 1


def test_a_size_that_has_no_formula_is_compiled_for(compiled):
    fast = compiled(lambda x: halve(x) + 1)
    for size in (5, 8):
        (x,) = tensors(size)
        close(fast(x), x[:: 2 if size == 5 else 4] + 1)


def test_elements_may_decide_a_size(compiled):
    (x,) = tensors(9)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        for function in (positive, compiled(lambda x: positive(x) * 1)):
            close(gradients(function, x), gradients(lambda x: x[x > 0], x))
    with pytest.raises(gk.Error, match="vmap cannot stack"):
        torch.vmap(positive)(x.reshape(3, 3))


class Normed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.arange(5.0, device=DEVICE, dtype=torch.float64))
        self.norm = norm

    def forward(self, x):
        return self.norm(x, self.weight)


def test_an_exported_program_carries_its_kernels():
    (x,) = tensors((3, 5))
    model = copy.deepcopy(Normed())
    for strict in (True, False):
        program = torch.export.export(
            model, (x,), dynamic_shapes=[{0: torch.export.Dim("rows")}], strict=strict
        )
        close(gradients(program.module(), x.repeat(3, 1)), gradients(model, x.repeat(3, 1)))
    torch.export.save(program, "program.pt2")
    code = f"""
import gk.torch, torch
x = torch.ones(7, 5, dtype=torch.float64, device="{DEVICE}")
assert torch.export.load("program.pt2").module()(x)[6].round().tolist() == [0, 1, 2, 3, 4]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_vmap_and_the_other_transforms():
    x, w = tensors((4, 3, 5), (4, 5))
    for op, plain, args, axes in (
        (norm, plain_norm, (x, w), 0),
        (norm, plain_norm, (x, w[0]), (1, None)),
        (centred, lambda x: x - x.mean(0), (x,), 2),
        (wave, lambda x, phase: (x + phase).sin(), (x[0], w), (None, 0)),
        (torch.vmap(centred), torch.vmap(lambda x: x - x.mean(0)), (x,), 1),
    ):
        close(gradients(torch.vmap(op, axes), *args), gradients(torch.vmap(plain, axes), *args))
    before = sum(each["launches"] for each in gk.stats().values())
    torch.vmap(wave)(x, w)
    assert sum(each["launches"] for each in gk.stats().values()) == before + 1

    def transformed(op):
        def loss(x, w):
            return op(x, w).sin().sum()

        return (
            torch.vmap(torch.func.grad(loss, 1), (0, None))(x, w[0]),
            torch.func.jvp(op, (x, w[0]), (x.cos(), w[1])),
            torch.func.hessian(loss)(x[0], w[0]),
        )

    close(transformed(norm), transformed(plain_norm))


def test_autocast(compiled):
    x, w = tensors(5, 5, dtype=torch.float32)
    half = x.bfloat16()
    with torch.autocast(DEVICE, torch.bfloat16):
        for op, args, dtype in (
            (norm, (half, w.bfloat16()), torch.bfloat16),
            (norm, (half, w), torch.float32),
            (ops["typed"], (half, w), torch.float32),
            (gk.torch.op(module.rms_norm, autocast="half"), (x, w), torch.bfloat16),
            (gk.torch.op(module.rms_norm, autocast="f32"), (half, half), torch.float32),
        ):
            result = op(*args)
            assert result.dtype == dtype
            close(result, op.kernel(*(a.detach().to(dtype) for a in args)))
            close(compiled(lambda *args, op=op: op(*args), dynamic=False)(*args), result)
            assert torch.autograd.grad(result.sum(), x)[0].dtype == torch.float32
    with pytest.raises(gk.Error, match="bf16"):
        ops["typed"](half, w)


def test_mistakes():
    (x,) = tensors(5)
    assert str(inspect.signature(moments)) == "(x, *, axis=-1)"
    assert norm(x.to("meta"), x.to("meta")).shape == (5,)
    for call, why in (
        (lambda: norm(x, np.ones(5)), "'weight'.*ndarray"),
        (lambda: norm(x, weight=[x]), "'weight'.*Tensor"),
        (lambda: norm(x, x[1:]), "broadcast"),
        (lambda: norm(x), "needs the argument 'weight'"),
        (lambda: wave(1, 2), "needs a tensor"),
        (lambda: gk.torch.op(print), "kernel or fn"),
        (lambda: gk.torch.op(module.wave, autocast=True), "autocast is"),
    ):
        with pytest.raises(gk.Error, match=why):
            call()
    y = x.clone()
    result = norm(y, x)
    y += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_a_transformer_block_trains_to_pytorchs_loss():
    size = ["--tiny", "--backend", BACKEND, "--device", DEVICE]
    output = subprocess.check_output([sys.executable, ROOT / "bench/transformer.py", *size])
    assert b"the losses agree" in output


@on_gpu
def test_a_cuda_graph_captures_both_passes():
    x, w = tensors((64, 100), (100,), dtype=torch.float32)

    def step(op, loop):
        return gradients(lambda x, w: loop(op(x, w)[0], 40), x, w)

    def plain_heat(x, steps):
        for _ in range(steps):
            x = F.pad(x[:-2] * x[2:], (1, 1))
        return x

    def small(op):
        return lambda x, w: op(x, w).tanh()

    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step(small(norm), heat), gradients(norm, x, w)
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step(small(norm), heat), gradients(norm, x, w)
    for _ in range(3):
        x.data.normal_()
        graph.replay()
        expected = step(small(plain_norm), plain_heat), gradients(plain_norm, x, w)
        close(captured, expected, rtol=1e-4, atol=1e-4)


@on_gpu
def test_torch_compile_with_cuda_graphs():
    torch.compiler.reset()
    fast = torch.compile(lambda x, w: norm(x.cos(), w) + 1, fullgraph=True, mode="reduce-overhead")
    for _ in range(5):
        x, w = (t.detach().normal_().requires_grad_() for t in tensors((1024, 512), (512,)))
        torch.compiler.cudagraph_mark_step_begin()
        close(gradients(fast, x, w), gradients(lambda x, w: plain_norm(x.cos(), w) + 1, x, w))
