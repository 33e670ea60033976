"""Public reference data, from the folder GK_REFERENCE_DATA."""

import csv
import zipfile

import numpy as np
import pytest
from conftest import ROOT, gk
from PIL import Image

# CUDA's documented bounds in ulp, for f32 and f64.
CUDA_ULP = {
    "arctan": (2, 2),
    "cbrt": (1, 1),
    "cos": (2, 2),
    "exp": (2, 1),
    "expm1": (1, 1),
    "log": (1, 1),
    "log1p": (1, 1),
    "log2": (1, 1),
    "sin": (2, 2),
    "tanh": (2, 1),
}


def evaluated(expression, *arguments):
    gk("eval", expression, *arguments, "-o", "result.npy")
    return np.load("result.npy")


def rows_of(path):
    with open(path) as file:
        return list(csv.DictReader(line for line in file if not line.startswith("#")))


def ordinal(bits, width):
    """Floats in order, as integers."""
    sign = 1 << (8 * width - 1)
    return sign - bits if bits & sign else bits


@pytest.mark.parametrize("width", [4, 8])
@pytest.mark.parametrize("name", CUDA_ULP)
def test_float_functions(data, name, width):
    rows = rows_of(data / f"numpy-umath/umath-validation-set-{name}.csv")
    rows = [row for row in rows if row["dtype"] == f"np.float{8 * width}"]
    assert len(rows) > 50
    x, right = (
        np.array([int(row[key], 16) for row in rows], f"u{width}") for key in ("input", "output")
    )
    np.save("x.npy", x.view(f"f{width}"))
    found = evaluated(f"{name}(x)", "x=x.npy")
    is_nan = np.isnan(right.view(found.dtype))
    assert (np.isnan(found) == is_nan).all()
    for row, a, b, skip in zip(
        rows, found.view(x.dtype).tolist(), right.tolist(), is_nan, strict=True
    ):
        bound = max(int(row["ulperrortol"]), CUDA_ULP[name][width // 8])
        assert skip or abs(ordinal(a, width) - ordinal(b, width)) <= bound, row


def test_nist_means_and_deviations(data):
    rows = rows_of(data / "nist-strd/certified.csv")
    assert len(rows) == 5
    for row in rows:
        mean, deviation = evaluated(
            "[mean(x), std(x, ddof=1)]", f"x={data}/nist-strd/{row['dataset']}.txt"
        )
        assert mean == pytest.approx(float(row["mean"]), rel=1e-13, abs=0)
        assert deviation == pytest.approx(float(row["sd"]), rel=1e-8, abs=0)


def test_option_prices(data):
    path = data / "black-scholes/haug.csv"
    columns = ", ".join(
        f'load("{path}", "{name}")'
        for name in ("spot", "strike", "time", "rate", "vol", "dividend_yield")
    )
    calls, puts = evaluated(
        f'import "{ROOT}/examples/black_scholes.gk"\nstack(black_scholes({columns}))'
    )
    rows = rows_of(path)
    assert len(rows) == 43
    for row, call, put in zip(rows, calls, puts, strict=True):
        assert (call if row["type"] == "call" else put) == pytest.approx(
            float(row["price"]), abs=1e-4
        )


def test_numpy_files(data):
    paths = sorted((data / "npy").glob("*.np[yz]"))
    assert len(paths) == 8
    for path in paths:
        members = (
            [name[:-4] for name in zipfile.ZipFile(path).namelist()]
            if path.suffix == ".npz"
            else [None]
        )
        for member in members:
            call = f'load("{path}", "{member}")' if member else f'load("{path}")'
            try:
                right = np.load(path)[member] if member else np.load(path)
            except ValueError:
                right = np.array(None)
            cause = {"O": "pickled", "V": "records", "U": "strings", "S": "strings"}.get(
                right.dtype.kind
            )
            if cause:
                assert cause in gk("eval", call, status=1).stderr
            else:
                np.testing.assert_array_equal(evaluated(call), right, strict=True)


def test_tables(data):
    penguins = data / "csv/penguins.csv"
    for name in ("bill_length_mm", "body_mass_g", "year"):
        right = [float(row[name].replace("NA", "nan")) for row in rows_of(penguins)]
        np.testing.assert_array_equal(evaluated(f'load("{penguins}", "{name}")'), right)
    assert "row 2, column 'species'" in gk("eval", f'load("{penguins}")', status=1).stderr
    co2 = data / "csv/co2-annmean-mlo.csv"
    np.testing.assert_array_equal(
        evaluated("x", f"x={co2}"), np.loadtxt(co2, delimiter=",", skiprows=1)
    )


def test_image(data):
    path = data / "images/camera.png"
    np.testing.assert_array_equal(
        evaluated("x", f"x={path}"), np.array(Image.open(path)), strict=True
    )
