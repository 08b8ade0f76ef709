"""Where the inputs and the result fit, an intermediate's overflow or underflow does not show."""

import kernelwright as kw
import numpy as np
import pytest
from harness.extremes import largest
from harness.installed import OPS, assert_agrees, for_instances, on_every_gpu, place
from kernelwright_build.check.buffers import to_numpy
from kernelwright_build.check.expectation import expect
from kernelwright_build.check.numbers import rounded, widened
from kernelwright_build.declare.dtypes import ELEMENTS

WIDE = ["bf16", "f32", "f64"]  # whose range is that of their acc


def uniform(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape)


def top_power(dtype):
    return 2.0 ** (1 - dtype.min_exponent)


def call(op, dtype, device, *arrays, **options):
    placed = (place(rounded(array, dtype), device) for array in arrays)
    return widened(to_numpy(getattr(kw, op.name)(*placed, **options)))


def cancelling(count):
    """Adds up to 1, and in most orders passes 2 on the way."""
    return np.repeat([1.0, -1.0], [count // 2 + 1, count // 2])


@for_instances(["layer_norm", "rms_norm"])
@pytest.mark.parametrize("width", [7, 33, 4096, 20_001])
def test_rows_of_any_size_are_normalised_side_by_side(op, dtype, device, width):
    sizes = largest(dtype) ** np.array([1, 0.7, 0.5, 0, -0.5, -0.7, -0.9])[:, None]
    x = rounded(sizes * uniform(7, width), dtype)
    assert (widened(assert_agrees(op, dtype, device, x=x, eps=0)).std(1) > 0.8).all()
    assert (widened(assert_agrees(op, dtype, device, x=x))[:4].std(1) > 0.8).all()


@for_instances(["rms_norm"], ["f32"])
def test_rms_norm_of_values_near_1e25_is_near_1(op, dtype, device):
    np.testing.assert_allclose(
        call(op, dtype, device, [[3e25, -4e25]]), [[0.6 * 2**0.5, -0.8 * 2**0.5]], 3e-7
    )


@for_instances(["norm_backward"], ["bf16", "f32"])
@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("width", [33, 20_001])
def test_a_norms_gradient_takes_huge_rows_gradients_and_weights(op, dtype, device, centred, width):
    random = np.random.default_rng(0).normal
    for x, grad, weight in (1e25, 1, 1), (1e25, 1e25, 1e25), (1e3, 1e37, 50), (1e-25, 1e-10, 1):
        sizes = {"grad": (grad, (2, width)), "x": (x, (2, width)), "weight": (weight, width)}
        arrays = {name: rounded(random(0, *size), dtype) for name, size in sizes.items()}
        options = {"eps": 0, "centred": centred}
        got = kw.norm_backward(*(place(array, device) for array in arrays.values()), **options)
        for expected, result in zip(
            expect(op.declaration, dtype, arrays | options), got, strict=True
        ):
            assert np.isfinite(widened(to_numpy(result))).all()
            assert expected.fault_in(to_numpy(result)) is None


@for_instances(["softmax_backward"], WIDE)
def test_softmax_backward_takes_gradients_of_both_extremes(op, dtype, device):
    got = call(op, dtype, device, np.array([1.5, -1.5]) * top_power(dtype), [0.25, 0.75])
    assert (got / top_power(dtype)).tolist() == [0.5625, -0.5625]


@for_instances(["sum", "mean"], WIDE)
@pytest.mark.parametrize("count", [3, 1001, 140_001])
def test_sums_may_overflow_on_the_way_beside_tiny_ones(op, dtype, device, count):
    tiny = 2.0 ** (dtype.min_exponent + 20)
    rows = cancelling(count) * np.array([[top_power(dtype)], [tiny]] * 4)
    wanted = rows[:, 0] / (count if op.name == "mean" else 1)
    for x, axis in (rows, 1), (rows.T.copy(), 0):
        np.testing.assert_allclose(call(op, dtype, device, x, axis=axis), wanted, dtype.epsilon)


@for_instances(["mean"], WIDE)
@pytest.mark.parametrize("count", [3, 70_001])
def test_the_mean_of_the_largest_number_is_that_number(op, dtype, device, count):
    got = call(op, dtype, device, np.full(count, largest(dtype)))
    np.testing.assert_allclose(got, largest(dtype), 16 * dtype.acc.epsilon)


@for_instances(["avg_pool"], WIDE)
@pytest.mark.parametrize(("channels", "size"), [(1, 3), (8, 3), (8, 20)])
def test_a_windows_sum_may_overflow(op, dtype, device, channels, size):
    scales = np.array([top_power(dtype), 1.0] * 4)[:channels, None, None]
    x = widened(rounded(1 + abs(uniform(1, channels, size, size)) / 2, dtype))
    placed = place(rounded(x * scales, dtype).transpose(0, 2, 3, 1), device).transpose(0, 3, 1, 2)
    for array in place(rounded(x * scales, dtype), device), placed:
        got = widened(to_numpy(kw.avg_pool(array, size))) / scales
        np.testing.assert_allclose(got, x.mean((2, 3), keepdims=True), 4 * dtype.epsilon)


@for_instances(["matmul"], WIDE)
@pytest.mark.parametrize(("m", "k", "n"), [(1, 3, 1), (3, 1025, 40), (72, 65, 56), (300, 9, 264)])
def test_a_products_sums_may_overflow_on_the_way(op, dtype, device, m, k, n):
    assert_product_cancels(op, dtype, device, m, k, n)


@on_every_gpu
@pytest.mark.parametrize(
    ("m", "k", "n"), [(4096, 1025, 4096), (2000, 265, 2040), (1000, 457, 504), (40_000, 201, 56)]
)
def test_sums_may_overflow_on_the_way_in_each_of_hoppers_tiles(device, m, k, n):
    assert_product_cancels(OPS["matmul"], ELEMENTS["bf16"], device, m, k, n)


def assert_product_cancels(op, dtype, device, m, k, n):
    rows, columns = (2.0 ** -(np.arange(size) % period) for size, period in ((m, 7), (n, 5)))
    rows[1::3] = 0
    a, b = np.outer(rows, cancelling(k)) * top_power(dtype), np.tile(columns, (k, 1))
    np.testing.assert_array_equal(call(op, dtype, device, a, b), np.outer(a[:, 0], columns))


@for_instances(["gemm"], ["bf16", "f32"])
@pytest.mark.parametrize(("size", "alpha"), [(1e25, 1e-30), (1e-25, 1e30)])
def test_alpha_may_bring_a_product_back_into_range(op, dtype, device, size, alpha):
    a, b = (rounded(size * (2 + uniform(*shape)), dtype) for shape in ((136, 40), (40, 72)))
    got = widened(assert_agrees(op, dtype, device, a=a, b=b, alpha=alpha))
    assert np.isfinite(got).all() and got.all()


@for_instances(["conv"], WIDE)
@pytest.mark.parametrize(("groups", "channels", "filters"), [(6, 1, 1), (2, 4, 8), (1, 64, 72)])
@pytest.mark.parametrize("channels_last", [False, True])
def test_a_convolutions_sums_may_overflow_on_the_way(
    op, dtype, device, groups, channels, filters, channels_last
):
    x = np.zeros((2, groups * channels, 9, 12))
    x[:, :, 3:6, 4:9] = 1
    weight = np.zeros((groups * filters, channels, 3, 3))
    weight[:, 0] = [[1, 1, 1], [-1, -1, -1], [0, 0, 0]]
    weight[:, 0, 2, 2] = 2.0 ** -(1 + np.arange(groups * filters) % 3)
    exact = op.declaration(x, weight, padding=1, groups=groups)
    order = (0, 2, 3, 1) if channels_last else (0, 1, 2, 3)
    huge = place(rounded(x * top_power(dtype), dtype).transpose(order), device)
    huge = huge.transpose(tuple(np.argsort(order).tolist()))
    got = kw.conv(huge, place(rounded(weight, dtype), device), padding=1, groups=groups)
    wanted = np.where(abs(exact) < 2, exact, np.copysign(np.inf, exact))
    np.testing.assert_array_equal(widened(to_numpy(got)) / top_power(dtype), wanted)


@for_instances(["diffusion3d"], ["bf16", "f32"])
@pytest.mark.parametrize(
    ("size", "ci", "lam", "dt", "dx"),
    [
        (1e21, 1, 1e-19, 1, 1e-9),
        (1, 1, 1e-25, 1e-26, 1e-25),
        (1e-20, 1e-30, 1e60, 1e19, 1e25),
        (3e38, 1, 0.15, 1, 1),
    ],
)
def test_diffusion_takes_any_units(op, dtype, device, size, ci, lam, dt, dx):
    t, ci = rounded(size * uniform(5, 6, 8), dtype), rounded(np.full((5, 6, 8), ci), dtype)
    got = assert_agrees(op, dtype, device, t=t, ci=ci, lam=lam, dt=dt, dx=dx, dy=dx, dz=2 * dx)
    assert np.isfinite(widened(got)).all() and (got != t)[1:-1, 1:-1, 1:-1].mean() > 0.9
