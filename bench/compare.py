"""Times gk beside the peers that are installed, checks its results, and writes a table and a chart.

python3 bench/compare.py [--device cuda|cpu] [--build build] [--output FOLDER] [WORKLOAD...]
"""

import argparse
import importlib.util
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import peers

HERE = Path(__file__).resolve().parent
Times = dict[str, dict[str, float]]  # µs, by program and then by workload


def output_of(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), cwd=HERE.parent, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def times_in(text: str) -> dict[str, float]:
    return {name: float(us) for name, us in re.findall(r"^(\w+)\t([\d.]+)", text, re.MULTILINE)}


def time_peers(on_gpu: bool, only: list[str], scratch: Path) -> Times:
    times = {}
    for name in peers.GPU_PEERS if on_gpu else peers.CPU_PEERS:
        if importlib.util.find_spec(name.split(".")[0]):
            times[name] = times_in(output_of(sys.executable, HERE / "peers.py", name, *only))
    if on_gpu and shutil.which("nvcc") and not only:
        output_of("nvcc", "-O3", "-arch=native", HERE / "cub.cu", "-o", scratch / "cub")
        times["CUB"] = times_in(output_of(scratch / "cub"))
    return times


def check(row: dict[str, str], program: list[object], scratch: Path) -> None:
    """Holds gk's result at the CPU's sizes against NumPy's in f64."""
    numpy = peers.NumPy()
    arguments = [numpy.argument(text) for text in row["cpu_arguments"].split()]
    names = [f"x{i}" for i in range(len(arguments))]
    given = []
    for name, value in zip(names, arguments, strict=True):
        np.save(scratch / name, value)
        given.append(f"{name}={scratch / name}.npy" if np.ndim(value) else f"{name}={value}")
    call = f'import "{HERE}/workloads.gk"; {row["kernel"]}({", ".join(names)})'
    output_of(*program, "eval", call, *given, "-o", scratch / "found.npz")
    wide = [x.astype("f8") if np.ndim(x) and x.dtype.kind == "f" else x for x in arguments]
    right: Any = getattr(numpy, row["kernel"])(*wide)
    with np.load(scratch / "found.npz") as found:
        for a, b in zip(
            found.values(), right if isinstance(right, tuple) else [right], strict=True
        ):
            if row["name"] == "kmeans_assign":
                assert np.mean(a != b) < 1e-4, "more labels differ than near ties explain"
                continue
            # Each side draws its own random numbers, and a sum's error goes by its terms' size.
            tolerance = 5e-3 if row["name"] == "monte_carlo" else 1e-4
            np.testing.assert_allclose(
                a, b, atol=tolerance * max(np.abs(b).max(), 1e-3), err_msg=row["name"]
            )


def ratios(times: Times) -> dict[str, float]:
    """gk's time over the best peer's."""
    others = [theirs for name, theirs in times.items() if name != "gk"]
    return {
        name: us / min(theirs.get(name, np.inf) for theirs in others)
        for name, us in times["gk"].items()
    }


def table(times: Times, rows: list[dict[str, str]], on_gpu: bool) -> str:
    lines = [["workload", *times, "gk ÷ best peer", *(["target"] if on_gpu else [])]]
    lines.append(["---"] + ["--:"] * (len(lines[0]) - 1))
    for row in rows:
        name, ratio = row["name"], ratios(times)[row["name"]]
        cells = [f"{theirs[name]:.0f}" if name in theirs else "–" for theirs in times.values()]
        target = row["target"] + (", missed" if ratio > float(row["target"]) else "")
        lines.append([name, *cells, f"{ratio:.3f}", *([target] if on_gpu else [])])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def chart(times: Times) -> str:
    """A dot for each peer: its time over gk's, on a logarithmic axis."""
    colours = ["#d55e00", "#e69f00", "#0072b2", "#009e73", "#cc79a7"]
    height = 20 * len(times["gk"]) + 70

    def x_of(ratio: float) -> str:
        return f"{190 + 62 * np.log2(np.clip(ratio, 0.6, 512)):.1f}"

    parts = [f'<rect width="780" height="{height}" fill="white"/>']
    for tick in (1, 2, 4, 8, 16, 32, 64, 128, 256, 512):
        stroke = "black" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x_of(tick)} 28V{height - 40}" stroke="{stroke}"/>')
        parts.append(
            f'<text x="{x_of(tick)}" y="{height - 26}" text-anchor="middle">{tick}×</text>'
        )
    parts.append(f'<text x="190" y="{height - 8}">time ÷ gk’s: right of 1×, gk is faster</text>')
    for line, name in enumerate(times["gk"]):
        parts.append(f'<text x="130" y="{44 + 20 * line}" text-anchor="end">{name}</text>')
    for place, (peer, colour) in enumerate(zip(list(times)[1:], colours, strict=False)):
        parts.append(f'<text x="{190 + 115 * place}" y="18" fill="{colour}">● {peer}</text>')
        for line, (name, us) in enumerate(times["gk"].items()):
            if name in times[peer]:
                centre = f'cx="{x_of(times[peer][name] / us)}" cy="{40 + 20 * line}"'
                parts.append(f'<circle {centre} r="4.5" fill="{colour}" opacity="0.8"/>')
    frame = f'viewBox="0 0 780 {height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--output", type=Path, default=Path())
    parser.add_argument("only", nargs="*", metavar="WORKLOAD")
    options = parser.parse_args()
    build, on_gpu = options.build.resolve(), options.device != "cpu"
    rows = [row for row in peers.workloads() if not options.only or row["name"] in options.only]
    rows = [row for row in rows if on_gpu or hasattr(peers.NumPy, row["kernel"])]
    ours = output_of(build / "gk_bench", "--device", options.device, "workloads", *options.only)
    print(ours, flush=True)
    times = {"gk": {row["name"]: times_in(ours)[row["name"]] for row in rows}}
    with tempfile.TemporaryDirectory() as scratch:
        times |= time_peers(on_gpu, options.only, Path(scratch))
        text = table(times, rows, on_gpu)
        print(text)
        print(f"best peer ÷ gk: {1 / statistics.geometric_mean(ratios(times).values()):.2f}")
        (options.output / "comparison.md").write_text(text)
        (options.output / "comparison.svg").write_text(chart(times))
        for row in rows:
            if hasattr(peers.NumPy, row["kernel"]):
                check(row, [build / "gk", "--device", options.device], Path(scratch))
    print("gk's results agree with NumPy's")


if __name__ == "__main__":
    main()
