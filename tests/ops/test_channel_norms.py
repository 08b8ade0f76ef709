"""The statistics pass that group_norm, instance_norm and batch_norm_training share."""

import kernelwright as kw
import numpy as np
import pytest
from extremes import largest
from installed import for_instances, on_every_device, place
from kernelwright_build.check.buffers import to_numpy
from kernelwright_build.check.expectation import expect
from kernelwright_build.check.numbers import rounded, widened

NORMS = ["group_norm", "instance_norm", "batch_norm_training"]
# One part; several parts of whole vectors; and several of single elements.
in_each_size = pytest.mark.parametrize("space", [(3, 2), (72, 64), (67, 35)], ids=str)


def assert_agrees_in_both_orders(op, dtype, device, x):
    """Gives y. `x` has an even number of channels."""
    arguments = {"groups": 2} if op.name == "group_norm" else {}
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
def test_the_result_is_right_whenever_the_variance_fits_acc(op, dtype, device, space):
    size = min(largest(dtype), largest(dtype.acc) ** 0.5) * 0.9
    x = rounded(size * np.random.default_rng(0).uniform(-1, 1, (2, 8, *space)), dtype)
    assert assert_agrees_in_both_orders(op, dtype, device, x).std() > 0.9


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
