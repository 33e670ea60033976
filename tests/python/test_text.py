"""F-strings against Python's own `format`."""

import random
from math import inf, nan

from conftest import gk, script

FLOATS = [0.0, -0.0, -0.004, 0.5, 2.5, 10.0, 99.95, 1234567.891, 1e-7, 1e22, inf, -inf, nan]
VALUES = [*FLOATS, 0, 7, -1234567, 2**64 - 1, "größe"]
PARTS = [
    ["", "", "<", ">", "^", "=", "*^", "é>", "0="],
    ["", "", "+", "-", " "],
    ["", "", "", "z"],
    ["", "", "#"],
    ["", "", "0"],
    ["", "1", "8", "13"],
    ["", "", ",", "_"],
    ["", "", ".0", ".1", ".3", ".17"],
    ["", "", *"sbdoxXeEfFgG%"],
]


def random_fields(count):
    """Each is a value's text, a spec, and what Python makes of them, or None if it refuses."""
    rng = random.Random(1)
    for _ in range(count):
        value, spec = rng.choice(VALUES), "".join(map(rng.choice, PARTS))
        text = repr(value)
        try:
            yield text, spec, format(value, spec)
        except ValueError:
            yield text, spec, None


def test_fields_are_as_in_python():
    fields = [field for field in random_fields(4000) if field[2] is not None]
    lines = "".join(f'print(f"{text}:{spec}|{{{text}:{spec}}}|")\n' for text, spec, _ in fields)
    printed = gk("run", script(lines)).stdout.splitlines()
    assert printed == [f"{text}:{spec}|{right}|" for text, spec, right in fields]


def test_what_python_refuses_is_refused():
    fields = [field for field in random_fields(400) if field[2] is None]
    lines = "".join(f'print(f"{{{text}:{spec}}}")\n' for text, spec, _ in fields)
    session = gk("repl", input=lines, status=1)
    assert (session.stdout, session.stderr.count("does not suit")) == ("", len(fields))
