"""The real CUDA extension, on the fake libcuda and the simulator.

A function whose first parameter is `kw` runs in a process of its own, on that driver.
"""

import numpy as np
import pytest
from fakes.every_driver import cuda_ops, fake_cuda
from kernelwright_build import resources

pytestmark = pytest.mark.xdist_group("fake-cuda")

OPS = cuda_ops()


@pytest.fixture(scope="module")
def cuda():
    return fake_cuda()


@pytest.mark.unsanitized("it tests simulated kernels")
@pytest.mark.parametrize("name", [op.name for op in OPS])
def test_the_generated_suite_passes(cuda, name):
    cuda.assert_suite_passes(name)


@pytest.mark.unsanitized("it tests simulated kernels")
@pytest.mark.parametrize(
    "name", ["add", "softmax", "sum", "max_pool", "group_norm", "upsample", "rope"]
)
def test_the_quickest_checks_reach_every_kernel_of_a_skeleton(cuda, name):
    def script(kw, driver, tool, name, dtype):
        import sys

        sys.path.insert(0, tool)
        from kernelwright_build import backends, check, library, resources
        from kernelwright_build.declare.dtypes import ELEMENTS
        from kernelwright_build.render.sources import render

        element = ELEMENTS[dtype]
        (op,) = library.load_ops(resources.TEMPLATES / "ops", [name], [element])
        assert check.check_op(kw, op, element, "cuda", effort="quick") == []
        kernels = render(op, backends.BACKENDS["cuda"]).kernels
        assert driver.calls()["cuModuleGetFunction"] == len(kernels)

    (op,) = (op for op in OPS if op.name == name)
    cuda.run(script, str(resources.ROOT / "tool"), name, op.selected[0].name)


def test_importing_and_cpu_ops_leave_the_driver_alone(cuda):
    def script(kw, driver):
        assert kw.add(np.ones(3), 1.0).sum() == 6
        assert not driver.calls()
        assert kw.backend() == "cuda"
        assert driver.calls()["cuInit"] == 1

    cuda.run(script, KERNELWRIGHT_BACKEND=None)


@pytest.mark.parametrize(
    ("settings", "reason", "advice"),
    [
        ({"KW_FAKE_VERSION": 11080}, "driver_too_old", "update the driver"),
        ({"KW_FAKE_DEVICES": 0}, "no_device", "CUDA_VISIBLE_DEVICES"),
        ({"KW_FAKE_CAPABILITY_0": 70}, "arch_not_built", "need sm_75 or later"),
    ],
)
def test_a_gpu_that_cannot_be_used_says_why(cuda, settings, reason, advice):
    def script(kw, driver, reason, advice):
        status = kw.backends()["cuda"]
        assert (status.available, status.reason) == (False, reason)
        assert advice in status.detail
        with pytest.raises(kw.BackendUnavailable, match=reason):
            kw.asarray(np.ones(3))

    cuda.run(script, reason, advice, **settings)


@pytest.mark.parametrize("cap", ["99", "200", "98", "99k"])
def test_shared_memory_is_capped_only_to_what_some_gpu_has(cuda, cap):
    def script(kw, driver, is_valid):
        status = kw.backends()["cuda"]
        assert status.available == is_valid
        assert is_valid or "KERNELWRIGHT_CUDA_SHARED_KB is a number from 99 up" in status.detail

    cuda.run(script, cap in ("99", "200"), KERNELWRIGHT_CUDA_SHARED_KB=cap)


def test_a_t4_runs_only_a_build_that_has_sm_75(cuda):
    def script(kw, driver):
        status = kw.backends()["cuda"]
        if {"sm_75", "compute_75"} & {*status.architectures}:
            assert status.available
        else:
            assert status.reason == "arch_not_built"
            assert "rebuild with 75 in CMAKE_CUDA_ARCHITECTURES" in status.detail

    cuda.run(script, KW_FAKE_CAPABILITY_0=75)


def test_an_old_driver_gives_one_warning_and_the_cpu(cuda):
    def script(kw, driver):
        with pytest.warns(RuntimeWarning, match="driver_too_old") as warnings:
            assert kw.asarray(np.ones(3)).device == kw.backend() == "cpu"
        assert len(warnings) == 1

    cuda.run(script, KW_FAKE_VERSION=11080, KERNELWRIGHT_BACKEND=None)


def test_a_device_that_is_too_old_is_passed_over(cuda):
    def script(kw, driver):
        assert kw.asarray(np.ones(3)).device == "cuda:1"
        with pytest.raises(kw.BackendUnavailable, match="sm_70"):
            kw.asarray(np.ones(3), "cuda:0")

    cuda.run(script, KW_FAKE_DEVICES=2, KW_FAKE_CAPABILITY_0=70)


def test_calls_do_not_wait_and_leak_nothing(cuda):
    def script(kw, driver):
        x = kw.asarray(np.ones(40_000, np.float32))
        for _ in range(20):
            total = kw.sum(kw.add(x, x))
        calls = driver.calls()
        assert calls["cuCtxSynchronize"] <= 1 and calls["cuMemcpyDtoH_v2"] == 0
        assert calls["cuModuleLoadData"] == 2 and calls["cuMemAlloc_v2"] < 10
        assert total.numpy() == 80_000
        del x, total
        kw.runtime.empty_cache()
        assert driver.live()["allocation"] == driver.live()["event"] == 0

    cuda.run(script)


def test_work_on_another_library_s_stream_is_ordered_with_ours(cuda):
    def script(kw, driver):
        from fakes.foreign import Library

        library = Library(kw, driver)
        ones = kw.asarray(np.ones(100, np.float32))
        theirs, result = library.wrap(ones), kw.empty(100, "f32")
        kw.synchronize()
        kw.add(theirs, kw.add(ones, ones), out=result)  # ours, and then theirs
        assert (kw.add(result, ones).numpy() == 4).all()  # and then ours
        assert driver.calls()["cuStreamWaitEvent"] == 2 and driver.live()["event"] == 0

    cuda.run(script)


def test_an_op_s_first_call_can_be_captured_in_a_graph(cuda):
    def script(kw, driver):
        from fakes.foreign import Library

        library = Library(kw, driver)
        theirs = library.wrap(kw.asarray(np.ones(40_000, np.float32)))
        with library.capturing():
            total = kw.sum(kw.add(theirs, theirs))
        assert total.memory.numpy() == 80_000

    cuda.run(script)


def test_the_driver_ends_a_process_that_misuses_it(cuda):
    def script(kw, driver):
        kw.backend()
        driver.library.cuCtxSynchronize()

    done = cuda.attempt(script)
    assert done.returncode == 70 and "a call with no current context" in done.stderr
