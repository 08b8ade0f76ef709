"""What test_products.py runs for each level and thread count, since a process has one of each.

The elements are small integers, so every result is exact.
"""

import itertools

import kernelwright as kw
import numpy as np
from harness.installed import OPS

# m, n, k
SHAPES = [
    *((m, n, 19) for m in range(1, 8) for n in (3, 16, 40, 50, 70)),  # each tile of registers
    *((m, 11, k) for m in (1, 2, 3, 7) for k in (96, 101)),  # dot products, and their last vector
    (2, 70, 2051),  # several chunks of those
    (200, 3, 300),
    (4, 2200, 70),  # several blocks of each side
    (4200, 20, 20),
    (1100, 260, 260),
    (20, 300, 600),
    (30, 30, 9001),  # the depth in parts
    (1, 1, 70001),
    (13, 150, 900),  # a wide operand that is prefetched
    (70, 45, 1),
]
# images, channels, filters, space, taps, options
CONVOLUTIONS = [
    (2, 40, 70, (9, 11), (3, 3), {"padding": 1}),
    (1, 3, 9, (600,), (7,), {"padding": ((9, 3),), "stride": 2}),
    (1, 130, 4, (4, 3), (3, 3), {"padding": 2, "dilation": 2}),
    (2, 6, 6, (5, 4, 9), (2, 3, 3), {"padding": 1, "groups": 6}),
    (3, 24, 20, (5, 7), (1, 1), {}),
    (1, 300, 70, (5, 5), (3, 3), {"padding": 1}),  # several pieces of K, and prefetched weights
    (1, 200, 150, (18, 17), (2, 1), {"padding": 1}),  # the channels in chunks
    (1, 8, 1100, (7, 7), (1, 1), {}),  # several slabs of filters
    (2, 300, 300, (13, 23), (3, 3), {"padding": 1, "stride": 2, "groups": 300}),  # and of groups
    (1, 2, 2, (70, 61), (3, 3), {"padding": 1, "groups": 2}),  # several boxes
    (2, 20, 35, (6, 9), (3, 3), {"padding": 1, "groups": 5}),  # vectors that spill over a group
    (1, 5, 13, (21, 50), (3, 5), {"padding": 2, "stride": (3, 2)}),  # phases of a stride
    (1, 4, 3, (40, 45), (2, 3), {"dilation": (31, 17)}),  # a piece for each tap
    (5, 3, 20, (3, 4, 5), (2, 2, 3), {"padding": 1}),  # images as a fourth axis
    (3, 7, 18, (2, 3), (7, 7), {"padding": 3}),  # taps that see only padding
    (1, 70, 9, (2, 2), (1, 1), {}),  # the implicit GEMM: few outputs,
    (2, 70, 2, (5, 6), (1, 1), {}),  # few filters,
    (1, 2, 9, (2100,), (2049,), {"padding": 9}),  # and many taps
]
random = np.random.default_rng(0)


def integers(dtype, *shape):
    return random.integers(-3, 4, shape, np.int8).astype(dtype)


def check_products(dtype):
    for m, n, k in SHAPES:
        a, b, c = integers(dtype, m, k), integers(dtype, k, n), integers(dtype, m, n)
        exact = (a.astype(float) @ b.astype(float) + c).astype(dtype)
        for orders in itertools.product("CF", repeat=3):
            left, right = np.asarray(a, order=orders[0]), np.asarray(b, order=orders[1])
            out = np.full((m, n), np.nan, dtype, orders[2])
            assert np.array_equal(kw.gemm(left, right, c, out=out), exact), (dtype, m, n, k, orders)


def check_stacks(dtype):
    for count, size, depth in [(3001, 3, 4), (3, 9, 20001)]:
        a, b = integers(dtype, count, size, depth), integers(dtype, count, depth, size)
        exact = (a.astype(float) @ b.astype(float)).astype(dtype)
        assert np.array_equal(kw.matmul(a, b), exact), (dtype, count)
    # Tiny products in two batch axes that do not merge, with an epilogue.
    for m, n, k in [(1, 1, 21), (5, 3, 2), (2, 9, 0)]:
        a, b = integers(dtype, 3, 90, m, k)[:, :83], integers(dtype, 83, k, n)
        c = integers(dtype, 3, 83, m, n)
        exact = (2 * a.astype(float) @ b.astype(float) + c).astype(dtype)
        assert np.array_equal(kw.gemm(a, b, c, alpha=2), exact), (dtype, m, n, k)


def check_overflow_in_a_stack():
    a, b = integers(np.float32, 70, 2, 3), integers(np.float32, 70, 3, 2)
    a[67, 1], b[67, :, 0] = (3e38, 3e38, -3e38), 1
    b[67, :, 1] = 0
    exact = (a.astype(float) @ b.astype(float)).astype(np.float32)
    assert np.array_equal(kw.matmul(a, b), exact)


def channels_last(x):
    return np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1)


def check_convolutions(dtype):
    for images, channels, filters, space, taps, options in CONVOLUTIONS:
        x = integers(dtype, images, channels, *space)
        weight = integers(dtype, filters, channels // options.get("groups", 1), *taps)
        exact = OPS["conv"].declaration(x.astype(float), weight.astype(float), **options)
        for pair in itertools.product((x, channels_last(x)), (weight, channels_last(weight))):
            assert np.array_equal(kw.conv(*pair, **options), exact.astype(dtype)), (dtype, x.shape)


def check_an_infinite_weight_that_sees_only_padding(dtype):
    x, weight = integers(dtype, 3, 4, 2, 2), integers(dtype, 5, 4, 7, 7)
    expected = kw.conv(x, weight, padding=3)
    weight[2, 1, 0, 0], expected[:, 2] = np.inf, np.nan
    assert np.array_equal(kw.conv(x, weight, padding=3), expected, equal_nan=True), dtype


if __name__ == "__main__":
    for dtype in (np.float16, np.float32, np.float64):
        check_products(dtype)
        check_stacks(dtype)
        check_convolutions(dtype)
        check_an_infinite_weight_that_sees_only_padding(dtype)
    check_overflow_in_a_stack()
