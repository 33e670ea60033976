"""The lists of workloads: that of workloads.tsv, and two sweeps. README.md describes a row."""

import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gk

HERE = Path(__file__).resolve().parent
ARRAY = re.compile(r"(\w+)(?:\((.*)\))?:(\w+)(\[.*\])")


@dataclass(frozen=True)
class Workload:
    name: str
    family: str
    kernel: str
    type: str
    sizes: str
    arguments: str

    @property
    def source(self) -> Path:
        name = f"scripts/{self.kernel}" if self.family == "scripts" else self.family
        return HERE / "workloads" / f"{name}.gk"

    def make_arguments(self) -> list[Any]:
        """Numbers, and arrays on gk's default device."""
        sizes = dict(size.split("=") for size in self.sizes.split())
        preamble = (HERE / "workloads/inputs.gk").read_text()
        arguments: list[Any] = []
        for word in self.arguments.split():
            word = re.sub(r"\b[a-z]+\b", lambda name: sizes.get(name[0], name[0]), word)
            if array := ARRAY.fullmatch(word):
                filler, parameter, dtype, shape = array.groups()
                call = f"{filler}({shape}, {len(arguments)}, {parameter or ''})"
                arguments.append(gk.eval(f"{preamble}\n{dtype.replace('T', self.type)}({call})"))
            else:
                arguments.append(int(word))
        gk.synchronize()
        return arguments


def _table(on_gpu: bool) -> Iterator[Workload]:
    with open(HERE / "workloads.tsv") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            dtype = row["type"] if on_gpu else row["type"].replace("bf16", "f32")
            sizes = row["gpu_sizes" if on_gpu else "cpu_sizes"]
            yield Workload(
                row["name"], row["family"], row["kernel"], dtype, sizes, row["arguments"]
            )


def _products() -> Iterator[Workload]:
    shapes = [
        (4096, 4096, 4096),
        (1024, 1024, 1024),
        (2047, 2049, 2051),
        (8192, 512, 8192),
        (512, 16384, 512),
        (65536, 64, 256),
        (16, 8192, 8192),
        (3000, 1000, 5000),
    ]
    layouts = {
        "product": "[n,k] [k,m]",
        "product_tn": "[k,n] [k,m]",
        "product_nt": "[n,k] [m,k]",
        "product_tt": "[k,n] [m,k]",
    }
    rows = [
        (kernel, "n={} k={} m={}".format(*shape), layout)
        for shape in shapes
        for kernel, layout in layouts.items()
    ]
    for sizes in ("b=64 n=512 k=64 m=512", "b=4096 n=64 k=64 m=64", "b=500 n=100 k=200 m=50"):
        rows.append(("product", sizes, "[b,n,k] [b,k,m]"))
    for sizes in ("b=32 n=56 c=64", "b=32 n=14 c=256"):
        rows.append(("convolution", sizes, "[b,n,n,c] [3,3,c,c]"))
    for dtype, (kernel, sizes, layout) in itertools.product(("f16", "bf16", "f32"), rows):
        yield Workload(
            f"{kernel} {dtype} {sizes}",
            "products",
            kernel,
            dtype,
            sizes,
            layout.replace("[", "noise:T["),
        )


def _order() -> Iterator[Workload]:
    for filler in ("fractions", "ascending", "equal", "skewed"):
        rows = [
            ("sorted", f"n={max(2**24 >> bits, 1)} m={2**bits}", f"{filler}:T[n,m]")
            for bits in (1, 3, 5, 7, 10, 13, 16, 20, 26)
        ]
        rows += [
            ("top", f"n=512 m=65536 k={2**bits}", f"{filler}:T[n,m] k") for bits in range(0, 13, 3)
        ]
        rows += [
            ("group_sum", f"n={2**25} k={2**bits}", f"{filler}(k):i32[n] noise:T[n] k")
            for bits in range(0, 25, 4)
        ]
        for kernel, sizes, arguments in rows:
            yield Workload(f"{kernel} {filler} {sizes}", "order", kernel, "f32", sizes, arguments)


def suite(name: str, on_gpu: bool, filters: list[str]) -> list[Workload]:
    """With filters, only the rows of those families, or whose names start with one of them."""
    rows = {"workloads": _table(on_gpu), "products": _products(), "order": _order()}[name]
    return [
        row
        for row in rows
        if not filters or row.family in filters or row.name.startswith(tuple(filters))
    ]
