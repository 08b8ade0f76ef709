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
]
# images, channels, filters, space, taps, options
CONVOLUTIONS = [
    (2, 40, 70, (9, 11), (3, 3), {"padding": 1}),
    (1, 3, 9, (600,), (7,), {"padding": ((9, 3),), "stride": 2}),
    (1, 130, 4, (4, 3), (3, 3), {"padding": 2, "dilation": 2}),
    (2, 6, 6, (5, 4, 9), (2, 3, 3), {"padding": 1, "groups": 6}),
    (3, 24, 20, (5, 7), (1, 1), {}),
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


def channels_last(x):
    return np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1)


def check_convolutions(dtype):
    for images, channels, filters, space, taps, options in CONVOLUTIONS:
        x = integers(dtype, images, channels, *space)
        weight = integers(dtype, filters, channels // options.get("groups", 1), *taps)
        exact = OPS["conv"].declaration(x.astype(float), weight.astype(float), **options)
        for pair in itertools.product((x, channels_last(x)), (weight, channels_last(weight))):
            assert np.array_equal(kw.conv(*pair, **options), exact.astype(dtype)), (dtype, x.shape)


if __name__ == "__main__":
    for dtype in (np.float16, np.float32, np.float64):
        check_products(dtype)
        check_stacks(dtype)
        check_convolutions(dtype)
