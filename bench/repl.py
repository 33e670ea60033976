"""Times the REPL through a pseudo-terminal: its prompt, a repeated expression, and long sittings.

python3 bench/repl.py [PROGRAM [OPTION...]]
"""

import os
import pty
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def started() -> Iterator[tuple[int, int]]:
    """The terminal of a REPL that is starting, and its process."""
    ours, theirs = pty.openpty()
    with tempfile.TemporaryDirectory() as state:
        variables = {**os.environ, "XDG_STATE_HOME": state}
        command = sys.argv[1:] or ["build/gk"]
        with subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=variables
        ) as gk:
            yield ours, gk.pid
            gk.kill()
    os.close(ours)
    os.close(theirs)


def milliseconds(terminal: int, line: str | None) -> float:
    """From typing the line to the next prompt."""
    start, seen = time.perf_counter(), b""
    if line is not None:
        os.write(terminal, line.encode() + b"\r")
    while not re.search(rb"\n.*gk> $", seen, re.DOTALL):
        seen += os.read(terminal, 65536)
    assert b"error" not in seen, seen
    return (time.perf_counter() - start) * 1e3


def main() -> None:
    prompts = []
    for _ in range(5):
        start = time.perf_counter()
        with started() as (terminal, _):
            milliseconds(terminal, None)
            prompts.append((time.perf_counter() - start) * 1e3)
    print(f"to the first prompt: {statistics.median(prompts):.1f} ms")
    with started() as (terminal, process):
        milliseconds(terminal, None)
        milliseconds(terminal, "x = uniform(1_000_000, seed=1)")
        again = [milliseconds(terminal, "sum(exp(x) * x)") for _ in range(21)]
        print(f"an expression that was run before: {statistics.median(again):.2f} ms")
        lines = (
            "y = x * 2 + 1",
            "mean(y) + k",
            "k = {}",
            "fn twice(v) {{ return 2 * v }}",
            "max(twice(x))",
        )
        milliseconds(terminal, "k = 0")
        for done in range(2000, 10_001, 2000):
            times = [milliseconds(terminal, lines[i % 5].format(i % 7)) for i in range(2000)]
            pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
            megabytes = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
            print(
                f"after {done} lines: {statistics.median(times):.2f} ms a line, {megabytes:.0f} MB"
            )
    with started() as (terminal, _):
        milliseconds(terminal, None)
        # Each definition comes with a constant of its own, and is called once.
        entries = ("k{0} = {0}", "fn f{0}(v) {{ return v + k{0} }}", "y{0} = f{0}(1)")
        for done in range(2000, 10_001, 2000):
            times = [
                milliseconds(terminal, line.format(i))
                for i in range(done - 2000, done)
                for line in entries
            ]
            print(f"after {done} new definitions: {statistics.mean(times):.2f} ms a line")


if __name__ == "__main__":
    main()
