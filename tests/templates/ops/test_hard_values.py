"""Ordinary values that break careless kernels."""

import itertools

import kernelwright as kw
import numpy as np
import pytest
from harness.extremes import extremes, largest
from harness.installed import OPS, assert_agrees, for_instances, on_skeleton
from kernelwright_build.check.expectation import expect
from kernelwright_build.check.numbers import bits, rounded, widened
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.declare.parameters import Kind

UNARY = ["exp", "tanh", "sigmoid", "relu", "silu", "gelu", "copy"]
UNARY += ["abs", "sqrt", "log", "sin", "cos", "clip"]
# Those that need only one array.
ROWS = [
    name
    for name in on_skeleton("rows", "reduce")
    if sum(p.required for p in OPS[name].declaration.inputs) == 1
    if OPS[name].declaration.space != "space"  # which are in test_channel_norms.py
    if name != "quantize"  # which is in test_quantised.py
]
NORMS = ["layer_norm", "rms_norm"]
# Either side of a vector, a warp, a block, a CPU's span and a row that is held in registers.
LENGTHS = [*range(1, 19), 31, 32, 33, 63, 65, 255, 257, 1023, 1025, 4096, 8193, 16385, 70001]


def each_way(op, rows):
    """Arguments that take an op along each row; where it has an axis, down columns too."""
    if not op.declaration.of_kind(Kind.axis, Kind.axes):
        return [{"x": rows}]
    return [{"x": rows, "axis": 1}, {"x": np.ascontiguousarray(rows.T), "axis": 0}]


@for_instances(["sin", "cos"])
def test_a_huge_angle_changes_no_bit_of_its_neighbours(op, dtype, device):
    x = rounded(np.random.default_rng(0).uniform(-60_000, 60_000, 3000), dtype)
    plain = assert_agrees(op, dtype, device, x=x)
    x[1500] = largest(dtype)
    mixed = assert_agrees(op, dtype, device, x=x)
    assert np.array_equal(np.delete(plain, 1500), np.delete(mixed, 1500))


@for_instances(["sum", "mean"], ["f16"])
@pytest.mark.parametrize("count", [4, 1000, 40_000])
def test_terms_that_pass_f16s_range_on_the_way_still_cancel(op, dtype, device, count):
    rows = np.tile(np.repeat(np.float16([32768, -32768]), count), (3, 1))
    for arguments in each_way(op, rows):
        got = assert_agrees(op, dtype, device, **arguments)
        assert (got == 0).all()


@for_instances(ROWS)
def test_many_equal_terms_do_not_stall_an_accumulator(op, dtype, device):
    rows = rounded(np.full((2, 300_000), 0.1), dtype)
    rows[:, 0] = 0.125
    for arguments in each_way(op, rows):
        if dtype.name != "f64" or arguments.get("axis") != 0:  # NumPy's own sum drifts there
            assert_agrees(op, dtype, device, **arguments)


@for_instances(UNARY)
def test_functions_are_right_over_the_whole_range(op, dtype, device):
    choices = [{p.name: c} for p in op.declaration.of_kind(Kind.choice) for c in p.choices]
    for choice in choices or [{}]:
        assert_agrees(op, dtype, device, x=extremes(dtype), **choice)


@for_instances(["add", "sub", "mul", "div", "maximum", "minimum"])
def test_arithmetic_overflows_and_underflows_as_ieee_says(op, dtype, device):
    tiny = 2.0**dtype.min_exponent
    values = np.array([0, tiny * dtype.epsilon, tiny, 0.3, 1, 3, largest(dtype), np.inf, np.nan])
    values = rounded(np.concatenate([values, -values]), dtype)
    assert_agrees(op, dtype, device, a=values[:, None], b=values)


@for_instances(["cast"], ELEMENTS)
def test_cast_rounds_once_even_beside_a_tie(op, dtype, device):
    for to in kw.coverage(op.name, device).dtypes:
        assert_agrees(op, dtype, device, x=extremes(dtype), dtype=to)


@for_instances(["softmax"])
def test_softmax_does_not_overflow_on_large_logits(op, dtype, device):
    top = largest(dtype)
    rows = [[1000, 999, 0], [-1000, -1001, -2000], [top, top, -top], [-top, -top, -top]]
    for arguments in each_way(op, rounded(rows, dtype)):
        assert np.isfinite(widened(assert_agrees(op, dtype, device, **arguments))).all()


@for_instances(NORMS)
@pytest.mark.parametrize("width", [2, 33, 4096, 20_001])
def test_norms_survive_a_mean_that_dwarfs_the_spread(op, dtype, device, width):
    mean = min(0.25 / dtype.epsilon, 1e12)
    x = rounded(mean + np.random.default_rng(0).normal(size=(3, width)), dtype)
    assert_agrees(op, dtype, device, x=x)


@for_instances(["layer_norm"], ["f32"])
@pytest.mark.parametrize("columns", [[0], [0, 1, 2, 2048, -1], [77]])
def test_outliers_cost_the_rest_of_their_row_no_digits(op, dtype, device, columns):
    x = np.random.default_rng(0).normal(size=(1, 4096)).astype(np.float32)
    x[0, columns] = 1e5
    wide = x.astype(np.float64)
    exact = (wide - wide.mean()) / np.sqrt(wide.var() + 1e-5)
    np.testing.assert_allclose(assert_agrees(op, dtype, device, x=x), exact, rtol=6e-7)


@for_instances(["layer_norm"], ["f32"])
def test_layer_norms_bound_refuses_the_error_of_a_pivot_that_is_an_outlier(op, dtype, device):
    x = np.random.default_rng(0).normal(size=(1, 4096)).astype(np.float32)
    x[0, 0] = 1e5
    (expectation,) = expect(op.declaration, dtype, {"x": x})
    assert (expectation.allowed < 1e-5 * abs(expectation.exact)).all()


@for_instances(["layer_norm"])
@pytest.mark.parametrize("width", [3, 100, 4097, 20_001])
def test_layer_norm_tells_equal_values_from_those_one_place_apart(op, dtype, device, width):
    x = rounded(np.tile([[0.1], [3e4], [largest(dtype) / 3], [largest(dtype)]], (2, width)), dtype)
    bits(x)[4:, width // 2] -= 1
    got = widened(assert_agrees(op, dtype, device, x=x))
    assert (got[:4] == 0).all() and (got[4:, width // 2] < 0).all()


@for_instances(NORMS)
@pytest.mark.parametrize("width", [33, 4096, 20_001])
def test_norms_take_an_outlier_in_any_column(op, dtype, device, width):
    x = np.random.default_rng(0).normal(size=(3, width))
    x[range(3), [0, width // 2, -1]] = 3000
    assert_agrees(op, dtype, device, x=rounded(x, dtype))


@for_instances(ROWS)
def test_nan_and_infinities_stay_in_their_own_row_at_every_length(op, dtype, device):
    for length in LENGTHS:
        places = [0, length // 2, -1] if length < 5000 else [-1]
        planted = list(itertools.product([np.nan, np.inf, -np.inf], places))
        rows = np.random.default_rng(length).uniform(-2, 2, (len(planted) + 3, length))
        for row, (value, column) in zip(rows, planted, strict=False):
            row[column] = value
        rows[-3] = -np.inf
        rows[-2, [0, -1]] = np.inf, -np.inf
        for arguments in each_way(op, rounded(rows, dtype)):
            assert_agrees(op, dtype, device, **arguments)
