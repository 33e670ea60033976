"""The REPL, through a pseudo-terminal and through a pipe."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import BUILD, PROGRAM, gk, script

UP, LEFT, HOME, BACKSPACE, SEARCH = "\x1b[A", "\x1b[D", "\x01", "\x7f", "\x12"


class Terminal:
    def __init__(self):
        variables = {**os.environ, "XDG_STATE_HOME": os.getcwd(), "TERM": "xterm", "NO_COLOR": "1"}
        pexpect = pytest.importorskip("pexpect")
        self.child = pexpect.spawn(PROGRAM, env=variables, encoding="utf-8", timeout=120)
        self.child.expect_exact("gk> ")

    def enter(self, keys, prompt="gk> "):
        """Types the keys and Return, and gives the last line before the next prompt."""
        self.child.send(keys + "\r")
        self.child.expect_exact("\x1b[?2004l")
        return self.answer(prompt)

    def answer(self, prompt="gk> "):
        self.child.expect_exact(prompt)
        self.text = re.sub(r"\x1b\[[?\d;]*\w", "", self.child.before).strip()
        return self.text.split("\n")[-1].strip()

    def quit(self):
        self.child.sendeof()
        self.child.read()
        assert self.child.wait() == 0


@pytest.fixture
def repl():
    terminal = Terminal()
    yield terminal
    # Closing gives up after 0.1 s, and a process on a busy GPU takes longer to end.
    terminal.child.kill(signal.SIGKILL)
    terminal.child.wait()
    terminal.child.close()


def test_editing(repl):
    assert repl.enter(f"1 + 3{LEFT}2{HOME}4") == "64"
    assert repl.enter(f"σ = f32([1, 2]); σσ{BACKSPACE} * ans") == "f32[2] [64.0, 128.0]"


def test_completion(repl):
    script("loaded = 7", "a_long_name.gk")
    repl.enter("velocity = 9")
    assert repl.enter("sqr\t(velo\t)") == "3.0"
    repl.enter(":lo\t a_lo\t")
    assert repl.enter("loaded") == "7"


def test_unfinished_input_and_a_pasted_kernel(repl):
    repl.enter("x = (1 +", "... ")
    repl.enter("2)")
    repl.enter("\x1b[200~kernel f(v) {\r\tw = v * 2\r\treturn sum(w)\r}\x1b[201~")
    assert repl.enter("f(arange(x))") == "i64 6"


def test_history_lasts_between_runs(repl):
    repl.enter("6 * 7")
    repl.enter("1 + 1")
    assert repl.enter(UP + UP) == "42"
    repl.quit()
    later = Terminal()
    assert later.enter(f"{SEARCH}1 +") == "2"
    later.quit()


def test_ctrl_c_abandons_a_line_or_a_loop(repl):
    repl.enter("kept = 1")
    repl.enter("kept = (2 +", "... ")
    repl.child.send("abandoned")
    repl.child.expect_exact("abandoned")
    repl.child.sendintr()
    repl.answer()
    repl.child.send("print('in', 'it'); while true { kept += 1 }\r")
    repl.child.expect_exact("in it")
    repl.child.sendintr()
    assert repl.answer().endswith("interrupted")
    assert repl.enter("kept") == "1"


def test_ctrl_c_stops_a_kernel_that_does_not_end(repl):
    repl.enter("fn spin(x, step) { while x < 1 { x += step }; return x }")
    repl.enter("kept = spin(zeros(2), 1.0)")
    repl.child.send("kept = spin(zeros(2), 0.0)\r")
    time.sleep(1)
    repl.child.sendintr()
    assert repl.answer().endswith("interrupted")
    assert repl.enter("kept") == "f32[2] [1.0, 1.0]"


def test_redefinition_reaches_its_users(repl):
    for line in ("K = 2", "fn g(v) { return K * v }", "kernel f(v) { return sum(g(v)) }"):
        repl.enter(line)
    assert repl.enter("f(arange(3))") == "i64 6"
    repl.enter("fn g(v) { return K + v }")
    assert repl.enter("f(arange(3))") == "i64 9"
    repl.enter("K = 10")
    assert repl.enter("f(arange(3))") == "i64 33"


def test_an_error_leaves_every_name_as_it_was(repl):
    repl.enter("x = arange(3)")
    repl.enter("x[0] = 9; y = 1; x[x[2] + 5]")
    assert "index 7 is out of range" in repl.text
    assert repl.enter("x") == "i64[3] [0, 1, 2]"
    repl.enter("y")
    assert "unknown name 'y'" in repl.text


def test_piped_input_prints_results_only():
    done = gk(input="x = arange(3)\nsum(\n  x)\nnope\nans + 1\n", status=1)
    assert done.stdout == "3\n4\n" and "unknown name 'nope'" in done.stderr
    assert gk("repl", input="1 + 1").stdout == "2\n"


@pytest.mark.parametrize(
    ("command", "part"),
    [
        (":help", ":vars"),
        (":help softmax", "sum to 1"),
        (":vars", "8000 bytes"),
        (":del x\nx = 5\nx", "5"),
        (":type sum(x, axis=0)", "f32[2]"),
        (":time x + 1", "GB/s"),
        (":plan softmax(x)", "launch 1"),
        (":cuda x + 1", "__global__"),
        (":math fast", "fast"),
        (":reset\n:device cpu", "cpu"),
    ],
)
def test_commands(command, part):
    assert part in gk(input=f"x = ones([1000, 2])\n{command}\n:quit\nnope\n").stdout


def test_what_is_saved_runs_as_a_script():
    typed = "fn f(v) { return v }\nnope\nfn f(v) { return 2 * v }\nf(arange(3))\n"
    typed += "sum(ans)\n:save my.gk\n"
    assert gk(input=typed, status=1).stdout == gk("my.gk").stdout == "[0, 2, 4]\n6\n"


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("R = 1|kernel k(x) { return x * R }|k(2)|R += 1|R", "2 2"),
        ("R = 1|kernel k(x) { return x * (R) }|k(2)|R = 5|k(2)|R = arange(1)|R", "2 10 [0]"),
        ("R = 1|kernel k(x) { return x * R }|k(2)|for R in range(2) { print(R) }", "2 0 1"),
        ("a = 1|G = a + 1|fn f(x, g=G) { return x * g }|f(1)|a = 5|f(1)|G", "2 6 2"),
        ("a, b = 1, 2|fn f(x) { return x + a }|f(0)|a, b = b, a|a", "1 2"),
        ("fn f(x) { return x }|y = f(1)|fn f(x, z) { return x + z }|f(y, 2)", "3"),
        ("fn g(x) { return 1 }|fn f(x) { return g(x) }|f(0)|fn g(x) { return 2 }|f(0)", "1 2"),
        ("abs(-2)|fn abs(x) { return 7 }|abs(-2)|:del abs|abs(-3)", "2 7 3"),
        ("fn f(a, b) { return a + b }|reduce(f, arange(4), 0)|fn f(a) { return a }|f = 1|f", "6 1"),
        ("R = 2|fn f(x) { return x * R }|f(1)|:del R|R = 3|f(1)|R_1 = 0|R_1", "2 3 0"),
        ("ans = 4|fn f(x) { return x + ans }|print(f(1))|9", "5 9"),
        ("R = 1|kernel k(x) { return x * R }|R += 1|R", "2"),
        ("a = [1, 2]|b = a|a = 3|c = b[0]|fn f() { return c }|c", "1"),
        ("kernel top(x) { return reduce(max, x, 0) }|max = top(arange(4))|max", "3"),
        ("param n = 1|n|param n = 2|n", "1 2"),
        ("3|None|ans", "3 3"),
    ],
)
def test_a_saved_script_prints_what_was_shown_before_names_changed(typed, shown):
    assert gk(input=typed.replace("|", "\n") + "\n:save my.gk\n").stdout.split() == shown.split()
    assert gk("my.gk").stdout.split() == shown.split()


def test_a_deleted_definition_stays_so_on_another_device():
    simulator = BUILD / "tests/libgk_simulator.so"
    typed = "fn f(x) { return x }\n:del f\n:device cuda\nf(1)\n"
    env = {"GK_DEVICE": "cpu", "GK_CUDA_DRIVER": simulator, "GK_NVRTC": simulator}
    assert "unknown name 'f'" in gk(input=typed, env=env, status=1).stderr


def test_a_saved_script_keeps_the_names_that_never_changed():
    entries = ["A = 2", "B = A + 1", "fn f(x) { return x * B }", "print(f(1))"]
    gk(input="\n".join(["A = 0", *entries, ":save my.gk\n"]))
    assert set(Path("my.gk").read_text().splitlines()[1:]) == {"", *entries}


def test_save_refuses_what_no_script_can_say():
    typed = "fn f(x) { return x * pi }\nf(1)\npi = 3\n:save my.gk\n"
    assert "cannot give it both" in gk(input=typed, status=1).stderr
    assert not Path("my.gk").exists()


def test_reload_reads_the_file_again():
    script("version = 1")
    with subprocess.Popen(
        [PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        print(":load script.gk\nversion", file=child.stdin, flush=True)
        assert child.stdout.readline() == "1\n"
        Path("script.gk").write_text("version = 2")
        assert child.communicate(":reload\nversion\n")[0] == "2\n"


def test_a_saved_script_has_the_last_version_of_a_constant():
    typed = "a, b = 1, 2\nG = 2\nkernel k(x) { return x * G }\nG = a + b\nk(2)\n:math exact\n"
    gk(input=typed + ":save my.gk\n:save my.gk\n")
    assert gk("my.gk").stdout == "6\n"
    assert "--math exact" in Path("my.gk").read_text()


@pytest.mark.parametrize(("name", "advice"), [("x.npy", "write save("), ("x.gk", "another name")])
def test_save_keeps_other_files(name, advice):
    Path(name).write_text("precious")
    assert advice in gk(input=f"x = 1\n:save {name}\n", status=1).stderr
    assert Path(name).read_text() == "precious"


def test_a_piped_else_may_start_a_line():
    typed = "if true {\n print(1)\n}\n# or\nelse if true { print(2) }\nelse\n{ print(3) }\n4\n"
    assert gk(input=typed).stdout == "1\n4\n"


def test_nothing_runs_of_a_block_with_a_mistake(repl):
    typed = "for i in range(0) {\n print(x ? 1, '}') # }\n print(1)\n}\n2\n"
    done = gk(input=typed, status=1)
    assert done.stdout == "2\n" and done.stderr.count("error") == 1
    repl.enter("else {", prompt="... ")
    repl.enter("y = 1", prompt="... ")
    assert "on one line" in repl.enter("}")
    repl.enter("y")
    assert "unknown name 'y'" in repl.text


def piped(*lines, status=0, **variables):
    return gk("repl", input="\n".join(lines) + "\n", status=status, env=variables)


def test_help_for_keywords_topics_and_commands():
    assert "    for i in range(0, 10, 2)" in piped(":help for").stdout
    assert "Shapes are compared" in piped(":help broadcasting").stdout
    assert piped(":help :list").stdout.startswith(":list [NAME]")
    assert "broadcasting" in piped(":help").stdout
    assert "did you mean 'while'?" in piped(":help whle", status=1).stderr


def test_list():
    definition = "# Twice v.\n@math(fast)\nfn twice(v) {\n    return K * v  # why\n}"
    assert piped("K = 1 + 1", definition, ":list twice", ":list K", ":list").stdout == (
        f"{definition}\nK = 1 + 1\nfn twice(v)\n"
    )
    assert "fn relu(" in piped(":list relu").stdout
    errors = piped("x = ones(3)", ":list x", ":list sum", ":list rleu", status=1).stderr
    assert "is a variable" in errors and "is built in" in errors and "mean 'relu'" in errors


def test_edit():
    lines = ("fn f(v) { return 2 * v }", ":edit f", "f(1)", ":save kept.gk")
    Path("it's here").mkdir()
    assert piped(*lines, VISUAL=None, EDITOR="sed -i s/2/5/", TMPDIR="it's here").stdout == "5\n"
    assert gk("kept.gk").stdout == "5\n" and list(Path("it's here").iterdir()) == []
    assert piped(":edit g", "g(3)", VISUAL="sed -i 's/return/& -/'").stdout == "-3\n"
    failed = piped(*lines[:3], VISUAL="false", status=1)
    assert failed.stdout == "2\n" and "the editor 'false' failed" in failed.stderr
    assert "is no name" in piped(":edit ../f", VISUAL="true", status=1).stderr


def test_an_edit_with_a_mistake_is_kept_for_the_next():
    lines = ("fn f(v) { return 2 * v }", ":edit f", "f(1)", ":edit f", "f(1)")
    done = piped(*lines, VISUAL="sed -i -e 's/7 (/7/' -e 's/2/7 (/'", status=1)
    assert done.stdout == "2\n7\n" and done.stderr.count("error") == 1


@pytest.mark.parametrize(
    "value",
    [
        "f32(arange(60)) / 8",
        "reshape(arange(60) ** 3, [2, 30])",
        "reshape(arange(80), [2, 2, 20])",
        "reshape(f64(arange(2000)) / 7, [2, 1000])",
        "(a=arange(30), b=(arange(8), arange(9)))",
    ],
)
def test_long_rows_wrap_between_numbers(repl, value):
    whole = piped(value).stdout
    assert max(map(len, whole.splitlines())) > 50
    repl.child.setwinsize(24, 50)
    repl.enter(f"x = {value}")
    repl.enter("print(x)")
    assert max(map(len, repl.text.splitlines())) <= 50
    assert re.findall(r"[\d.]+", repl.text) == re.findall(r"[\d.]+", whole)
    printed = repl.text
    repl.enter("x")
    assert repl.text.endswith(printed)


def test_an_error_takes_back_just_its_own_entry():
    script("fn lent(v) { return v }", "other.gk")
    done = piped(
        "K = 1; x = arange(2); fn f(v) { return v + K }",
        "7",
        'import "other.gk"; fn f(v) { return 0 }; fn g(v) { return 0 }; '
        "K = 2; x[0] = 5; for i in range(2) { new = i }; 8; assert(false)",
        "print(f(1), x, ans)",
        *("new", "i", "g(1)", "lent(1)"),
        status=1,
    )
    assert done.stdout == "7\n8\n2 [0, 1] 7\n" and done.stderr.count("error: unknown") == 4
