"""The table, the summary and the chart of a comparison."""

import math
import statistics
from html import escape

Times = dict[str, dict[str, float]]  # µs, by program and then by workload


def ratios(times: Times) -> dict[str, float]:
    """gk's time over the best peer's."""
    others = [theirs for name, theirs in times.items() if name != "gk"]
    best = {name: min(theirs.get(name, math.inf) for theirs in others) for name in times["gk"]}
    return {name: us / best[name] for name, us in times["gk"].items() if best[name] < math.inf}


def table(times: Times) -> str:
    lines = [["workload", *times, "gk ÷ best peer"], ["---"] + ["--:"] * (len(times) + 1)]
    for name, ratio in ratios(times).items():
        cells = [f"{theirs[name]:.0f}" if name in theirs else "–" for theirs in times.values()]
        lines.append([name, *cells, f"{ratio:.2f}"])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def summary(times: Times) -> str:
    each = ratios(times)
    worst = max(each, key=each.__getitem__)
    mean = statistics.geometric_mean(each.values())
    return (
        f"gk ÷ best peer over {len(each)} workloads: geometric mean {mean:.2f}, "
        f"median {statistics.median(each.values()):.2f}, worst {each[worst]:.2f} ({worst})"
    )


def chart(times: Times) -> str:
    """A dot for each peer: its time over gk's, on a logarithmic axis, from gk's best row down."""
    colours = ["#e69f00", "#0072b2", "#009e73", "#d55e00", "#cc79a7"]
    each = ratios(times)
    names = sorted(each, key=each.__getitem__)
    height = 14 * len(names) + 90

    def x_of(ratio: float) -> str:
        return f"{320 + 48 * math.log2(min(max(ratio, 0.1), 512)):.1f}"

    parts = [f'<rect width="780" height="{height}" fill="white"/>']
    for tick in (2.0**power for power in range(-3, 10)):
        stroke = "black" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x_of(tick)} 44V{height - 40}" stroke="{stroke}"/>')
        for y in (38, height - 26):
            parts.append(f'<text x="{x_of(tick)}" y="{y}" text-anchor="middle">{tick:g}×</text>')
    parts.append(f'<text x="320" y="{height - 8}">time ÷ gk’s: right of 1×, gk is faster</text>')
    for line, name in enumerate(names):
        parts.append(f'<text x="150" y="{58 + 14 * line}" text-anchor="end">{escape(name)}</text>')
    for place, (peer, colour) in enumerate(zip(list(times)[1:], colours, strict=False)):
        parts.append(f'<text x="{190 + 115 * place}" y="18" fill="{colour}">● {peer}</text>')
        for line, name in enumerate(names):
            if name in times[peer]:
                centre = f'cx="{x_of(times[peer][name] / times["gk"][name])}" cy="{54 + 14 * line}"'
                parts.append(f'<circle {centre} r="4" fill="{colour}" opacity="0.8"/>')
    frame = f'viewBox="0 0 780 {height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])
