"""What conv refuses, and what it makes of arguments at the edge of sense."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import for_instances, on_every_device, place
from kernelwright_build.check.buffers import to_numpy


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


REFUSALS = [
    ({"x": ones(1, 4), "weight": ones(6, 4)}, ValueError, "1 to 4 space axes"),
    ({"x": ones(1, 4, *[1] * 5), "weight": ones(6, 4, *[1] * 5)}, ValueError, "4"),
    ({"weight": ones(6, 4, 3)}, ValueError, "as many axes as x"),
    ({"weight": ones(6, 3, 3, 3)}, ValueError, r"groups \* weight.shape\[1\] channels"),
    ({"weight": ones(6, 1, 3, 3), "groups": 4}, ValueError, "groups must divide"),
    ({"weight": ones(6, 4, 0, 3)}, ValueError, "must not be empty"),
    ({"weight": ones(6, 4, 3, 6)}, ValueError, "must fit in the padded input"),
    ({"weight": ones(6, 4, 3, 3, dtype=np.float16)}, TypeError, "weight.*float16"),
    ({"bias": ones(4)}, ValueError, r"bias.*\(4,\)"),
    ({"residual": ones(1, 6, 5, 5)}, ValueError, "residual must have the result's shape"),
    ({"residual": ones(1, 6, 9)}, ValueError, "residual must have the result's shape"),
    ({"groups": 0}, ValueError, "groups"),
    ({"groups": -1}, ValueError, "groups"),
    ({"groups": 1.0}, TypeError, "groups.*float"),
    ({"stride": 0}, ValueError, "stride and dilation must be positive"),
    ({"stride": (1, 1, 1)}, ValueError, "stride"),
    ({"dilation": (1, -1)}, ValueError, "stride and dilation must be positive"),
    ({"dilation": 3}, ValueError, "must fit in the padded input"),
    ({"dilation": 2**62}, ValueError, "long|large|overflow"),
    ({"padding": (0, (1, -1))}, ValueError, "padding must not be negative"),
    ({"padding": 2**40}, ValueError, "long"),
    ({"padding": "same"}, TypeError, "padding.*str"),
    ({"activation": "tanh"}, ValueError, "activation.*'gelu_tanh'.*'tanh'|'tanh'.*'gelu_tanh'"),
]


@on_every_device
@pytest.mark.parametrize(("changes", "error", "message"), REFUSALS)
def test_a_bad_call_says_why_and_writes_nothing(device, changes, error, message):
    arguments = {"x": ones(1, 4, 5, 5), "weight": ones(6, 4, 3, 3)} | changes
    out = place(7 * ones(1, 6, 3, 3), device)
    with pytest.raises(error, match=f"^conv.*({message})"):
        kw.conv(**{name: place(value, device) for name, value in arguments.items()}, out=out)
    assert (to_numpy(out) == 7).all()


@on_every_device
def test_the_result_may_not_overwrite_x(device):
    x = place(ones(1, 4, 5, 5), device)
    with pytest.raises(ValueError, match="out"):
        kw.conv(x, place(ones(4, 1, 3, 3), device), padding=1, groups=4, out=x)


@for_instances(["conv"], ["f16", "f32"])
@pytest.mark.parametrize(
    ("x", "weight", "groups", "result"),
    [
        ((0, 4, 5), (4, 1, 3), 4, (0, 4, 7)),
        ((2, 3, 5), (0, 3, 3), 1, (2, 0, 7)),
        ((2, 0, 5), (4, 0, 3), 1, (2, 4, 7)),
        ((2, 4, 0), (4, 1, 3), 4, (2, 4, 2)),
    ],
)
def test_a_window_with_nothing_in_it_gives_the_bias(op, dtype, device, x, weight, groups, result):
    bias = np.arange(weight[0], dtype=dtype.numpy)
    arrays = ones(*x, dtype=dtype.numpy), ones(*weight, dtype=dtype.numpy), bias
    got = kw.conv(*(place(array, device) for array in arrays), padding=2, groups=groups)
    np.testing.assert_array_equal(
        to_numpy(got), np.broadcast_to(bias[:, None], result), strict=True
    )


def test_the_result_keeps_the_memory_order_of_x():
    x, weight = ones(2, 4, 5, 6), ones(8, 4, 3, 3)
    assert kw.conv(x, weight).flags.c_contiguous
    channels_last = np.moveaxis(ones(2, 5, 6, 4), -1, 1)
    assert np.moveaxis(kw.conv(channels_last, weight), 1, -1).flags.c_contiguous


def test_an_unmet_requirement_shows_the_values_that_came():
    with pytest.raises(ValueError, match=r"stride is \(2, 3\).*groups is 0"):
        kw.conv(np.ones((1, 2, 5, 5)), np.ones((2, 2, 3, 3)), stride=(2, 3), groups=0)
