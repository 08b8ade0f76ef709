"""The handler for GPUs, between a stand-in for XLA and the fake CUDA driver with two devices."""

import importlib.util
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from fakes.every_driver import fake_cuda
from harness import prerequisites

pytestmark = pytest.mark.xdist_group("fake-cuda")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    cuda = fake_cuda()
    jaxlib = importlib.util.find_spec("jaxlib")
    if jaxlib is None:
        prerequisites.missing("JAX is not installed")
    library = tmp_path_factory.mktemp("xla") / "stand_in.so"
    include = Path(jaxlib.submodule_search_locations[0]) / "include"
    source = Path(__file__).with_name("stand_in.cpp")
    flags = ["-std=c++17", "-shared", "-fPIC", "-isystem", include, "-o", library]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, source], check=True)
    return lambda script: cuda.run(script, str(library), KW_FAKE_DEVICES=2)


def test_an_op_runs_on_xlas_device_and_stream_with_its_workspace_and_never_waits(run):
    def script(kw, driver, library):
        import ctypes

        from runtime.jax.stand_in import StandIn

        xla = StandIn(library, devices=2)
        assert xla.minor_version() == 1
        driver.library.kw_fake_stream.restype = ctypes.c_void_p
        for device in (1, 0):
            place, stream = f"cuda:{device}", driver.library.kw_fake_stream(device)
            x = kw.asarray(np.ones(100_000, np.float32), place)
            total, spare = kw.empty((), "f32", place), kw.empty(10_000, "f32", place)
            kw.synchronize(place)
            before = driver.calls()
            assert xla.sum(x, total, spare, device, stream) == ""
            made = driver.calls() - before
            queued = driver.library.kw_fake_queued(ctypes.c_void_p(stream), device)
            assert queued == made["cuLaunchKernel"] > 0
            assert not [name for name in made if "Sync" in name or "Alloc" in name]
            kw.synchronize(place)
            assert total.numpy() == 100_000
        assert xla.allocations == xla.frees == 2

    run(script)


def test_a_failure_is_an_error_of_xlas_and_the_next_call_works(run):
    def script(kw, driver, library):
        from runtime.jax.stand_in import StandIn

        xla = StandIn(library, devices=2)
        x = kw.asarray(np.ones(100_000, np.float32))
        total, spare = kw.empty((), "f32"), kw.empty(10_000, "f32")
        assert xla.sum(x, total, None, 0, None).startswith("8 sum: cuda:0 has no room for")
        assert xla.sum(x, total, spare, 5, None) == "14 sum: no such device"
        driver.fail("cuLaunchKernel", 1)
        error = xla.sum(x, total, spare, 0, None)
        assert error.startswith("13 sum: cuda:0: ") and error.endswith("launching a kernel")
        assert xla.sum(x, total, spare, 0, None) == ""
        assert total.numpy() == 100_000 and xla.allocations == xla.frees == 2

    run(script)
