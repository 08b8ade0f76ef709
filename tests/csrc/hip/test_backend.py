"""The real extension on a fake runtime. Each `script` runs in a process of its own."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from fakes.driver import FakeDriver, require_backend
from fakes.hip_runtime import fake_runtime, target

pytestmark = pytest.mark.xdist_group("hip_runtime")


def test_each_device_gets_its_own_code_object_and_the_current_one_is_kept():
    def script(kw, driver):
        import ctypes

        for caller_has in (0, 1):
            driver.library.hipSetDevice(caller_has)
            for device in ("hip:0", "hip:1"):
                x = kw.asarray(np.arange(5, dtype="f4"), device)
                y = kw.add(x, x)
                assert (y.device, y.numpy().tolist()) == (device, [0, 2, 4, 6, 8])
                current = ctypes.c_int()
                driver.library.hipGetDevice(ctypes.byref(current))
                assert current.value == caller_has
        assert driver.calls()["hipModuleLoadData"] == 2

    fake_runtime().run(script, KW_FAKE_TARGETS=f"{target(64)} {target(32)}")


def test_a_device_of_another_target_does_not_hide_a_usable_one():
    def script(kw, driver):
        x = kw.asarray(np.ones(2, "f4"))
        assert (x.device, kw.add(x, x).numpy().tolist()) == ("hip:1", [2, 2])
        with pytest.raises(kw.BackendUnavailable, match="CMAKE_HIP_ARCHITECTURES=gfx90c"):
            kw.empty(2, "f32", "hip:0")

    fake_runtime().run(script, KW_FAKE_TARGETS=f"gfx90c:xnack- {target(64)}")


def test_work_of_more_than_2_to_the_32_threads_is_split_into_launches():
    def script(kw, driver):
        from fakes.rocm_libraries import DeviceArray

        def launched(count):
            before = driver.calls()["hipModuleLaunchKernel"], driver.live()["launched block"]
            x = DeviceArray([0])
            x.values = np.lib.stride_tricks.as_strided(x.values, (count,), (8,))  # never touched
            kw.add(x, x, out=x)
            after = driver.calls()["hipModuleLaunchKernel"], driver.live()["launched block"]
            return after[0] - before[0], after[1] - before[1]

        launches, blocks = launched(1 << 20)
        assert launches == 1
        launches, many_blocks = launched(1 << 34)
        assert launches > 1
        assert many_blocks == blocks << 14
        assert many_blocks * 256 >= 1 << 32

    fake_runtime().run(script, KW_FAKE_DRY=1)


def test_nothing_is_left_once_the_arrays_are_gone():
    def script(kw, driver):
        x = kw.asarray(np.ones((2, 70_000), "f4"))
        for _ in range(3):
            assert kw.sum(kw.add(x, x)).numpy() == 280_000
        assert driver.live()["allocation"] > 0
        del x
        kw.synchronize()
        kw.runtime.empty_cache()
        assert (driver.live()["allocation"], driver.live()["event"]) == (0, 0)

    fake_runtime().run(script)


def test_a_full_device_is_a_memory_error_that_other_libraries_do_not_see():
    def script(kw, driver):
        with pytest.raises(MemoryError, match="hip:0"):
            kw.empty(1 << 20, "f32")
        assert driver.library.hipGetLastError() == 0
        assert kw.empty(1 << 10, "f32").shape == (1 << 10,)

    fake_runtime().run(script, KW_FAKE_MEMORY=1 << 20)


def test_rocm_6_loads_images_from_a_package_whose_path_has_a_space(tmp_path):
    def script(kw, driver):
        assert "two words" in kw.__file__
        assert kw.add(kw.asarray(np.ones(2, "f4")), 1).numpy().tolist() == [2, 2]

    runtime, site = fake_runtime(), tmp_path / "two words"
    import kernelwright

    shutil.copytree(Path(kernelwright.__file__).parent, site / "kernelwright")
    path = f"{site}{os.pathsep}{runtime.environment['PYTHONPATH']}"
    runtime.run(script, PYTHONPATH=path, KW_FAKE_HIP_VERSION=60342134)


def test_a_block_over_its_launch_bounds_does_not_lose_the_gpu():
    def script(kw, driver):
        import os

        x = kw.asarray(np.ones(2, "f4"))
        os.environ["KW_FAKE_THREADS"] = "64"
        with pytest.raises(RuntimeError, match=r"hipErrorLaunchFailure.*launch bounds"):
            kw.add(x, x)
        del os.environ["KW_FAKE_THREADS"]
        assert driver.library.hipGetLastError() == 0
        assert kw.add(x, x).numpy().tolist() == [2, 2]

    fake_runtime().run(script)


def test_an_error_that_every_call_gives_is_a_lost_gpu_and_no_damaged_image():
    def script(kw, driver):
        from harness.children import in_child

        def meet(code):
            x = kw.asarray(np.ones(2, "f4"))
            driver.library.kw_fake_fault(code)
            with pytest.raises(kw.BackendUnavailable, match="the GPU was lost"):
                kw.add(x, x)

        for code in (1, 218, 300, 719):
            in_child(meet, code)

    fake_runtime().run(script)


def test_only_an_error_while_loading_means_a_damaged_image():
    def script(kw, driver):
        x = kw.asarray(np.ones(2, "f4"))
        for function in ("hipModuleLoadData", "hipModuleLaunchKernel"):
            for code in (200, 218, 300):
                driver.fail(function, code)
                with pytest.raises(RuntimeError, match="hipErrorInvalid") as raised:
                    kw.add(x, x)
                assert ("damaged" in str(raised.value)) == (function == "hipModuleLoadData")
        driver.fail("hipModuleGetFunction", 500)
        with pytest.raises(RuntimeError, match="hipErrorNotFound while finding the kernel sum_"):
            kw.sum(x)
        assert kw.add(x, x).numpy().tolist() == [2, 2]

    fake_runtime().run(script)


def test_plans_see_every_compute_unit_of_rdna():
    def script(kw, driver):
        kw.sum(kw.empty(1 << 24, "f32"))  # which takes some blocks for each
        print(driver.live()["launched block"])

    def blocks(**settings):
        return int(fake_runtime(32).attempt(script, KW_FAKE_DRY=1, **settings).stdout)

    by_units = {"GPU_ENABLE_WGP_MODE": 0}
    assert blocks() == blocks(**by_units) > blocks(**by_units, KW_FAKE_UNITS=4)


@pytest.fixture(scope="module")
def beside_cuda():
    """What a process needs to find a fake CUDA too, and to choose its own backend."""
    require_backend("cuda")
    hip = fake_runtime()
    adds = [op for op in hip.ops if op.name == "add"]
    cuda = FakeDriver.build("cuda", "libcuda.cpp", "libcuda.so.1", adds, warp=32)
    return {
        "LD_LIBRARY_PATH": os.pathsep.join(d.environment["LD_LIBRARY_PATH"] for d in (hip, cuda)),
        "KERNELWRIGHT_SIM_KERNELS": cuda.environment["KERNELWRIGHT_SIM_KERNELS"],
        "KW_FAKE_HIP_KERNELS": hip.environment["KERNELWRIGHT_SIM_KERNELS"],
        "KERNELWRIGHT_BACKEND": None,
    }


def test_beside_cuda_both_are_usable_and_cuda_is_the_default(beside_cuda):
    def script(kw, driver):
        assert kw.backend() == "cuda"
        nvidia = kw.asarray(np.arange(3, dtype="f4"))
        nvidia = kw.add(nvidia, nvidia)
        assert driver.calls()["hipModuleLaunchKernel"] == 0
        amd = kw.asarray(nvidia, "hip")
        amd = kw.add(amd, amd)
        assert driver.calls()["hipModuleLaunchKernel"] == 1
        assert (nvidia.device, nvidia.numpy().tolist()) == ("cuda:0", [0, 2, 4])
        assert (amd.device, amd.numpy().tolist()) == ("hip:0", [0, 4, 8])
        with pytest.raises(ValueError, match=r"hip:0.*cuda:0"):
            kw.add(nvidia, amd)

    fake_runtime().run(script, **beside_cuda)


@pytest.mark.parametrize("settings", [{"KERNELWRIGHT_BACKEND": "hip"}, {"KW_FAKE_DEVICES": 0}])
def test_beside_cuda_hip_is_selected_if_forced_or_if_cuda_has_no_device(beside_cuda, settings):
    def script(kw, driver):
        assert (kw.backend(), kw.empty(1, "f32").device) == ("hip", "hip:0")

    fake_runtime().run(script, **beside_cuda | settings)
