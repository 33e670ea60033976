"""Starts the `gk` program that the wheel carries, with NVIDIA's wheels in its reach."""

import os
import signal
import sys

from ._contexts import nvrtc_dirs


def main() -> None:
    folders = ":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), nvrtc_dirs()]))
    program = os.path.join(os.path.dirname(__file__), "bin", "gk")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(program, ["gk", *sys.argv[1:]], {**os.environ, "LD_LIBRARY_PATH": folders})


if __name__ == "__main__":
    main()
