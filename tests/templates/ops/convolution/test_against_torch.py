"""conv gives what PyTorch gives in f64, on every device and in every dtype."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import for_instances, on_every_gpu, place
from harness.prerequisites import FULL
from kernelwright_build.check.buffers import to_numpy
from kernelwright_build.declare.dtypes import ELEMENTS
from templates.ops.convolution.problems import (
    REAL,
    SMALL,
    Problem,
    assert_matches_torch,
    random_problem,
    spoil,
    with_epilogues,
)

pytestmark = pytest.mark.xdist_group("convolution")


@for_instances(["conv"])
def test_conv_is_right_in_one_to_four_space_axes(op, dtype, device):
    first = 1000 * list(ELEMENTS).index(dtype.name)
    for seed in range(first, first + (600 if FULL else 40)):
        assert_matches_torch(random_problem(seed), dtype, device, seed=seed)


@for_instances(["conv"])
@pytest.mark.parametrize("kind", SMALL)
def test_each_kind_of_layer_is_right_in_both_memory_orders(op, dtype, device, kind):
    for problem in with_epilogues(SMALL[kind]):
        assert_matches_torch(problem, dtype, device)


@for_instances(["conv"], ["f16", "f32"])
@pytest.mark.parametrize("kind", SMALL)
def test_an_infinity_reaches_only_its_own_windows_and_group(op, dtype, device, kind):
    for problem in SMALL[kind]:
        for ordered in problem.in_each_order():
            assert_matches_torch(ordered, dtype, device, change=spoil)


@for_instances(["conv"], ["f16"])
@pytest.mark.parametrize(
    "problem",
    [
        Problem(1, 2, 1, 1, (70_000,)),
        Problem(70_000, 2, 1, 1, (1, 2)),
        Problem(1, 1, 1, 70_000, (2, 2)),
        Problem(1, 2, 1, 1, (40, 40), 33),
        Problem(1, 2, 1, 1, (3, 5000), 3, dilation=(1, 2000)),
        Problem(1, 2, 4, 4, (3, 5000), 3, dilation=(1, 2000)),
        Problem(1, 2, 1, 1, (5, 5), 2, stride=2**29),
        Problem(1, 1, 3, 8, (5, 900), 3, stride=(1, 300)),
        Problem(1, 3, 2, 2, (1, 1), 3, padding=((40, 0), (1, 30))),
    ],
)
def test_an_axis_or_a_window_may_be_very_long(op, dtype, device, problem):
    for ordered in problem.in_each_order():
        assert_matches_torch(ordered, dtype, device)


@for_instances(["conv"], ["f16"])
@pytest.mark.parametrize(("groups", "channels", "filters"), [(2, 1, 1), (2, 8, 8), (1, 64, 64)])
def test_terms_that_pass_f16s_range_on_the_way_still_cancel(
    op, dtype, device, groups, channels, filters
):
    x = np.full((1, groups * channels, 6, 9), 32768, np.float16)
    weight = np.ones((groups * filters, channels, 6, 3), np.float16)
    weight[:, :, 3:] = -1
    got = to_numpy(kw.conv(place(x, device), place(weight, device), groups=groups))
    np.testing.assert_array_equal(got, np.zeros((1, groups * filters, 1, 7)))


@on_every_gpu
@pytest.mark.parametrize("problem", with_epilogues(REAL))
def test_layers_of_real_sizes_are_right_in_f16(device, problem):
    assert_matches_torch(problem, ELEMENTS["f16"], device)
