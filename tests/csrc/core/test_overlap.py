"""`out` shares no element with itself or an input, except as a map's or row op's identical view."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import on_every_device, place
from hypothesis import given
from hypothesis import strategies as st
from kernelwright_build.check.buffers import to_numpy
from numpy.lib.stride_tricks import as_strided

SQUARE = np.arange(36, dtype=np.float32).reshape(6, 6)


@on_every_device
@pytest.mark.parametrize(
    "call",
    [
        lambda x: kw.relu(x[1:], out=x[:-1]),
        lambda x: kw.relu(x[::-1], out=x),
        lambda x: kw.copy(x.transpose((1, 0)), out=x),
        lambda x: kw.add(x, x[0], out=x),
        lambda x: kw.rms_norm(x, x[2], out=x),
        lambda x: kw.sum(x, 0, out=x[0]),
        lambda x: kw.sum(x, (), out=x),
    ],
    ids=["shifted", "reversed", "transposed", "broadcast", "weight", "reduction", "no axes"],
)
def test_an_out_that_overlaps_an_input_is_refused_unwritten(device, call):
    x = place(SQUARE - 9, device)
    with pytest.raises(ValueError, match="out overlaps"):
        call(x)
    np.testing.assert_array_equal(to_numpy(x), SQUARE - 9)


@on_every_device
def test_an_identical_view_is_updated_in_place(device):
    x = place(SQUARE.copy(), device)
    kw.mul(x[::2], x[::2], out=x[::2])
    np.testing.assert_array_equal(to_numpy(x), SQUARE ** np.tile([[2], [1]], (3, 1)))


@on_every_device
@pytest.mark.parametrize("halves", [(np.s_[:, ::2], np.s_[:, 1::2]), (np.s_[:, :3], np.s_[:, 3:])])
def test_views_that_interleave_without_sharing_are_accepted(device, halves):
    x, (source, target) = place(SQUARE.copy(), device), halves
    kw.copy(x[source], out=x[target])
    np.testing.assert_array_equal(to_numpy(x)[target], SQUARE[source])


def test_the_same_bytes_as_another_dtype_are_an_overlap():
    x = np.ones(8, np.float32)
    with pytest.raises(ValueError, match="out overlaps x"):
        kw.cast(x, "f16", out=x.view(np.float16)[:8])


def test_a_read_only_array_is_an_input_but_no_out():
    frozen = np.frombuffer(SQUARE.tobytes(), np.float32)
    assert kw.sum(frozen) == SQUARE.sum()
    with pytest.raises(ValueError, match="out is read-only"):
        kw.relu(frozen.copy(), out=frozen)


strides = st.tuples(st.integers(-7, 7), st.integers(-7, 7))
shapes = st.tuples(st.integers(1, 4), st.integers(1, 4))


def view_of(buffer, start, shape, steps):
    return as_strided(buffer[start:], shape, [4 * step for step in steps])


@given(shapes, strides, strides, st.integers(-6, 6))
def test_out_is_refused_exactly_when_an_element_is_shared(shape, x_steps, out_steps, distance):
    buffer = np.arange(120, dtype=np.float32)  # each element holds its own index
    x, out = view_of(buffer, 60, shape, x_steps), view_of(buffer, 60 + distance, shape, out_steps)
    is_distinct = len(set(out.flat)) == out.size
    if is_distinct and ((x == out).all() or set(x.flat).isdisjoint(out.flat)):
        expected = -x
        np.testing.assert_array_equal(kw.mul(x, -1, out=out), expected)
    else:
        with pytest.raises(ValueError, match="out overlaps"):
            kw.mul(x, -1, out=out)
