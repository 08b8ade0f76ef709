"""A driver's call may fail, alone or for good. Each `script` runs in a process of its own."""

import importlib.util
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from fakes.every_driver import on_drivers, two_devices
from harness.prerequisites import FULL


@pytest.mark.unsanitized("it forks hundreds of times")
@on_drivers("cuda", "hip", *["metal"] * FULL)
def test_each_call_that_fails_is_raised_leaks_nothing_and_can_be_made_again(build):
    def script(kw, driver, backend):
        from csrc.core import driver_work as work

        functions = work.fallible_calls(backend) - work.HOPPER_CALLS
        if backend == "metal":
            work.fail_each_call(driver, "metal:0", work.on_metal, functions)
        else:
            work.fail_each_call(driver, f"{backend}:1", work.with_streams, functions)

    gpu = build()
    gpu.run(script, gpu.backend, **two_devices(gpu.backend))


@on_drivers("cuda")
def test_a_failing_call_that_only_hoppers_kernels_need_is_raised_and_leaks_nothing(build):
    def script(kw, driver):
        from csrc.core import driver_work as work

        work.fail_each_call(driver, "cuda:0", work.on_hopper, work.HOPPER_CALLS)

    build().run(script, KW_FAKE_DRY=1, KW_FAKE_CAPABILITY_0=90)


@on_drivers("cuda", "hip")
def test_an_op_that_fails_half_way_still_protects_what_its_first_kernel_reads(build):
    def script(kw, driver, launch, order, fence):
        from fakes.foreign import Library, Plain

        values = np.ones(40_000, "f4")
        theirs, out = Library(kw, driver).wrap(kw.asarray(values)), kw.empty((), "f32")
        driver.fail(launch, 999, skipped=1)
        with pytest.raises(RuntimeError, match="launching"):
            kw.sum(theirs, out=out)
        assert driver.calls()[order] == 2  # theirs after ours, and ours after theirs

        driver.fail(launch, 999, skipped=1)
        with pytest.raises(RuntimeError, match="launching"):
            kw.sum(Plain(theirs.memory))
        assert driver.live()[fence] == 1  # until which the array is kept
        kw.synchronize()
        assert driver.live()[fence] == 0

    gpu = build()
    names = {
        "cuda": ("cuLaunchKernel", "cuStreamWaitEvent", "event"),
        "hip": ("hipModuleLaunchKernel", "hipStreamWaitEvent", "callback"),
    }
    gpu.run(script, *names[gpu.backend])


@on_drivers()
def test_after_a_fault_that_kills_the_context_the_backend_has_failed_and_the_cpu_works(build):
    def script(kw, driver, backend, function, code, words):
        from harness.lost_gpu import assert_only_the_cpu_works, inheritance

        held = inheritance()
        driver.fail(function, code)
        with pytest.raises(kw.BackendUnavailable, match=words):
            kw.add(held[0], 1).numpy()
        calls = driver.calls()
        assert_only_the_cpu_works(backend, held, words)
        assert driver.calls() == calls

    gpu = build()
    faults = {
        "cuda": ("cuCtxSynchronize", 719, "CUDA_ERROR_LAUNCH_FAILED while waiting"),
        "hip": ("hipModuleLaunchKernel", 700, "hipErrorIllegalAddress while launching"),
        "metal": ("commit", 4, "command buffer: the GPU gave up"),
    }
    gpu.run(script, gpu.backend, *faults[gpu.backend])


@on_drivers("cuda", "hip")
def test_a_fault_that_only_another_library_has_met_is_found_by_asking(build):
    def script(kw, driver, backend, function):
        kw.empty(1, "f32", f"{backend}:1")
        assert kw.backends()[backend].available
        assert driver.live()["context"] <= 1  # asking starts no device
        driver.fail(function, 710)
        assert kw.backends()[backend].reason == kw.backends()[backend].reason == "failed"

    gpu = build()
    function = {"cuda": "cuEventCreate", "hip": "hipEventCreateWithFlags"}[gpu.backend]
    gpu.run(script, gpu.backend, function, **two_devices(gpu.backend))


@pytest.fixture
def damage(tmp_path):
    """Flips a bit inside every image in a copy of a driver's package, and gives its PYTHONPATH."""

    def damaged(gpu):
        path = gpu.environment["PYTHONPATH"]
        copies = [Path(folder, "kernelwright") for folder in path.split(":")]
        installed = Path(importlib.util.find_spec("kernelwright").origin).parent
        source = next(filter(Path.is_dir, copies), installed)
        package = shutil.copytree(source, tmp_path / "kernelwright")
        (module,) = package.glob(f"runtime/_{gpu.backend}.*so")
        magics = {"cuda": b"\x50\xed\x55\xba", "hip": b"\x7fELF|KWXZ", "metal": b"MTLBadd"}
        magic = magics[gpu.backend]
        text = bytearray(module.read_bytes())
        depth = len(magic) - 1 if gpu.backend == "metal" else 200  # past what a driver looks at
        for found in list(re.finditer(magic, text[4:])):
            if gpu.backend == "metal" or (4 + found.start()) % 64 == 0:
                text[4 + found.start() + depth] ^= 1
        module.write_bytes(text)
        return f"{tmp_path}:{path}"

    return damaged


@on_drivers(real=True)
def test_a_damaged_image_is_named_and_the_device_stays_usable(build, damage):
    def script(kw, driver):
        x = kw.asarray(np.ones(3, "f4"))
        for _ in range(2):
            with pytest.raises(RuntimeError, match=r"^add: .*checksum; .* damaged, so reinstall"):
                kw.add(x, x)
        assert kw.backends()[kw.backend()].available
        assert kw.add(x.numpy(), 1).tolist() == [2, 2, 2]

    gpu = build()
    gpu.run(script, PYTHONPATH=damage(gpu))


@on_drivers("cuda")
def test_what_only_loading_an_image_shows_has_its_advice_too(build):
    def script(kw, driver):
        x = kw.asarray(np.ones(3, "f4"))
        for code, advice in [(209, "CMAKE_CUDA_ARCHITECTURES"), (222, "update the driver")]:
            driver.fail("cuModuleLoadData", code)
            with pytest.raises(kw.BackendUnavailable, match=f"^add: cuda:0: .*{advice}"):
                kw.add(x, x)

    build().run(script)
