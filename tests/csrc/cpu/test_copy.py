"""The CPU's strided copies, through the ops that pack tiles and move rows with them."""

import random

import kernelwright as kw
import numpy as np
import pytest

SIZES = (1, 2, 3, 5, 8, 16, 17, 40, 130, 700)


def any_shape(draw, most=60_000):
    shape = draw.choices(SIZES, k=draw.randint(2, 5))
    return shape if np.prod(shape) <= most else any_shape(draw, most)


def any_view(draw, shape, dtype):
    """A view with its axes in any order, some of them padded, stepped or reversed; and its base."""
    order = draw.sample(range(len(shape)), len(shape))
    steps = draw.choices([1, 1, 1, 1, 2, -1], k=len(shape))
    stored = [shape[a] * abs(steps[a]) + draw.choice([0, 0, 1]) for a in order]
    base = np.random.default_rng(draw.getrandbits(32)).integers(1, 120, stored).astype(dtype)
    stepped = base.transpose(np.argsort(order))[tuple(slice(None, None, s) for s in steps)]
    return stepped[tuple(map(slice, shape))], base


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_a_map_reads_and_writes_any_views_and_nothing_else(dtype):
    draw = random.Random(dtype)
    for _ in range(150):
        shape = any_shape(draw)
        (a, _), (out, base) = (any_view(draw, shape, dtype) for _ in range(2))
        b, _ = any_view(draw, [draw.choice([size, 1]) for size in shape], dtype)
        out[...] = 0
        others = base.sum(dtype="f8")
        kw.where(a > 60, a, b, out=out)
        np.testing.assert_array_equal(out, np.where(a > 60, a, b))
        assert base.sum(dtype="f8") - out.sum(dtype="f8") == others


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_rows_are_copied_between_any_views(dtype):
    draw = random.Random(dtype)
    for _ in range(100):
        n, *rest = any_shape(draw, 200_000)
        index = np.array(draw.sample(range(n), min(n, 3)))
        table, _ = any_view(draw, [n, *rest], dtype)
        values, _ = any_view(draw, [len(index), *rest], dtype)
        np.testing.assert_array_equal(kw.take(table, index), table[index])
        expected = table.copy()
        expected[index] = values
        kw.index_copy(table, index, values)
        np.testing.assert_array_equal(table, expected)
        if dtype != "u1":
            repeated = np.minimum(index, index[0])
            np.add.at(expected, repeated, values)
            kw.index_add(table, repeated, values)
            np.testing.assert_array_equal(table, expected)
