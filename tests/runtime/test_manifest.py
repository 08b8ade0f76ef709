"""What a package says of itself, for all four backends, whichever were built."""

import inspect
import subprocess
import sys

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import OPS

BACKENDS = ["cuda", "hip", "metal", "cpu"]
REASONS = [
    "not_compiled",
    "platform_unsupported",
    "no_driver",
    "driver_too_old",
    "no_device",
    "arch_not_built",
    "failed",
]


def test_every_backend_is_available_or_says_why_not():
    assert list(kw.backends()) == BACKENDS
    for backend in kw.backends().values():
        assert backend.available == (backend.reason is None)
        assert backend.available or (backend.reason in REASONS and backend.detail)
        assert backend.compiled == bool(backend.architectures)
    assert kw.backends()["cpu"].available


@pytest.mark.parametrize("backend", BACKENDS)
def test_coverage_is_in_names_that_numpy_reads_rightly(backend):
    floats = {"float16", "bfloat16", "float32", "float64"}
    expected = floats - {"float64"} if backend == "metal" else floats
    assert set(kw.coverage("softmax", backend).dtypes) == expected
    assert kw.coverage("softmax", backend).fidelity == "envelope"
    assert kw.coverage("copy", backend).fidelity == "exact"


def test_a_misspelt_name_is_not_taken_for_an_absent_op():
    with pytest.raises(ValueError, match="'softmin'"):
        kw.coverage("softmin", "cpu")
    with pytest.raises(ValueError, match="'rocm'"):
        kw.coverage("softmax", "rocm")


def test_running_the_package_prints_its_manifest(tmp_path):
    command = [sys.executable, "-m", "kernelwright"]
    printed = subprocess.check_output(command, text=True, cwd=tmp_path)
    first_column = {line.partition(" ")[0] for line in printed.splitlines()}
    assert {*OPS, *BACKENDS} <= first_column


@pytest.mark.parametrize("name", OPS)
def test_an_op_has_its_declarations_parameters_and_documentation(name):
    declaration, function = OPS[name].declaration, getattr(kw, name)
    declared = [(p.name, p.default) for p in declaration.parameters]
    parameters = inspect.signature(function).parameters.values()
    assert [(p.name, p.default) for p in parameters] == [*declared, ("out", None)]
    assert inspect.getdoc(function) == declaration.doc


def test_the_run_time_names_are_in_runtime_too():
    for name in set(kw.__all__) - {"runtime", *OPS}:
        assert getattr(kw, name) is getattr(kw.runtime, name)
    assert isinstance(kw.asarray(np.ones(1, np.float32)), kw.runtime.Array)
