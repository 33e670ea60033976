"""Runs the program GK_PROGRAM, by default build/gk, on the device GK_DEVICE, by default the CPU."""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = str(Path(os.environ.get("GK_PROGRAM", ROOT / "build/gk")).resolve())
BUILD = Path(PROGRAM).parent
if (BUILD / "python").exists():
    sys.path.insert(0, str(BUILD / "python"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.getenv("PYTHONPATH")]))
else:
    collect_ignore = [
        path.name
        for path in Path(__file__).parent.glob("test_*.py")
        if "\nimport gk\n" in path.read_text()
    ]
    warnings.warn("skipped the Python package: the build lacks GK_PYTHON", stacklevel=1)
os.environ.setdefault("GK_DEVICE", "cpu")
os.environ.setdefault("GK_CACHE_DIR", str(BUILD / "tests/cache"))


def gk(*arguments, status=0, env=None, **options):
    """Runs the program, and checks its exit status. A variable that is None is taken away."""
    variables = {k: str(v) for k, v in {**os.environ, **(env or {})}.items() if v is not None}
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=variables,
        timeout=300,
        check=False,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def stats(*arguments, **options):
    return json.loads(gk(*arguments, "--stats", **options).stderr.splitlines()[-1])


def script(text, name="script.gk"):
    Path(name).write_text(text)
    return name


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def data():
    if "GK_REFERENCE_DATA" not in os.environ:
        pytest.skip("GK_REFERENCE_DATA is not set")
    return Path(os.environ["GK_REFERENCE_DATA"])
