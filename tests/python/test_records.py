"""Dicts as records, through the Python package."""

from collections import OrderedDict

import gk
import numpy as np
import pytest
from numpy.testing import assert_array_equal

MODULE = gk.compile("""
kernel slopes(layers, x) {
    for layer in layers { x = layer.w @ x + layer.b }
    return grad(sum(x), layers)
}
kernel extremes(x) { return (low=min(x, axis=0), high=max(x, axis=0)) }
""")
x = np.array([[1, 5], [3, 2]], "f4")


def test_dicts_go_in_and_come_out():
    first, second = MODULE.slopes([{"w": x, "b": 0.5}, {"w": x.T, "b": x[0]}], x[1])
    assert list(first) == ["w", "b"]
    assert_array_equal(first["w"], np.outer(x.sum(1), x[1]), strict=True)
    assert_array_equal(second["b"], np.ones(2, "f4"), strict=True)


def test_a_dict_keeps_its_order_and_any_names():
    p = OrderedDict([("a.b", x), ("größe", (x, "text", 2))])
    p.move_to_end("a.b")
    assert_array_equal(gk.eval("p[0][0] * p.größe[2] + p['a.b']", p=p), 3 * x)


def test_tuples_nest_only_beside_a_record():
    assert len(gk.eval("(x, x), x", x=x)) == 3
    (_, _), record = gk.eval("(x, x), (y=x)", x=x)
    assert_array_equal(record["y"], x)


def test_out_is_matched_by_name():
    out = {"high": np.empty(2, "f4"), "low": np.empty(2, "f4")}
    assert MODULE.extremes(x, out=out) is out
    assert_array_equal([out["low"], out["high"]], [[1, 2], [3, 5]])
    with pytest.raises(gk.Error, match="low"):
        MODULE.extremes(x, out={"high": out["high"], "least": out["low"]})


def test_pytorch_gets_its_own_tensors():
    torch = pytest.importorskip("torch")
    for _ in range(2):  # the second call takes the shortcut
        assert MODULE.extremes(torch.tensor(x))["high"].equal(torch.tensor([3.0, 5.0]))
    squared = gk.eval("map(square, p)", p={"w": torch.tensor([3.0])})
    assert squared["w"].equal(torch.tensor([9.0]))


def test_an_operator_gives_a_dict():
    torch = pytest.importorskip("torch")
    from gk.torch import op

    given = torch.tensor(x, requires_grad=True)
    op(MODULE.extremes)(given)["high"].sum().backward()
    assert given.grad.tolist() == [[0, 1], [1, 0]]


def test_dask_gives_a_dict_of_its_arrays():
    da = pytest.importorskip("dask.array")
    from gk import dask

    both = gk.compile("fn both(x) { return (up=x + 1, down=x - 1) }").both
    result = dask.elementwise(both, da.from_array(x, chunks=1))
    assert_array_equal(result["down"].compute(), x - 1)


def test_types_backward_passes_and_labels_go_through_dicts():
    line = gk.compile("kernel line(p, x) { return (y=p.w * x + p.b, size=sum(x)) }").line
    p = {"w": x[0], "b": x[1]}
    assert [each.shape for each in line.result_types(p, x)] == [(2, 2), ()]
    by_p, by_x = line.vjp()(p, x, {"size": None, "y": np.ones((2, 2), "f4")})
    assert_array_equal([by_p["w"], by_p["b"], *by_x], [[4, 7], [2, 2], [1, 5], [1, 5]])
    series = pytest.importorskip("pandas").Series([1.0, 2.0], index=["a", "b"])
    assert line({"w": 2, "b": 1}, series)["y"].to_dict() == {"a": 3, "b": 5}


def test_what_is_no_record_is_refused():
    cycle = {"x": x}
    cycle["again"] = cycle
    for bad, cause in [({1: x}, "strings"), (cycle, "too deep"), ({"a": object()}, "'p'")]:
        with pytest.raises(gk.Error, match=cause):
            gk.eval("y", p=bad, y=x)
