"""The labelled arrays of pandas and xarray."""

import gk
import numpy as np
import pytest

pd = pytest.importorskip("pandas")
module = gk.compile("""
kernel saxpy(a, x, y) { return a * x + y }
kernel summary(x, *, axis = None) {
    return x - mean(x, axis=axis, keepdims=true), sum(x, axis=axis)
}
kernel smooth(x) { return pad(x[:-2] + x[2:], 1) }
kernel counts(keys, n) { return bincount(keys, n) }
""")
index = pd.Index(["c", "a", "b"], name="shop")
price = pd.Series([1.5, 2, 4], index, name="price")
frame = pd.DataFrame({"price": price, "qty": [2, 0, 1], "out": 1.0, "a b": 0, "label": "text"})
same_series, same_frame = pd.testing.assert_series_equal, pd.testing.assert_frame_equal


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


def test_a_series_comes_back_as_from_a_ufunc():
    same_series(module.saxpy(2, price, 1), 2 * price + 1)
    same_series(module.saxpy(np.arange(3), y=price, x=frame.qty), np.arange(3) * frame.qty + price)
    same_series(module.saxpy([1, 2, 3], price, 0), price * [1, 2, 3])
    same_series(module.saxpy(2, price[:0], 1), price[:0])
    same_series(module.smooth(price), pd.Series([0, 5.5, 0], index, name="price"))
    centred, total = module.summary(price)
    same_series(centred, price - 2.5)
    assert (total == 7.5, f"{total:.2f}", round(total), type(total)) == (1, "7.50", 8, np.float64)
    out = np.empty(3)
    assert module.saxpy(2, price, 0, out=out) is out and out.tolist() == [3, 4, 8]
    assert module.smooth.result_types(price) == [(gk.DType.f64, (3,))]


def test_a_length_that_is_equal_by_chance_gets_no_labels():
    assert type(module.counts(frame.qty, 3)) is np.ndarray
    assert type(gk.eval("[min(x), mean(x), max(x)]", x=price)) is np.ndarray
    assert type(gk.eval("x[x > 0]", x=price)) is np.ndarray
    assert type(gk.eval("x[1:]", x=price)) is np.ndarray


def test_data_frames():
    square = frame[["price", "qty", "out"]]
    same_frame(module.saxpy(2, square, square.max()), 2.0 * square + square.max())
    for axis in (0, 1):
        same_series(module.summary(square, axis=axis)[1], square.sum(axis=axis))
    same_frame(gk.eval("transpose(t * w[:, None])", t=square, w=price), square.T * price)


def test_labels_that_disagree_are_an_error():
    for other in (price.sort_index(), price[:1], price.reset_index(drop=True)):
        with pytest.raises(gk.Error, match="'y'.*labels of its index differ"):
            module.saxpy(2, price, other)
    with pytest.raises(gk.Error, match=r"out\[0\]"):
        module.saxpy(2, price, 1, out=price.copy())


def test_missing_values_and_other_types():
    large = pd.Series([2**60 + 1, None], dtype="Int64")
    assert module.saxpy(1, large[:1], 1).tolist() == [2**60 + 2]
    same_series(module.saxpy(2, pd.Series([1, None], dtype="Float64"), 0), pd.Series([2, np.nan]))
    for wrong, why in (
        (large, "missing values"),
        (frame.label, "no element type"),
        (frame, "no element type"),
        (price.astype("category"), "no element type"),
        (pd.Series(pd.to_datetime(["2020-01-01"])), "no element type"),
        (index, "to_numpy"),
    ):
        with pytest.raises(gk.Error, match=f"'x'.*{why}"):
            module.saxpy(2, wrong, 1)


def test_eval_reads_columns():
    same_series(gk.eval("price * qty", frame), frame.price * frame.qty)
    same_series(gk.eval("price * qty + out", frame, qty=10), frame.price * 10 + frame.out)
    assert gk.eval("sum(price[qty > 0])", frame) == 5.5
    assert gk.eval("a + 1", {"a": np.arange(2), 3: None}).tolist() == [1, 2]
    for source, table, why in (
        ("prize * qty", frame, "prize"),
        ("price", frame[["price", "price"]], "2 columns named 'price'"),
        ("price", price, "not a Series"),
    ):
        with pytest.raises(gk.Error, match=why):
            gk.eval(source, table)


def test_a_data_array_lines_up_by_its_names(xr):
    places = {"x": [10, 20], "y": [1, 2], "height": ("x", [5, 6]), "run": 7}
    field = xr.DataArray([[1.0, 2], [3, 5]], places, ("x", "y"), "heat")
    gain = xr.DataArray([2.0, 3], {"x": [10, 20]}, name="heat")
    time = xr.DataArray([0.0, 1, 2], dims="t")
    for a, x, y in ((2, field, 1), (gain, field, field.T), (field.T, gain, time)):
        xr.testing.assert_identical(module.saxpy(a, x, y), a * x + y)
    for axis, dim in ((0, "x"), (1, "y"), (None, None)):
        centred, total = module.summary(field, axis=axis)
        xr.testing.assert_identical(centred, field - field.mean(dim))
        xr.testing.assert_identical(total, field.sum(dim))
    assert gk.eval("f[1:]", f=field).dims == ("dim_0", "y")
    dataset = xr.Dataset({"field": field, "gain": gain})
    xr.testing.assert_equal(gk.eval("field * gain + x", dataset), field * gain + field.x)
    with pytest.raises(gk.Error, match="'y'.*labels differ"):
        module.saxpy(1, field, gain[::-1])
    with pytest.raises(gk.Error, match="not of both"):
        module.saxpy(1, time, price)
