"""A size that 64 bits cannot hold is a ValueError, before anything is allocated or launched."""

import kernelwright as kw
import numpy as np
import pytest
from harness.forged import Forged, broadcast
from harness.installed import on_every_device

HUGE = 1 << 32


@on_every_device
@pytest.mark.parametrize(
    "shape", [(HUGE, HUGE), (1 << 61,), (0, HUGE, HUGE), (HUGE, HUGE, 0), (1 << 70,)], ids=str
)
def test_empty_and_reshape_refuse_a_size_that_overflows(device, shape):
    with pytest.raises(ValueError, match=r"empty: the shape .* overflows"):
        kw.empty(shape, "f32", device)
    with pytest.raises(ValueError, match="overflows" if 0 in shape else "cannot take"):
        kw.empty(0, "f32", device).reshape(shape)


def test_a_shape_whose_product_wraps_around_to_the_right_count_is_no_reshape():
    with pytest.raises(ValueError, match="cannot take the shape"):
        kw.empty(4, "f32").reshape((1 << 62) + 1, 4)


@on_every_device
@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"shape": (HUGE, HUGE), "strides": (0, 0)}, "size in bytes overflows"),
        ({"shape": (1 << 61,), "strides": (0,)}, "size in bytes overflows"),
        ({"shape": (0, HUGE, HUGE), "strides": (0, 0, 0)}, "size in bytes overflows"),
        ({"shape": (HUGE, HUGE), "strides": None}, "overflows"),
        ({"shape": (2,), "strides": (1 << 62,)}, "reach overflows"),
        ({"shape": (5,), "strides": (1 << 62,)}, "reach overflows"),
        ({"shape": (2, 2), "strides": (1 << 60, -(1 << 60))}, "reach overflows"),
        ({"shape": (2,), "strides": (-(1 << 63),)}, "reach overflows"),
        ({"shape": (2, -3)}, "negative size"),
        ({"ndim": -1}, "negative number of axes"),
    ],
    ids=str,
)
def test_another_librarys_view_whose_size_overflows_is_refused(device, fields, words):
    view, x = Forged(device, **fields), kw.empty(1, "f32", device)
    for subject, use in {
        "sum: x": lambda: kw.sum(view),
        "relu: out": lambda: kw.relu(x, out=view),
        "asarray: x": lambda: kw.asarray(view, device),
    }.items():
        with pytest.raises(ValueError, match=f"^{subject} .*{words}"):
            use()


@pytest.mark.parametrize(
    ("element", "strides"),
    [("f16", ((1 << 63) - 3, (1 << 63) - 1)), ("f32", ((1 << 62) - 3, (1 << 62) - 1))],
)
def test_cupys_huge_spelling_of_a_negative_stride_is_read(element, strides):
    ndarray = type("ndarray", (Forged,), {"__module__": "cupy"})
    backwards = ndarray("cpu", element, strides=strides, byte_offset=5 * int(element[1:]) // 8)
    backwards.memory.numpy()[...] = [[0, 1, 2], [3, 4, 5]]
    assert kw.asarray(backwards, "cpu").numpy().tolist() == [[5, 4, 3], [2, 1, 0]]


def test_numpy_strides_that_overflow_are_refused():
    view = np.lib.stride_tricks.as_strided(np.ones(1, np.float32), (5,), (1 << 62,))
    with pytest.raises(ValueError, match=r"sum: x has shape \(5,\) and strides .* overflows"):
        kw.sum(view)


@on_every_device
def test_a_result_whose_size_overflows_is_refused(device):
    column, row = broadcast(HUGE, 1, device=device), broadcast(1, HUGE, device=device)
    image = kw.empty((1, 1, 2, 2, 2), "f32", device)
    for name, arguments in {
        "add": (column, row),
        "matmul": (column, row),
        "upsample": (image, HUGE),
        "conv": (image, image, None, 1, 1 << 28),
    }.items():
        with pytest.raises(ValueError, match=f"^{name}: .*overflows"):
            getattr(kw, name)(*arguments)
    with pytest.raises(ValueError, match="overflows"):
        kw.runtime.neighbour_list(HUGE, HUGE, device=device)
