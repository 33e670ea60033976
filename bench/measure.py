"""Times a share of a suite in one peer. compare.py starts many of these side by side.

Each compiles all that it will run, prints a line, and waits for a line before it times anything. It
then prints a JSON object for each workload.
"""

import argparse
import json
import math
import statistics
import sys
import time
import warnings
from typing import Any

import gk
from peers.libraries import PEERS, Function, Gk, Peer
from suites import Workload, suite

# Each side draws its own random numbers.
UNCHECKED = ("dropout_norm", "monte_carlo")


def arguments_for(peer: Peer, workload: Workload) -> list[Any]:
    arguments = [x if isinstance(x, int) else peer.take(x) for x in workload.make_arguments()]
    peer.wait(arguments)
    return arguments


def seconds_a_call(peer: Peer, function: Function, arguments: list[Any]) -> float:
    """The median of five batches, with the outputs allocated in each call. Slow work gets fewer."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = function(*arguments)
        peer.wait(result)
        return (time.perf_counter() - start) / calls

    batch(1)
    once = batch(1)
    calls = 200 if once < 1e-4 else 20 if once < 1e-3 else 4 if once < 5e-3 else 1
    batches = 5 if once < 0.02 or peer.device == "cpu" else 3 if once < 0.1 else 0
    return statistics.median([batch(calls) for _ in range(batches)] or [once])


def distance(found: Any, expected: Any) -> float:
    """The greatest of the results' differences, by the relative norm."""
    if isinstance(expected, tuple):
        return max(distance(a, b) for a, b in zip(found, expected, strict=True))
    if found.shape != expected.shape:
        return math.inf
    a, b = (x.cdouble() if x.is_complex() else x.double() for x in (found, expected))
    return float((a - b).norm() / b.norm().clamp(min=1e-30))


def measured(peer: Peer, function: Function, workload: Workload, checks: bool) -> dict[str, float]:
    arguments = arguments_for(peer, workload)
    row = {"us": seconds_a_call(peer, function, arguments) * 1e6}
    ours = Gk(peer.device).version_of(workload) if checks else None
    if ours and workload.kernel not in UNCHECKED:
        found, expected = ours(*arguments), function(*arguments)
        gk.synchronize()
        # PyTorch gives equal keys in any order.
        ties = workload.kernel == "top"
        row["distance"] = distance(found[0], expected[0]) if ties else distance(found, expected)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("peer", "device", "suite"):
        parser.add_argument(name)
    parser.add_argument("share", type=int)
    parser.add_argument("shares", type=int)
    parser.add_argument("filters", nargs="*")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    peer = PEERS[options.peer](options.device)
    everything = suite(options.suite, options.device != "cpu", options.filters)

    functions = {}
    for workload in everything[options.share :: options.shares]:
        try:
            if function := peer.version_of(workload):
                functions[workload] = (
                    peer.prepare(function, arguments_for(peer, workload))
                    if peer.compiles
                    else function
                )
        except Exception as error:
            print(f"{options.peer} cannot compile {workload.name}: {error!s:.300}", file=sys.stderr)
        peer.free_memory()
    print("ready", flush=True)
    input()
    for workload, function in functions.items():
        try:
            row = measured(peer, function, workload, checks=options.peer == "PyTorch")
            print(json.dumps({"name": workload.name, **row}), flush=True)
        except Exception as error:
            print(f"{options.peer} cannot run {workload.name}: {error!s:.300}", file=sys.stderr)
        peer.free_memory()


if __name__ == "__main__":
    main()
