"""The generated suite, through the public API, the real extension and the simulator."""

import pytest
from fakes.driver import library_ops
from fakes.metal_system import WITHOUT_SHUFFLES, fake_system
from harness import prerequisites

pytestmark = pytest.mark.xdist_group("fake_metal")

OPS = [op.name for op in library_ops("metal")]


@pytest.mark.parametrize("op", OPS)
def test_an_op_agrees_with_its_reference(op):
    """The two systems run the same text, so they take turns."""
    fake_system(("macosx", "iphoneos")[OPS.index(op) % 2]).assert_suite_passes(op)


@pytest.mark.parametrize("op", OPS if prerequisites.FULL else WITHOUT_SHUFFLES)
def test_an_op_agrees_with_its_reference_in_the_ios_simulator(op):
    fake_system("iphonesimulator").assert_suite_passes(op)
