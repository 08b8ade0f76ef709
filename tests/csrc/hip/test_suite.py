"""The generated suite, through the public API and the real extension, at both wave widths."""

import pytest
from fakes.hip_runtime import fake_runtime, simulated_ops

pytestmark = pytest.mark.xdist_group("hip_runtime")


@pytest.mark.parametrize(
    ("name", "warp"), [(op.name, warp) for warp in (64, 32) for op in simulated_ops(warp)]
)
def test_an_op_agrees_with_its_reference_on_hip(name, warp):
    fake_runtime(warp).assert_suite_passes(name)
