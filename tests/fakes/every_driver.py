"""Runs one test on each GPU backend's fake driver, or on the real one where there is a GPU."""

from functools import cache

import pytest
from fakes.driver import FakeDriver, library_ops, require_backend
from fakes.hip_runtime import fake_runtime, target
from fakes.metal_system import fake_system
from harness.installed import GPUS


def cuda_ops():
    return library_ops("cuda", always=("add", "sum"))


@cache
def fake_cuda():
    require_backend("cuda")
    return FakeDriver.build("cuda", "libcuda.cpp", "libcuda.so.1", cuda_ops())


# Each is built once, by the worker that runs its group.
_FAKES = {
    "cuda": (fake_cuda, "fake-cuda"),
    "hip": (fake_runtime, "hip_runtime"),
    "metal": (lambda: fake_system("macosx"), "fake_metal"),
}


def _marks(name, group):
    left_out = [] if name == "cuda" else [pytest.mark.unsanitized("CUDA's fake stands for all")]
    return [pytest.mark.xdist_group(group), *left_out]


def on_drivers(*fakes, real=False):
    """Parametrises a test by `build`, a function that gives a FakeDriver; by default, of each."""
    drivers = [
        pytest.param(build, id=f"fake-{name}", marks=_marks(name, group))
        for name, (build, group) in _FAKES.items()
        if name in fakes or not fakes
    ]
    drivers += [
        pytest.param(lambda name=name: FakeDriver.real(name), id=name, marks=pytest.mark.gpu)
        for name in GPUS
        if real
    ]
    return pytest.mark.parametrize("build", drivers)


def two_devices(backend):
    """The settings that give a fake a second device. Metal never has one."""
    if backend == "hip":
        return {"KW_FAKE_TARGETS": f"{target(64)} {target(64)}"}
    return {"KW_FAKE_DEVICES": 2} if backend == "cuda" else {}
