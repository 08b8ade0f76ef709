"""The statistics pass that group_norm, instance_norm and batch_norm_training share."""

import kernelwright as kw
import numpy as np
import pytest
from harness.extremes import largest
from harness.installed import assert_agrees, for_instances, on_every_device, place, run_python
from kernelwright_build.check.buffers import to_numpy
from kernelwright_build.check.expectation import expect
from kernelwright_build.check.numbers import rounded, widened

NORMS = ["group_norm", "instance_norm", "batch_norm_training"]
# One part; several parts of whole vectors; and several of single elements.
in_each_size = pytest.mark.parametrize("space", [(3, 2), (72, 64), (67, 35)], ids=str)


def assert_agrees_in_both_orders(op, dtype, device, x, **arguments):
    """Gives y. `x` has an even number of channels."""
    arguments |= {"groups": 2} if op.name == "group_norm" else {}
    expectations = expect(op.declaration, dtype, {"x": x} | arguments)
    last = place(x.transpose(0, 2, 3, 1).copy(), device).transpose(0, 3, 1, 2)
    for placed in place(x, device), last:
        results = getattr(kw, op.name)(placed, **arguments)
        results = list(map(to_numpy, results if isinstance(results, tuple) else [results]))
        for expectation, got in zip(expectations, results, strict=True):
            assert expectation.fault_in(got) is None
    return widened(results[0])


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


@for_instances(NORMS, ["f16"])
def test_a_megapixel_of_values_in_the_hundreds_is_right_to_f16_rounding(op, dtype, device):
    x = rounded(300 + 100 * normal(1, 2, 1024, 1024), dtype)
    assert assert_agrees_in_both_orders(op, dtype, device, x).std() == pytest.approx(1, abs=1e-4)


@for_instances(NORMS)
@in_each_size
def test_a_mean_may_dwarf_the_spread(op, dtype, device, space):
    x = rounded(min(0.25 / dtype.epsilon, 1e12) + normal(2, 8, *space), dtype)
    assert_agrees_in_both_orders(op, dtype, device, x)


@for_instances(NORMS)
@in_each_size
def test_squares_may_overflow(op, dtype, device, space):
    for size in min(largest(dtype), largest(dtype.acc) ** 0.5) * 0.9, largest(dtype):
        x = rounded(size * np.random.default_rng(0).uniform(-1, 1, (2, 8, *space)), dtype)
        assert assert_agrees_in_both_orders(op, dtype, device, x).std() > 0.9


@for_instances(NORMS, ["bf16", "f32", "f64"])
@in_each_size
def test_squares_may_underflow(op, dtype, device, space):
    x = rounded(2.0 ** (0.8 * dtype.min_exponent) * normal(2, 8, *space), dtype)
    assert assert_agrees_in_both_orders(op, dtype, device, x, eps=0).std() > 0.9
    assert assert_agrees_in_both_orders(op, dtype, device, x).all()


@for_instances(NORMS)
@in_each_size
def test_equal_values_give_zeros_however_large(op, dtype, device, space):
    for size in 0.1, largest(dtype) / 3, largest(dtype):
        x = rounded(np.full((2, 8, *space), size), dtype)
        assert not assert_agrees_in_both_orders(op, dtype, device, x).any()


@for_instances(NORMS, ["f32"])
@pytest.mark.parametrize("count", [1, 3])
def test_outliers_that_come_first_cost_the_rest_no_digits(op, dtype, device, count):
    x = normal(1, 8, 64, 64)
    x[:, :, 0, :count] = 1e5
    assert_agrees_in_both_orders(op, dtype, device, rounded(x, dtype))


@for_instances(["batch_norm"], ["bf16", "f32"])
def test_given_statistics_and_weights_may_be_extreme(op, dtype, device):
    columns = np.array([[3e38, -3e38, 1e38, 1], [1e-9, 0, 1e-6, 1e37], [1e30, 0, 1e36, 1e-30]]).T
    x, mean, var, weight = (rounded(column, dtype) for column in columns)
    got = assert_agrees(op, dtype, device, x=x[None], mean=mean, var=var, weight=weight)
    assert np.isfinite(widened(got)).all() and widened(got).all()


@pytest.mark.unsanitized("it measures memory")
@pytest.mark.parametrize("call", ["group_norm(x, 4)", "instance_norm(x[..., None])"])
def test_small_sets_take_no_more_memory_than_the_result(call):
    code = f"""
        import kernelwright as kw, numpy as np, resource
        x = np.ones((1 << 19, 16), np.float32)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        kw.{call}
        print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / x.nbytes)
    """
    assert float(run_python(code)) < 1.25


@for_instances(NORMS, ["f32"])
@in_each_size
def test_an_outlier_may_come_first_or_last_among_equal_values(op, dtype, device, space):
    x = np.full((2, 8, *space), 0.1)
    x[0, 0, 0, 0], x[1, 7, -1, -1], x[0, 4, 0, 0] = 3000, 3000, 0.125
    assert_agrees_in_both_orders(op, dtype, device, rounded(x, dtype))


@for_instances(NORMS, ["f16", "f32"])
@in_each_size
def test_nan_and_infinities_stay_in_their_own_set(op, dtype, device, space):
    for value, where in (np.nan, -1), (np.inf, 0), (-np.inf, -1):
        x = normal(2, 8, *space)
        x[0, 0, where, where] = value
        y = assert_agrees_in_both_orders(op, dtype, device, rounded(x, dtype))
        assert np.isnan(y[0, 0]).all() and np.isfinite(y[:, 4:]).all()


@on_every_device
def test_an_empty_batch_has_statistics_of_nan(device):
    _, mean, var = kw.batch_norm_training(place(np.ones((0, 3, 2), np.float16), device))
    for statistic in mean, var:
        np.testing.assert_array_equal(to_numpy(statistic), np.float32([np.nan] * 3), strict=True)


@on_every_device
def test_the_same_call_gives_the_same_bits(device):
    x = place(normal(2, 8, 150, 200).astype(np.float32), device)
    assert len({to_numpy(kw.group_norm(x, 2)).tobytes() for _ in range(5)}) == 1
