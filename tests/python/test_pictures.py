"""`plot` and `show`."""

import numpy as np
import pytest
from conftest import gk
from PIL import Image


def drawn(call):
    gk("eval", f'{call}, to="out.png")')
    return np.asarray(Image.open("out.png").convert("RGB")).astype(int)


def test_a_line_goes_where_its_values_are():
    red, _, blue = drawn("plot(arange(100) ** 2").transpose(2, 0, 1)
    rows, columns = np.nonzero(blue > red + 60)
    middle = rows[columns == (columns.min() + columns.max()) // 2].mean()
    assert (rows.max() - middle) / (rows.max() - rows.min()) == pytest.approx(0.25, abs=0.02)


def test_one_spike_among_many_points_shows():
    flat, spiked = (
        drawn(f"plot(f32(arange(10_000_000) == 0) + (arange(10_000_000) == {at})")
        for at in (-1, 5_432_101)
    )
    rows, columns, _ = np.nonzero(flat != spiked)
    assert 0 < rows.max() < 30 and 0.5 < columns.mean() / flat.shape[1] < 0.6


@pytest.mark.parametrize(
    "data",
    ["zeros([9, 9])", "full([9, 9], nan)", "log(normal([99, 9], seed=1) > 0)", "ones([1, 1])"],
)
def test_awkward_data(data):
    for call in (f"show({data}", f"plot(reshape({data}, -1)"):
        assert len(np.unique(drawn(call))) > 1
        assert len(gk("eval", call + ")").stdout.splitlines()) > 1


def test_the_terminal_gets_tick_labels():
    text = gk("eval", "x = linspace(0, 8, 50); plot(x, 100 * x)").stdout
    assert "800" in text and "8" in text.splitlines()[-1]
