"""The Python package, on NumPy's arrays."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gk
import numpy as np
import pytest
from conftest import BUILD
from numpy.testing import assert_array_equal

module = gk.compile("""
# Scales x, and adds y.
kernel saxpy(a, x, y) { return a * x + y }
kernel extremes(x, *, axis = None) { return min(x, axis=axis), max(x, axis=axis) }
kernel lookup(table, ids) { return table[ids] }
""")
x = np.arange(12, dtype="f4").reshape(3, 4)


@pytest.mark.parametrize("dtype", "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split())
def test_every_element_type_comes_back_as_it_went(dtype):
    result = gk.eval("flip(x)", x=x.astype(dtype))
    assert type(result) is np.ndarray and result.dtype == dtype and result.flags.writeable
    assert_array_equal(result, np.flip(x.astype(dtype)))


@pytest.mark.parametrize(
    "view",
    [
        x.T,
        x[::-1, ::2],
        x[1:, 1:],
        np.broadcast_to(x[0], (2, 4)),
        x[:0],
        x[1, 1, ...],
        np.frombuffer(b"." + x.tobytes(), "f4", offset=1),
    ],
)
def test_any_layout(view):
    assert_array_equal(module.saxpy(2, view, 1), 2 * view + 1, strict=True)


def test_values_that_are_no_arrays():
    assert_array_equal(
        module.saxpy(np.float32(2), x, y=[1, 2, np.int8(3), 4.5]), 2 * x + [1, 2, 3, 4.5]
    )
    assert_array_equal(gk.eval("x * w", x=x[:2, :2], w=[[1, 2], [3, 4]]), [[0, 2], [12, 20]])
    assert_array_equal(gk.eval("x[keep]", x=x, keep=[True, False, True]), x[::2])
    assert_array_equal(module.extremes(x, axis=(0,))[1], x[2])
    assert module.extremes(x, axis=None) == (0, 11)
    assert_array_equal(gk.eval("pad(x, 1, mode=mode)", x=x, mode="edge"), np.pad(x, 1, "edge"))
    for dtype in (gk.DType.u8, np.uint8, np.dtype("u1")):
        assert gk.eval("cast(x, to)", x=x, to=dtype).dtype == np.uint8


def test_a_call_without_arrays_gives_one_of_gk():
    made = gk.eval("reshape(bf16(arange(n)), [2, -1])", n=4)
    assert isinstance(made, gk.Array) and (made.shape, made.dtype) == ((2, 2), gk.DType.bf16)
    assert made.tolist() == [[0, 1], [2, 3]]
    assert float(gk.eval("sum(a)", a=made)) == 6
    assert_array_equal(np.asarray(gk.eval("f32(a)", a=made)), [[0, 1], [2, 3]])


def test_out_is_written_in_place():
    y = x.copy()
    assert module.saxpy(1, y[::-1], y, out=y) is y
    assert_array_equal(y, x[::-1] + x)
    both = np.zeros((4, 2), "f4")
    module.extremes(x, axis=0, out=(both[:, 0], both[:, 1]))
    assert_array_equal(both, x[::2].T)
    with pytest.raises(gk.Error, match=r"out\[0\].*written"):
        module.saxpy(1, x, x, out=np.broadcast_to(x, x.shape))


@pytest.mark.parametrize(
    "bad",
    [x.astype("U1"), x.astype(">f4"), x.astype(object), np.ma.array(x), {}, 2**64, [1, [2]], [x]],
)
def test_a_value_that_gk_cannot_take_is_named(bad):
    with pytest.raises(gk.Error, match="the argument 'y'"):
        module.saxpy(1, x, bad)


def test_errors_show_the_marked_source():
    with pytest.raises(gk.Error, match=r"(?s)a \* x \+ y.*\^") as caught:
        module.saxpy(1, x, x.T)
    again = pickle.loads(pickle.dumps(caught.value))
    assert (again.kind, again.file, again.line) == ("shape", "<source>", 3)
    with pytest.raises(gk.Error, match="index 7 is out of range"):
        module.lookup(x, np.array([7]))
    with pytest.raises(AttributeError, match="did you mean 'saxpy'"):
        module.saxby(1, x, x)


def test_a_late_error_that_nobody_waits_for_is_printed_at_exit():
    simulator = str(BUILD / "tests/libgk_simulator.so")
    variables = {"GK_DEVICE": "cuda", "GK_CUDA_DRIVER": simulator, "GK_NVRTC": simulator}
    code = "import gk; gk.eval('arange(n)[2 * arange(n)]', n=3); print('went on')"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, check=True
    )
    assert done.stdout == b"went on\n" and b"index 4 is out of range" in done.stderr


def test_looking_inside():
    assert "Scales x" in module.saxpy.__doc__ and dir(module) == ["extremes", "lookup", "saxpy"]
    assert "launch 1" in module.saxpy.plan(1, x, x)
    assert "__global__" in module.saxpy.cuda(1, x, y=x)
    assert module.extremes.result_types(x, axis=1) == [(gk.DType.f32, (3,))] * 2


def test_an_input_is_let_go_when_the_work_is_done():
    y = x.copy()
    watched = weakref.ref(y)
    module.saxpy(1, y, y)
    del y
    assert watched() is None


def test_a_kernel_pickles_with_its_imports():
    Path("inner.gk").write_text("fn twice(x) { return 2 * x }")
    Path("outer.gk").write_text('import "inner.gk"\nkernel f(x) { return sum(twice(x)) }')
    pickled = pickle.dumps(gk.compile_file("outer.gk").f)
    Path("inner.gk").unlink()
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([1, 2]).item())"
    assert subprocess.check_output([sys.executable, "-c", code], input=pickled) == b"6\n"


def test_importing_and_compiling_start_nothing():
    code = "import gk, sys; gk.compile('fn f(x) { return x }').f\n"
    code += "print(open('/proc/self/maps').read(), *sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "libgk" in loaded and not any(name in loaded for name in ("libcuda", "nvrtc", "numpy"))


def test_other_threads_run_while_gk_compiles():
    # With this, a thread gives the GIL up only where it blocks.
    interval, ticks, done = sys.getswitchinterval(), [], threading.Event()
    sys.setswitchinterval(1000)

    def tick():
        while not done.wait(0.001):
            ticks.append(1)

    with ThreadPoolExecutor() as pool:
        pool.submit(tick)
        before = len(ticks)
        gk.eval(f"x + {time.time_ns()}", x=x)
        during = len(ticks) - before
        done.set()
        sys.setswitchinterval(interval)
        assert list(pool.map(lambda k: module.saxpy(k, x, x)[0, 1], range(50))) == list(
            range(1, 51)
        )
    assert during > 2


def test_an_integer_may_need_all_of_u64():
    assert gk.eval("u64(n)", n=2**64 - 1).item() == 2**64 - 1
    assert gk.eval("u64(n)", n=np.uint64(2**63)).item() == 2**63


@pytest.mark.parametrize("reenters", [False, True])
@pytest.mark.parametrize(
    "source",
    [
        "kernel spin(x) { while sum(x) >= 0 { x = abs(x) }; return x }",
        "fn spin(x) { while x > 0 { x = x % 5 + 1 }; return x }",
        "kernel spin(x) { return x + sum(uniform(2**46, seed=1)) }",
    ],
)
def test_a_signal_ends_long_work(source, reenters):
    module = gk.compile(source)
    x = np.ones(3)

    def handler(*_):
        if reenters:
            gk.eval("x + 1", x=x)
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, handler)
    try:
        with pytest.raises((gk.Error, KeyboardInterrupt) if reenters else KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            module.spin(x)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert gk.eval("sum(x)", x=x) == 3
