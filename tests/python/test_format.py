"""`gk fmt` as a command. tests/unit/format.cpp has its style."""

import os
from pathlib import Path

from conftest import ROOT, gk, script

UNTIDY, TIDY = "x=1+ 2 # sum\n\n\n", "x = 1 + 2  # sum\n"


def test_check_lists_what_would_change_and_changes_nothing():
    Path("deep/er").mkdir(parents=True)
    Path(".hidden").mkdir()
    for name in ("deep/er/a.gk", ".hidden/b.gk", "notes.txt"):
        script(UNTIDY, name)
    script(TIDY, "tidy.gk")
    assert gk("fmt", "--check", ".", status=1).stdout == "./deep/er/a.gk\n"
    assert Path("deep/er/a.gk").read_text() == UNTIDY
    assert gk("fmt", ".").stdout == ""
    assert Path("deep/er/a.gk").read_text() == TIDY
    assert Path(".hidden/b.gk").read_text() == Path("notes.txt").read_text() == UNTIDY
    gk("fmt", "--check", ".")


def test_a_file_that_fails_is_untouched_and_the_others_are_formatted():
    broken = b"y =  (1 +\r\n"
    Path("broken.gk").write_bytes(broken)
    errors = gk("fmt", "broken.gk", "absent.gk", script(UNTIDY), status=1).stderr
    assert "broken.gk:1:" in errors and "cannot read 'absent.gk'" in errors
    assert Path("broken.gk").read_bytes() == broken
    assert Path("script.gk").read_text() == TIDY


def test_links_and_permissions_stay_and_a_tidy_file_is_not_written():
    os.chmod(script(UNTIDY), 0o750)
    os.symlink("script.gk", "link.gk")
    gk("fmt", "link.gk")
    written = os.stat("script.gk")
    assert Path("link.gk").is_symlink() and written.st_mode & 0o777 == 0o750
    gk("fmt", "script.gk")
    assert os.stat("script.gk").st_ino == written.st_ino
    assert sorted(os.listdir()) == ["link.gk", "script.gk"]


def test_a_file_from_windows_gives_the_same():
    Path("a.gk").write_bytes(b"\xef\xbb\xbf" + UNTIDY.replace("\n", "\r\n").encode())
    gk("fmt", "a.gk")
    assert Path("a.gk").read_bytes() == TIDY.encode()


def test_standard_input():
    assert gk("fmt", "-", input=UNTIDY).stdout == TIDY
    assert gk("fmt", "-", input="x = (", status=1).stdout == ""


def test_the_projects_own_scripts_have_the_style():
    assert gk("fmt", "--check", "stdlib", "examples", "bench", "runtime", cwd=ROOT).stdout == ""
