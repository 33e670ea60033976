"""gk among a host's threads, forks, streams and graphs, on the device GK_DEVICE."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import BUILD, script
from conftest import gk as program

if not (BUILD / "python").exists():
    pytest.skip("the build lacks GK_PYTHON", allow_module_level=True)
import gk

DEVICE = os.environ["GK_DEVICE"]
on_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="it needs a GPU")
module = gk.compile("""
kernel saxpy(a, x, y) { return a * x + y }
kernel total(x) { return sum(x) }
kernel positive(x) { return x[x > 0] }
kernel lookup(table, ids) { return table[ids] }
""")


def python(source, **variables):
    done = subprocess.run(
        [sys.executable, "-c", source],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def captured(torch, work, **options):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, **options):
        return graph, work()


def test_on_the_cpu_each_call_raises_its_own_error():
    table = np.arange(4.0)

    def call(index):
        try:
            return module.lookup(table, np.array([index]))[0]
        except gk.Error as error:
            return int(str(error).split("index ")[1].split()[0])

    indices = [1, 70, 2, 71] * 2000
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, indices)) == indices


def test_a_joined_threads_error_is_raised_by_the_next_synchronize():
    simulator = str(BUILD / "tests/libgk_simulator.so")
    gpu = {"GK_CUDA_DRIVER": simulator, "GK_NVRTC": simulator} if DEVICE == "cpu" else {}
    source = """
import threading, gk
x = gk.eval("arange(4)")
raised = 0
for _ in range(200):
    thread = threading.Thread(target=lambda: gk.eval("x[x + 1]", x=x))
    gk.eval("x[x]", x=x)
    thread.start()
    thread.join()
    try:
        gk.synchronize()
    except gk.Error:
        raised += 1
print(raised)
"""
    assert python(source, GK_DEVICE="cuda", **gpu) == "200\n"


def test_a_child_is_forked_during_other_threads_calls():
    source = """
import os, signal, threading, gk, numpy as np
x = np.ones(1 << 20)
script = gk.compile("for i in range(50) { print(i) }")
def call(): return gk.eval("sum(abs(x))", x=x) == x.size
def again(work):
    while not done: work()
done = not call()
works = call, call, lambda: gk.run(script)
threads = [threading.Thread(target=again, args=[work]) for work in works]
for thread in threads: thread.start()
try:
    for _ in range(10):
        if not (child := os.fork()):
            signal.alarm(60)
            os._exit(0 if call() else 1)
        assert os.waitpid(child, 0)[1] == 0
finally:
    done = True
"""
    python(source, GK_DEVICE="cpu")


def test_the_hosts_flush_to_zero_changes_nothing(torch):
    x = torch.full((1 << 20,), 3e-5, dtype=torch.float16)
    tiny = torch.tensor(1e-40)
    torch.set_flush_denormal(True)
    try:
        assert (gk.eval("f32(x)", x=x) != 0).all()
        assert tiny * 1 == 0
    finally:
        torch.set_flush_denormal(False)


def test_the_memory_limit_of_the_program():
    name = script("x = ones(1000)\nprint(sum(x))")
    assert program(name, env={"GK_MEMORY_LIMIT": 5000}).stdout == "1000.0\n"
    assert "memory limit of 3999" in program(name, env={"GK_MEMORY_LIMIT": 3999}, status=1).stderr
    assert "number of bytes" in program(name, env={"GK_MEMORY_LIMIT": "2GB"}, status=2).stderr


def test_the_memory_limit_holds_for_another_librarys_results(torch):
    source = f"""
import gk, torch
x = torch.ones(1000, device="{DEVICE}")
for n in (100, 1000):
    try:
        print(len(gk.eval("x[:n, None] * x", x=x, n=n)))
    except gk.Error as error:
        print(error.kind)
"""
    assert python(source, GK_MEMORY_LIMIT="1000000") == "100\nmemory\n"


@on_gpu
def test_a_graph_is_captured_on_pytorchs_own_stream(torch):
    x = torch.ones(1 << 22, device=DEVICE)
    graph, y = captured(torch, lambda: module.total(module.saxpy(2.0, x, x)))
    for value in (1, 2):
        x.fill_(value)
        graph.replay()
        assert y == 3 * value << 22


@on_gpu
def test_a_capture_survives_old_results_and_held_inputs(torch):
    x = torch.zeros(1 << 27, device=DEVICE)
    old = [module.positive(x[:10] + 1)]
    own = gk.eval("ones(n)", n=1)

    def chain():
        old.clear()
        with pytest.raises(gk.Error, match="cannot be captured"):
            module.positive(x)
        y = x
        for _ in range(12):
            y = module.saxpy(1.0, y, own)
        return y

    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    graph, y = captured(torch, chain)
    graph.replay()
    assert y[-1] == 12 and torch.cuda.max_memory_allocated() < 3 << 30


@on_gpu
def test_a_bad_index_in_a_replay(torch):
    table, ids = torch.ones(10, device=DEVICE), torch.zeros(4, device=DEVICE, dtype=torch.int64)
    graph, _ = captured(torch, lambda: module.lookup(table, ids))
    graph.replay()
    gk.synchronize()
    ids.fill_(99)
    graph.replay()
    with pytest.raises(gk.Error, match="index 99"):
        gk.synchronize()
    gk.synchronize()


@on_gpu
def test_on_a_gpu_each_thread_gets_its_own_errors(torch):
    table = torch.ones(4, device=DEVICE)
    together = threading.Barrier(4)

    def errors(index):
        ids, count = torch.tensor([index], device=DEVICE), 0
        together.wait()
        for _ in range(200):
            module.lookup(table, ids)
            try:
                gk.synchronize()
            except gk.Error as error:
                count += 1 if f"index {index}" in str(error) else 1000
        return count

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(errors, [1, 70, 2, 71])) == [0, 200, 0, 200]
