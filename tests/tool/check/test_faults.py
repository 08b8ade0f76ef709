"""The checker makes the calls in a declaration's `faults`, and each must report its message."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from harness.installed import OPS
from kernelwright_build import Tensor, op
from kernelwright_build.check import check_op
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.errors import AuthorError

FAULTS = {"too large": {"x": [0, 1000]}}


def copy(x: Tensor) -> Tensor:
    return x


def check(error, **options):
    def built(x, out=None):
        if error and (x == 1000).any():
            raise error
        out = np.empty_like(x) if out is None else out
        out[...] = x
        return out

    declared = op("T[...] -> T[...]", domain=(-1, 1), faults=FAULTS)(copy)
    package = SimpleNamespace(copy=built, synchronize=lambda device: None)
    checked = replace(OPS["copy"], declaration=declared)
    return check_op(package, checked, ELEMENTS["f32"], "cpu", effort="quick", **options)


def test_an_op_that_reports_its_fault_passes():
    assert check(ValueError("copy: x is too large")) == []


@pytest.mark.parametrize(
    ("error", "problem"),
    [
        (None, "did not report the fault 'too large'"),
        (ValueError("too small"), "raised ValueError: too small"),
        (RuntimeError("too large"), "raised RuntimeError"),
    ],
)
def test_a_missing_or_different_fault_fails_with_a_case_that_repeats_it(error, problem):
    (found,) = check(error)
    assert problem in str(found) and "copy(x=[0, 1000])" in str(found)
    assert check(error, case=found.case) == [found]


@pytest.mark.parametrize("call", [{}, {"x": [0], "y": 1}])
def test_a_faults_call_must_fit_the_parameters(call):
    with pytest.raises(AuthorError, match="the call for 'bad' does not fit"):
        op("T[...] -> T[...]", faults={"bad": call})(copy)
