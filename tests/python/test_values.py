"""Python's and NumPy's values keep their meaning on the way into gk and out of it."""

import operator

import gk
import numpy as np
import pytest
from numpy.testing import assert_array_equal

DTYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()
module = gk.compile("fn add(a, b) { return a + b }")


def extremes(dtype):
    if dtype == "?":
        return np.array([False, True])
    limits = np.finfo(dtype) if "f" in dtype else np.iinfo(dtype)
    return np.array([limits.min, limits.max], dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_scalars_keep_their_type_and_value(dtype):
    both = extremes(dtype)
    for scalar in both:
        one, several = gk.eval("(a, b)", a=scalar, b=[scalar, both[0]])
        assert type(one) is type(scalar) and one == scalar
        assert_array_equal(np.asarray(several), np.array([scalar, both[0]]), strict=True)


def test_numpy_scalars_promote_as_in_numpy_and_pythons_do_not():
    small, single = np.array([200], "u1"), np.array([0.1], "f4")
    for array, number in (
        (small, np.int64(100)),
        (small, 10),
        (small, np.uint8(10)),
        (single, np.float64(0.1)),
        (single, 0.1),
        (single, np.float16(0.1)),
        (single, [np.float64(0.1), 2]),
        (small, [[np.int16(100)], [np.int16(-300)]]),
        (single, list(np.linspace(0, 1, 100))),
    ):
        assert_array_equal(module.add(array, number), array + number, strict=True)
    times = np.array([1_700_000_001, 1_700_000_002, 1_700_000_003])
    assert_array_equal(gk.eval("t - m", t=times, m=times.mean()), [-1.0, 0.0, 1.0], strict=True)
    assert gk.eval("a * a", a=np.float64(1e30)) == 1e30 * 1e30


def test_a_numpy_scalar_is_a_size_or_an_axis_and_compiles_once():
    x = np.arange(6.0).reshape(2, 3)
    for axis in (np.int64(0), np.int64(1), np.uint8(0), (np.int32(1),)):
        assert_array_equal(gk.eval("sum(x, axis=axis)", x=x, axis=axis), x.sum(axis))
    assert gk.eval("zeros(shape)", shape=(np.int64(2), 3)).shape == (2, 3)
    assert_array_equal(gk.eval("x[:, :n]", x=x, n=np.int16(2)), x[:, :2])
    assert gk.eval("pad(x, 1, mode=mode)", x=x, mode=np.str_("edge")).shape == (4, 5)
    module.add(x, np.float32(5))
    before = gk.stats()["cpu"]
    assert module.add(x, np.float32(7))[0, 0] == 7
    after = gk.stats()["cpu"]
    assert all(after[name] == before[name] for name in ("compiles", "disk_hits"))


@pytest.mark.parametrize(
    "scalar", [np.timedelta64(1, "ns"), np.datetime64(1, "ns"), np.clongdouble(1), np.longdouble(1)]
)
def test_a_scalar_of_a_type_that_gk_lacks_is_refused(scalar):
    for value in (scalar, [scalar]):
        with pytest.raises(gk.Error, match="'b'.*no element type"):
            module.add(np.ones(1), value)


class Kilometres(np.ndarray):
    pass


class Exported:
    units = "km"

    def __dlpack__(self, **options):
        return np.ones(3).__dlpack__(**options)

    def __dlpack_device__(self):
        return (1, 0)


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x.view(Kilometres),
        lambda x: Exported(),
        lambda x: pytest.importorskip("pint").Quantity(x, "km"),
        lambda x: pytest.importorskip("pandas").Index(x, name="km"),
    ],
)
def test_units_and_labels_are_never_dropped(make):
    x = np.ones(3)
    for call in (lambda y: module.add(x, y), lambda y: module.add(y, x)):
        with pytest.raises(gk.Error, match="units or labels"):
            call(make(x))
    with pytest.raises(gk.Error, match=r"out\[0\].*units or labels"):
        module.add(x, x, out=make(x))


def test_a_mapped_file_is_a_plain_array():
    np.save("x.npy", np.arange(3))
    assert_array_equal(module.add(np.load("x.npy", mmap_mode="r"), 1), [1, 2, 3])


def test_a_0d_result_of_numpy_arrays_is_a_numpy_scalar():
    total = gk.eval("sum(x)", x=np.array([1.004, 2.0]))
    assert type(total) is np.float64 and round(total, 2) == 3 and f"{total:.1f}" == "3.0"
    assert module.add(total, 1) * 2 == (total + 1) * 2


def test_a_0d_array_of_gk_acts_as_a_number():
    two, tenth = gk.eval("(1 + 1, 0.1)")
    for compare in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
        for other in (1, 2, 2.0, 2.5, np.float64(2)):
            assert compare(two, other) == compare(2, other)
            assert compare(other, two) == compare(other, 2)
        assert compare(tenth, 0.1) == compare(np.float32(0.1), 0.1)
        assert compare(two, tenth) == compare(2, 0.1)
    assert (f"{two} {two:03d} {tenth} {tenth:.3f}", round(tenth, 2), "abc"[two]) == (
        "2 002 0.1 0.100",
        0.1,
        "c",
    )
    for half in gk.eval("(f16(0.1), bf16(0.1))"):
        assert half == 0.1 and half != 0.101 and half < 1e300 and str(half) == "0.1"
    with pytest.raises(gk.Error, match="no single number"):
        operator.eq(gk.eval("[1, 2]"), [1, 2])
    with pytest.raises(TypeError):
        hash(two)
