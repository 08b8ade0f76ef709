"""A real NVIDIA driver, after a kernel of another library's has ended the context, or a fork."""

import importlib.util

import kernelwright as kw
import numpy as np
import pytest
from fakes.driver import FakeDriver

pytestmark = pytest.mark.gpu


def cuda_with(library):
    if not kw.backends()["cuda"].available or not importlib.util.find_spec(library):
        pytest.skip(f"this needs an NVIDIA GPU and {library}")
    return FakeDriver.real("cuda")


def test_a_trap_that_we_meet_first_loses_the_gpu():
    def script(kw, driver):
        import cupy
        from harness.lost_gpu import assert_only_the_cpu_works, inheritance

        held, theirs = inheritance(), cupy.ones(3)
        cupy.RawKernel('extern "C" __global__ void stop() { __trap(); }', "stop")((1,), (1,), ())
        for use in (kw.synchronize, lambda: kw.relu(theirs)):
            with pytest.raises(kw.BackendUnavailable, match="lost to CUDA_ERROR_"):
                use()
        assert_only_the_cpu_works("cuda", held, "lost to CUDA_ERROR_")

    cuda_with("cupy").run(script)


def test_an_assert_that_pytorch_meets_first_loses_the_gpu():
    def script(kw, driver):
        import torch
        from harness.lost_gpu import assert_only_the_cpu_works, inheritance

        held, theirs = inheritance(), torch.ones(3, device="cuda")
        large = theirs[0].expand(1 << 28)
        with pytest.raises(RuntimeError, match="device-side assert"):
            torch._assert_async(theirs[0] == 0), torch.cuda.synchronize()
        with pytest.raises(RuntimeError, match="device-side assert"):  # and no MemoryError
            kw.relu(large)
        assert_only_the_cpu_works("cuda", held, "lost to CUDA_ERROR_ASSERT")
        with pytest.raises(kw.BackendUnavailable, match="CUDA_ERROR_ASSERT"):
            kw.relu(theirs)

    cuda_with("torch").run(script)


def test_a_fork_after_only_another_librarys_use_loses_the_gpu():
    def script(kw, driver):
        import cupy
        from harness.children import in_child

        def use_the_gpu():
            with pytest.raises(kw.BackendUnavailable, match="forked after another library's use"):
                kw.empty(1, "f32")
            assert kw.add(np.ones(1), 1) == 2

        cupy.zeros(3)
        in_child(use_the_gpu)

    cuda_with("cupy").run(script)
