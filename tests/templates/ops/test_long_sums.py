"""Millions of like terms, whose roundings would add up in line if they were taken one by one."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import for_instances, place
from kernelwright_build.check.buffers import to_numpy
from kernelwright_build.check.numbers import rounded, widened


def tenths(dtype, device, *shape):
    return place(rounded(np.full(shape, 0.1), dtype), device)


def assert_is_a_tenth(got, dtype, roundings):
    tenth = widened(rounded(0.1, dtype))
    np.testing.assert_allclose(widened(to_numpy(got)), tenth, roundings * dtype.acc.epsilon)


@for_instances(["avg_pool"], ["f16", "f32"])
@pytest.mark.parametrize("shape", [(1, 2048, 2048), (1, 1 << 20), (1, 1 << 18, 1), (8, 300, 300)])
def test_the_average_of_a_huge_window_of_tenths_is_a_tenth(op, dtype, device, shape):
    channels, *space = shape
    last = tenths(dtype, device, 1, *space, channels).transpose(
        0, len(shape), *range(1, len(shape))
    )
    for x in tenths(dtype, device, 1, *shape), last:
        assert_is_a_tenth(kw.avg_pool(x, space), dtype, 16)


@for_instances(["matmul"], ["f16", "f32"])
@pytest.mark.parametrize("lines", [1, 24])
def test_a_deep_product_of_tenths_is_right_to_f16s_rounding(op, dtype, device, lines):
    depth = 1 << (22 if lines == 1 else 18)
    share = place(rounded(np.full((depth, lines), 1 / depth), dtype), device)
    got = widened(to_numpy(kw.matmul(tenths(dtype, device, lines, depth), share)))
    np.testing.assert_allclose(got, widened(rounded(0.1, dtype)), max(dtype.epsilon, 2e-4))


@for_instances(["attention"], ["f32"])
@pytest.mark.parametrize("queries", [1, 20])
def test_even_attention_to_a_million_tenths_is_a_tenth(op, dtype, device, queries):
    q, keys = place(np.zeros((1, 1, queries, 1), np.float32), device), (1, 1, 1 << 20, 1)
    got = kw.attention(q, tenths(dtype, device, *keys), tenths(dtype, device, *keys))
    assert_is_a_tenth(got, dtype, 256)
