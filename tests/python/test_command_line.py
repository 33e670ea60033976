"""The commands, their exit statuses, and the cache as users meet it."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM, gk, script, stats

SAXPY = """
param n = 100_000
param a = 2.0
kernel saxpy(a, x: f32[n], y: f32[n]) { return a * x + y }
x = uniform(n, seed=1)
print(sum(saxpy(a, x, x)) / sum(x), max(softmax(reshape(x, [-1, 100]))) < 1)
"""


def test_another_size_and_scalar_compile_nothing():
    first = stats(script(SAXPY), "--cache-dir", "cache")
    second = stats("run", "script.gk", "n=120000", "a=-0.5", "--cache-dir", "cache")
    assert first["compiles"] > 0
    assert second["compiles"] == 0
    assert second["disk_hits"] == first["compiles"]
    assert set(second) == {
        "device",
        "compiles",
        "compile_ms",
        "disk_hits",
        "launches",
        "peak_bytes",
    }


def test_no_stale_hit_after_a_change_of_mode_or_import():
    script("fn f(x) { return exp(x) * 2 }", "library.gk")
    script('import "library.gk"\nprint(min(f(arange(20))))')
    assert gk("script.gk", "--cache-dir=cache").stdout == "2.0\n"
    assert stats("script.gk", "--cache-dir=cache", "--math=exact")["compiles"] == 1
    script("fn f(x) { return exp(x) * 3 }", "library.gk")
    assert gk("script.gk", "--cache-dir=cache").stdout == "3.0\n"


def test_no_home():
    done = gk(
        "eval", "sum(arange(5))", env=dict.fromkeys(["HOME", "XDG_CACHE_HOME", "GK_CACHE_DIR"])
    )
    assert (done.stdout, done.stderr) == ("10\n", "")


def test_a_cached_kernel_runs_without_a_compiler():
    flags = ("--device=cpu", "--cache-dir=cache")
    gk("eval", "sum(arange(5))", *flags, env={"GK_CXX": None})
    bare = {"PATH": Path.cwd(), "GK_CXX": None}
    assert gk("eval", "sum(arange(5))", *flags, env=bare).stdout == "10\n"
    assert "install g++" in gk("eval", "max(arange(5))", *flags, env=bare, status=3).stderr


def test_cache_commands():
    gk("eval", "sum(arange(5))", "--cache-dir=cache")
    Path("cache/mine.txt").touch()
    assert ": 1 kernels" in gk("cache", "info", "--cache-dir=cache").stdout
    gk("cache", "clear", "--cache-dir=cache")
    assert os.listdir("cache") == ["mine.txt"]


def test_paths_and_names_stay_text():
    odd = Path("a b'\"$(touch made)`touch made`;")
    odd.mkdir(mode=0o700)
    text = """
    fn double(threadIdx) { return 2 * threadIdx }
    kernel main(int) { assert(int >= 0, '"); } #error {} %n'); return double(int) }
    print(main(arange(3)))
    print(main(-arange(3)))
    """
    done = gk(
        script(text, odd / "*.gk"), "--cache-dir", odd, env={"TMPDIR": odd.resolve()}, status=1
    )
    assert done.stdout == "[0, 2, 4]\n"
    assert 'assertion failed: "); } #error {} %n' in done.stderr
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["eval", "1 +"], 1, "<eval>:1:4: error:"),
        (["run", "missing.gk"], 1, "missing.gk"),
        (["script.gk", "m=3"], 2, "no param 'm'"),
        (["script.gk", "n=0.5"], 2, "an integer"),
        (["script.gk", "--math", "quick"], 2, "quick"),
        (["script.gk", "--device", "gpu"], 2, "auto, cpu, cuda"),
        (["emti"], 2, "did you mean 'emit'"),
        (["script.gk", "--device", "cuda:99"], 3, "gk: error:"),
    ],
)
def test_exit_status(arguments, status, message):
    script(SAXPY)
    done = gk(*arguments, status=status)
    assert message in done.stderr
    assert done.stdout == ""


def test_eval_and_call_with_files():
    np.save("x.npy", np.float32([[1, 2], [3, 4]]))
    assert gk("eval", "k * mean(x, axis=0)", "x=x.npy", "k=2").stdout == "[4.0, 6.0]\n"
    gk(
        "call",
        script("kernel f(x, k = 1) { return k * x[0] }"),
        "f",
        "x=x.npy",
        "k=3",
        "-o",
        "y.npy",
    )
    assert np.load("y.npy").tolist() == [3, 6]


def test_check_runs_nothing():
    assert gk("check", script("save('x.npy', ones(3))")).stderr == ""
    assert not Path("x.npy").exists()
    assert "do not broadcast" in gk("check", script("x = ones(3) + ones(4)"), status=1).stderr


@pytest.mark.parametrize(
    ("stage", "part"),
    [
        ("ir", "multiply"),
        ("fusion", "group 1"),
        ("plan", "launch 1"),
        ("kernel", "out0["),
        ("cuda", "__global__"),
    ],
)
def test_emit(stage, part):
    assert part in gk("emit", script(SAXPY), "saxpy", "a=2", "--stage", stage).stdout


def test_devices_help_and_version():
    assert "cores" in gk("devices").stdout
    assert "emit" in gk("--help").stdout
    assert gk("--version").stdout.startswith("gk ")


def test_test_command():
    script("# expect-output: 2\nprint(1 + 1)", "right.gk")
    script("# expect-error: 2 unknown\nprint(1)", "wrong.gk")
    assert gk("test", ".", status=1).stdout.endswith("1 passed, 1 failed\n")


def test_check_reports_every_independent_error():
    text = "fn f(x: f32) { return y }\na = sum(ones(3), axis=2)\nb = a + 1\nc = missing\n"
    errors = [
        line for line in gk("check", script(text), status=1).stderr.splitlines() if "error" in line
    ]
    assert sorted(line.split(":")[1] for line in errors) == ["1", "2", "4"]


def test_profile_goes_by_source_line():
    report = gk(script("x = ones(100_000) * 2\n\ny = cumsum(x)\n"), "--profile").stderr
    assert "script.gk:1" in report and "script.gk:3" in report


def test_bench():
    assert (
        "GB/s" in gk("bench", script("kernel f(x) { return sum(x) }"), "f", "x=f32[100000]").stdout
    )


def test_standard_input_and_a_closed_pipe():
    assert gk("run", "-", "n=3", input="param n = 1; print(n)").stdout == "3\n"
    command = [PROGRAM, "eval", "while true { print(1) }"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert child.stderr.read() == b""


def test_a_long_loop_shows_progress_on_a_terminal():
    child = pytest.importorskip("pexpect").spawn(PROGRAM, [script("x = 0\nwhile true { x += 1 }")])
    child.expect("line 2: ")
    child.sendintr()
    child.read()
    assert child.wait() == 130


def test_help_has_an_example_for_every_command_and_bash_completes():
    commands = re.findall(r"^  ([a-z]+) ", gk("--help").stdout, re.MULTILINE)
    assert len(commands) > 10
    for command in commands:
        assert f"gk {command}" in gk(command, "--help").stdout.partition("Example")[2]
        assert command in gk("manual", "zsh").stdout and command in gk("manual", "man").stdout
    Path("complete").write_text(gk("manual", "bash").stdout)
    ask = '. ./complete; COMP_WORDS=(gk dev); COMP_CWORD=1; _gk gk dev gk; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash", "-c", ask], text=True) == "devices\n"


def test_an_expression_may_start_with_a_minus_and_a_value_be_a_list():
    assert gk("eval", "-sum(x * w)", "x=[1, 2]", "w=[0.5,2]").stdout == "-4.5\n"
    assert "flat list" in gk("eval", "x", "x=[[1], [2]]", status=2).stderr


@pytest.mark.parametrize("value", ["float32[2,3]", "x.npy"])
def test_emit_says_how_to_write_a_type(value):
    path = script("kernel f(x) { return x + 1 }")
    assert "f32[4096,512]" in gk("emit", path, "f", f"x={value}", status=2).stderr


def test_check_finds_unknown_names_beside_loaded_data():
    errors = gk("check", script("x = load('x.npy')\ny = x + oops\nprint(y, pi)\n"), status=1).stderr
    assert errors.count("error") == 1 and "unknown name 'oops'" in errors


LOOPS = """kernel steps(u, count) {
    for t in range(count) { u = u + ones(6) }
    return u
}
kernel padded(x) {
    m = 1
    while m < len(x) { m *= 2 }
    return pad(x, [0, m - len(x)])
}
kernel doubtful(u) {
    if u[0] > 0 { u = u + ones(6) }
    return 2 * u
}
"""


def test_emit_shows_a_loop_as_a_loop():
    plan = gk("emit", script(LOOPS), "steps", "u=f32[6]", "count=100", "--stage", "plan").stdout
    assert re.search(r"\nloop\n(    .*\n)*    segment \d+, 100 times\n    launch 1\n", plan)


def test_emit_follows_the_hosts_loops_to_their_ends():
    plan = gk("emit", script(LOOPS), "padded", "x=f32[1000]", "--stage", "plan").stdout
    assert "writes 4096 bytes" in plan


@pytest.mark.parametrize("stage", ["plan", "cuda"])
def test_emit_leaves_nothing_out_silently(stage):
    words = ("emit", script(LOOPS), "--stage", stage)
    assert "do not broadcast" in gk(*words, "steps", "u=f32[7]", "count=100", status=1).stderr
    for example in (("steps", "u=f32[7]", "count=0"), ("doubtful", "u=f32[7]")):
        assert re.search("left out.*do not broadcast", gk(*words, *example).stdout)


def test_tuples_and_records_are_arguments():
    path = script("kernel f(p) { return p.w[0] * p.pair[1] }")
    assert gk("call", path, "f", "p=(w=[2, 3], pair=(text, 4))").stdout == "8\n"
    example = "p=(w=f32[4,64], pair=(None, f32[64]))"
    assert "multiply" in gk("emit", path, "f", example, "--stage", "ir").stdout
    assert "GB/s" in gk("bench", path, "f", example).stdout
    assert "a name of its own" in gk("call", path, "f", "p=(w=1, w=2)", status=2).stderr
    assert gk("eval", "s", "s=(plain text)").stdout == "(plain text)\n"
