"""Times `gk lsp` on a script of 2,000 lines: from an edit to its diagnostics, and each request.

python3 bench/lsp.py [PROGRAM]

The script is the gallery and the workloads, copied with new names until it is long enough.
"""

import itertools
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).resolve().parents[1]
LINES = 2000
REPEATS = 21
DOCUMENT = {"uri": "untitled:long.gk"}
# A fn, a kernel or a constant. Another script could give its name to a variable.
DEFINED = re.compile(r"^(?:fn |kernel |(?=[A-Z_]+ =|\w+ = [\d.]+$))(\w+)", re.MULTILINE)
EDITED = "kernel edited(x: f32[n, d]) {\n    y = x - mean(x, axis=0)\n    return y\n}\n"


def long_script() -> list[str]:
    paths = [*sorted(ROOT.glob("examples/*.gk")), ROOT / "bench/workloads/basics.gk"]
    texts = [text for path in paths if "\nimport " not in (text := path.read_text())]
    lines: list[str] = []
    for copy, text in enumerate(itertools.cycle(texts)):
        if len(lines) >= LINES:
            break
        for name in set(DEFINED.findall(text)):
            text = re.sub(rf"\b{name}\b", f"{name}_{copy}", text)
        lines += text.splitlines(keepends=True)
    return lines


class Connection:
    def __init__(self, to_server: IO[bytes], from_server: IO[bytes]) -> None:
        self.to_server, self.from_server = to_server, from_server
        self.edits = 0

    def exchange(self, method: str, params: dict[str, Any], **more: int) -> Any:
        """Sends a message, and returns the next that comes."""
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.to_server.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.to_server.flush()
        length = int(self.from_server.readline().split(b":")[1])
        self.from_server.readline()
        return json.loads(self.from_server.read(length))

    def set_line(self, line: int, text: str, errors: int) -> None:
        self.edits += 1
        text = text.replace("y = ", f"y = {self.edits} * ")  # so that each text is new
        span = {"start": {"line": line, "character": 0}, "end": {"line": line + 1, "character": 0}}
        change = {
            "textDocument": DOCUMENT,
            "contentChanges": [{"range": span, "text": text + "\n"}],
        }
        found = self.exchange("textDocument/didChange", change)["params"]["diagnostics"]
        assert len(found) == errors, found

    def ask(self, method: str, params: dict[str, Any]) -> None:
        answer = self.exchange(f"textDocument/{method}", {"textDocument": DOCUMENT, **params}, id=1)
        assert answer.get("result"), answer


def report(name: str, work: Callable[..., None], *arguments: Any) -> None:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        work(*arguments)
        times.append((time.perf_counter() - start) * 1e3)
    print(f"{name:<34}{statistics.median(times):7.1f} ms, at most {max(times):.1f}")


def main() -> None:
    lines = long_script()
    line = len(lines) + 1
    command = [sys.argv[1] if len(sys.argv) > 1 else "build/gk", "lsp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        gk = Connection(server.stdin, server.stdout)
        gk.exchange("initialize", {"capabilities": {}}, id=1)
        item = {**DOCUMENT, "text": "".join(lines) + EDITED}
        start = time.perf_counter()
        gk.exchange("textDocument/didOpen", {"textDocument": item})
        count = len(item["text"].splitlines())
        print(f"opening {count} lines: {(time.perf_counter() - start) * 1e3:.1f} ms")
        report("diagnostics, of a half-written line", gk.set_line, line, "    y = x - mean(x,", 1)
        report("diagnostics, of a wrong rank", gk.set_line, line, "    y = x[0, 0, 0]", 1)
        report("diagnostics, of no error", gk.set_line, line, "    y = x - mean(x, axis=0)", 0)
        for method in ("hover", "completion", "signatureHelp", "references"):
            report(method, gk.ask, method, {"position": {"line": line, "character": 22}})
        first, last = ({"line": line + more, "character": 0} for more in (-60, 3))
        report(
            "inlay hints for 60 lines",
            gk.ask,
            "inlayHint",
            {"range": {"start": first, "end": last}},
        )


if __name__ == "__main__":
    main()
