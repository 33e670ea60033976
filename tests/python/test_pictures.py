"""`plot` and `show`."""

import base64
import io
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import gk, script
from PIL import Image

SVG = "{http://www.w3.org/2000/svg}"
BLUE, ORANGE = "#0072b2", "#d55e00"


def drawn(call):
    gk("eval", f'{call}, to="out.png")')
    return np.asarray(Image.open("out.png").convert("RGB")).astype(int)


def svg(call):
    gk(script(f'{call}, to="out.svg")'))
    return ElementTree.parse("out.svg").getroot()


def texts(root):
    return [text.text for text in root.iter(SVG + "text")]


def strokes(root, colour=BLUE):
    """Each piece of the first path of that colour, as its points."""
    path = next(path for path in root.iter(SVG + "path") if path.get("stroke") == colour)
    return [
        np.array(re.findall(r"([\d.]+) ([\d.]+)", piece), float)
        for piece in path.get("d").split("M")[1:]
    ]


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
    assert 0 < rows.min() < 40 and 0.5 < columns.mean() / flat.shape[1] < 0.6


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


def test_lines_are_smooth_and_keep_off_the_frame():
    pixels = drawn("plot(sin(linspace(0, 6, 100))")
    red, _, blue = pixels.transpose(2, 0, 1)
    assert len(np.unique(red[blue > red + 20])) > 50
    rows, columns = np.nonzero(blue > red + 60)
    frame_rows = np.nonzero((pixels.max(2) < 80).sum(1) > 600)[0]
    frame_columns = np.nonzero((pixels.max(2) < 80).sum(0) > 380)[0]
    for data, (start, end) in ((rows, frame_rows), (columns, frame_columns)):
        assert start + 10 < data.min() and data.max() < end - 10


@pytest.mark.parametrize(
    ("ends", "options", "labels"),
    [
        ("-0.25, 0.1", "", "−0.25 −0.20 −0.15 −0.10 −0.05 0.00 0.05 0.10"),
        ("1700000010, 1700000050", "", "10 15 20 25 30 35 40 45 50 +1700000000"),
        ("0, 3e12", "", "0.0 0.5 1.0 1.5 2.0 2.5 3.0 ×10¹²"),
        ("1, 1 + 3e-9", "", "0.0 0.5 1.0 1.5 2.0 2.5 3.0 ×10⁻⁹ +1"),
        ("-1.79e308, 1.79e308", "", "−1.5 −1.0 −0.5 0.0 0.5 1.0 1.5 ×10³⁰⁸"),
        ("1e-3, 10", ', yscale="log"', "10⁻³ 10⁻² 10⁻¹ 10⁰ 10¹"),
        ("2, 50", ', yscale="log"', "2 5 10 20 50"),
    ],
)
def test_ticks(ends, options, labels):
    across = "0 1"
    assert " ".join(texts(svg(f"plot(f64([{ends}]){options}"))) == f"{across} {labels}"


def test_points_stand_at_their_ticks_on_a_log_scale():
    root = svg('plot(f64([1, 10, 0, 100, 1000]), yscale="log"')
    first, second = strokes(root)
    grid = [path.get("d") for path in root.iter(SVG + "path") if path.get("stroke") == "#e5e5e5"]
    heights = [float(line.split()[-1]) for line in grid[5:]]
    assert [*first[:, 1], *second[:, 1]] == pytest.approx(heights, abs=0.51)


@pytest.mark.parametrize(
    "arguments",
    [
        "x, (up=x, down=-x)",
        'x, (x, -x), labels=("up", "down")',
        'stack([x, -x], axis=1), labels=("up", "down")',
        "(x, x[:2]), (up=x, down=-x[:2])",
    ],
)
def test_several_series(arguments):
    root = svg(f"x = f64(arange(3)); plot({arguments}")
    (up,), (down,) = strokes(root), strokes(root, ORANGE)
    assert (up[0] == down[0]).all() and up[1, 1] < up[0, 1] < down[1, 1]
    assert texts(root)[-2:] == ["up", "down"]
    lines = gk("eval", f"x = f64(arange(3)); plot({arguments})").stdout.splitlines()
    assert [line.split() for line in lines[-2:]] == [["⠒⠒⠒", "up"], ["+++", "down"]]


@pytest.mark.parametrize(
    ("x", "style", "pieces"),
    [
        ("1, 2, 3", None, 1),
        ("1, 3, 2", None, 3),
        ("1, 2, 3", '"points"', 3),
        ("1, 3, 2", '"line"', 1),
    ],
)
def test_lines_or_points(x, style, pieces):
    assert len(strokes(svg(f"plot(f64([{x}]), f64([1, 2, 3]), style={style}"))) == pieces


@pytest.mark.parametrize(
    "arguments",
    [
        "t, where(abs(t - 3) < 0.5, nan, sin(t))",
        "-t, where(abs(t - 3) < 0.5, nan, sin(t))",
        'cos(t), where(abs(t - 3) < 0.5, nan, sin(t)), style="line"',
    ],
)
def test_a_long_line_looks_like_a_short_one(arguments):
    short, long = (
        drawn(f"t = linspace(0, 6, {count}, dtype=f64); plot({arguments}")
        for count in (8000, 1_000_000)
    )
    assert abs(short - long).max() < 100


def test_a_cloud_of_points_keeps_its_shape():
    pieces = strokes(svg("t = 7 * uniform(100_000, seed=1, dtype=f64); plot(cos(t), sin(t)"))
    points = np.concatenate(pieces)
    low, high = points.min(0), points.max(0)
    radii = np.linalg.norm((2 * points - low - high) / (high - low), axis=1)
    assert 1000 < len(points) < 3000 and abs(radii - 1).max() < 0.01


def test_text_stays_text():
    markup = "</text><script>&amp; $x^2$ ]]> ü μ"
    call = f'plot(f64([1, 2]), title="{markup}", xlabel="a\x1b[2Jb\\nc", ylabel="漢字"'
    root = svg(call)
    assert texts(root)[-4:] == ["漢字", markup, "a [2Jb", "c"]
    assert {each.tag.removeprefix(SVG) for each in root.iter()} == {
        "svg",
        "rect",
        "path",
        "g",
        "text",
    }
    # Only what gk's font lacks is left to the reader's.
    assert [each.text for each in root.iter(SVG + "text") if not each.get("fill-opacity")] == [
        "漢字"
    ]
    text = gk(script(call + ")")).stdout
    assert markup in text and "\x1b" not in text
    assert (drawn(call) < 80).sum() > (drawn("plot(f64([1, 2])") < 80).sum() + 1000


def test_long_text_is_wrapped_and_cut():
    root = svg(f'plot(f64([1, 2]), title="{"word " * 1000}", labels="{"x" * 1000}"')
    *_, fourth, third, second, first, label = texts(root)
    assert first == second == third and fourth.endswith("…") and label.endswith("…")
    assert int(root.get("width")) < 1100


def test_an_image_in_svg_has_the_pixels_of_the_png():
    call = "show(reshape(arange(6), [2, 3]), title='six'"
    image = next(svg(call).iter(SVG + "image"))
    x, y, width, height = (int(image.get(name)) for name in ("x", "y", "width", "height"))
    png = base64.b64decode(image.get("{http://www.w3.org/1999/xlink}href").split(",")[1])
    assert (drawn(call)[y : y + height, x : x + width] == Image.open(io.BytesIO(png))).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ('x, style="dots"', """'style' is "line" or "points", not "dots\""""),
        ('x, yscale="ln"', """'yscale' is "linear" or "log\""""),
        ("x, title=3", "'title' is a string"),
        ('(x, x), labels="a"', "there are 2 series, and 'labels' has 1"),
        ("(x, x, x), (x, x)", "x has 3 series, and y has 2"),
        ("x, x[1:]", "x has 3 elements, and y has 2"),
        ("x, x, x", "for several series, write"),
        ('(x, "a")', "'plot' takes vectors"),
        ("zeros([2, 101])", "at most 100 series"),
        ("zeros([2, 0])", "nothing to plot"),
        ('x, to="out.pdf"', "a .png or .svg file"),
        ('x, to="missing/out.svg"', "cannot write 'missing/out.svg'"),
        ('uniform(300_000, seed=1), uniform(300_000, seed=2), style="line"', "can join 262144"),
    ],
)
def test_mistakes(arguments, message):
    error = gk("eval", f"x = f64(arange(3)); plot({arguments})", status=1).stderr
    assert error.startswith("<eval>:1:") and message in error
    assert list(Path().iterdir()) == []
