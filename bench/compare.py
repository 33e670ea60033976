"""Times gk beside the peers that are installed, checks its results against PyTorch's, and writes
the times, a table and a chart. It needs PyTorch and gk's Python package.

All peers compile side by side. Then each has the device to itself while it is timed.
"""

import argparse
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import report
from peers.libraries import PEERS
from suites import HERE, Workload, suite

# The shares of the processes that compile.
CORES = {"gk": 3, "torch.compile": 8, "JAX": 4}
Rows = dict[str, dict[str, dict[str, float]]]  # by peer and then by workload


def installed_peers(options: argparse.Namespace) -> list[str]:
    if options.suite != "workloads":
        return ["gk", "PyTorch"]
    absent = "CuPy" if options.device == "cpu" else "NumPy"
    return [
        name
        for name, peer in PEERS.items()
        if name != absent and importlib.util.find_spec(peer.library)
    ]


def measure(options: argparse.Namespace) -> Rows:
    peers = options.peers or installed_peers(options)
    cores = {name: CORES[name] for name in peers if name in CORES}
    environment = {**os.environ, "GK_DEVICE": options.device, "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    workers = []
    for name in peers:
        shares = max(options.jobs * cores[name] // sum(cores.values()), 1) if name in cores else 1
        for share in range(shares):
            words = [name, options.device, options.suite, str(share), str(shares), *options.filters]
            process = subprocess.Popen(
                [sys.executable, HERE / "measure.py", *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=environment,
            )
            workers.append((name, process))
    for _, process in workers:
        assert process.stdout
        process.stdout.readline()
    print("all is compiled", flush=True)
    if options.pause:
        input("press Enter to start the timing\n")
    rows: Rows = {name: {} for name in peers}
    for name, process in workers:
        assert process.stdin and process.stdout
        if process.poll() is None:
            print(file=process.stdin, flush=True)
        for line in process.stdout:
            row = json.loads(line)
            rows[name][row.pop("name")] = row
            (options.output / f"{options.suite}.json").write_text(json.dumps(rows))
    for _, process in workers:
        process.wait()
    return rows


def build_cub(folder: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(["nvcc", "-O3", "-arch=native", HERE / "cub.cu", "-o", f"{folder}/cub"])


def time_cub(folder: str) -> dict[str, float]:
    lines = subprocess.check_output([f"{folder}/cub"], text=True).splitlines()
    return {name: float(us) for name, us in map(str.split, lines)}


def tolerance(workload: Workload) -> float:
    """PyTorch rounds halves after each operation, and positions differ at near ties."""
    chooses = workload.kernel in (
        "nearest",
        "kmeans_assign",
        "neighbours_10",
        "top_8_experts",
        "grey",
    )
    return 2e-2 if workload.type in ("f16", "bf16") or chooses else 1e-3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--suite", default="workloads", choices=["workloads", "products", "order"])
    parser.add_argument("--peer", dest="peers", action="append", choices=PEERS)
    parser.add_argument("--output", type=Path, default=Path())
    jobs = min(os.cpu_count() or 1, 15)
    parser.add_argument("--jobs", type=int, default=jobs, help="processes that compile at once")
    parser.add_argument("--pause", action="store_true", help="wait between compiling and timing")
    parser.add_argument("filters", nargs="*", help="families, or the starts of workloads' names")
    options = parser.parse_args()
    workloads = suite(options.suite, options.device != "cpu", options.filters)
    wants_cub = options.device != "cpu" and options.suite == "workloads" and not options.peers
    options.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        nvcc = build_cub(folder) if wants_cub and shutil.which("nvcc") else None
        rows = measure(options)
        times = {
            peer: {each.name: own[each.name]["us"] for each in workloads if each.name in own}
            for peer, own in rows.items()
        }
        if nvcc and nvcc.wait() == 0:
            times["CUB"] = time_cub(folder)
    print(report.table(times), report.summary(times), sep="\n")
    (options.output / f"{options.suite}.md").write_text(report.table(times))
    (options.output / f"{options.suite}.svg").write_text(report.chart(times))

    checked = {
        each: rows["PyTorch"][each.name].get("distance", 0)
        for each in workloads
        if each.name in rows.get("PyTorch", {})
    }
    problems = [
        f"{each.name} differs from PyTorch's result by {off:.1e}"
        for each, off in checked.items()
        if not off <= tolerance(each)
    ]
    problems += [
        f"{each.name} was not timed or not checked"
        for each in workloads
        if each.name not in times["gk"] or each not in checked
    ]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
