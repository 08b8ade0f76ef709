"""A forked child has the CPU, and the GPU too if its parent had not used it."""

import numpy as np
import pytest
from fakes.driver import FakeDriver
from fakes.every_driver import on_drivers

pytestmark = pytest.mark.unsanitized("a fork among threads can catch the sanitizer's own locks")


@on_drivers(real=True)
def test_a_fork_before_the_first_use_leaves_the_gpu_to_both(build):
    def script(kw, driver):
        from harness.children import in_child

        def add_on_the_gpu():
            x = kw.asarray(values[:3])
            assert x.device != "cpu" and kw.add(x, x).numpy().tolist() == [4, 4, 4]

        values = kw.add(np.ones(1 << 18, "f4"), 1)
        in_child(add_on_the_gpu)
        add_on_the_gpu()

    build().run(script)


@on_drivers(real=True)
def test_a_later_child_is_told_why_it_has_no_gpu_and_never_calls_the_driver(build):
    def script(kw, driver, backend):
        import os

        from harness.children import assert_ends_well
        from harness.lost_gpu import assert_only_the_cpu_works, inheritance

        global kept  # until the child exits
        held, kept = inheritance(), inheritance()
        if (child := os.fork()) == 0:  # which a fake driver ends if it calls
            return assert_only_the_cpu_works(backend, held, "forked after its first use")
        assert_ends_well(child)
        assert kw.add(held[0], 1).numpy().tolist() == [2, 2, 2]
        assert kw.backends()[backend].available

    gpu = build()
    gpu.run(script, gpu.backend)


STARTS = {"cuda": "cuInit", "hip": "hipRuntimeGetVersion", "metal": "newCommandQueue"}
WAITS = {"cuda": "cuCtxSynchronize", "hip": "hipDeviceSynchronize", "metal": "waitUntilCompleted"}


@on_drivers()
@pytest.mark.parametrize("calls", [STARTS, WAITS], ids=["starting", "waiting"])
def test_a_child_forked_while_a_thread_is_in_the_driver_is_told_why_it_has_no_gpu(build, calls):
    def script(kw, driver, function):
        from harness.children import in_child

        def add():
            sums.append(kw.add(kw.asarray(np.ones(1, "f4")), 1).numpy()[0])

        def add_on_the_cpu_alone():
            with pytest.raises(kw.BackendUnavailable, match="forked"):
                add()
            assert kw.add(np.ones(1), 1) == 2

        sums = []
        thread = driver.hold_a_thread_in(function, add)
        in_child(add_on_the_cpu_alone)
        thread.join()
        assert sums == [2]

    gpu = build()
    gpu.run(script, calls[gpu.backend])


@on_drivers("cuda")
def test_a_fork_after_another_librarys_use_of_cuda_is_explained(build):
    def script(kw, driver):
        driver.fail("cuInit", 3)
        assert "forked after another library's use" in kw.backends()["cuda"].detail

    build().run(script)


def test_the_cpu_works_in_a_child_whatever_other_threads_were_doing():
    def script(kw, driver):
        import sys
        import threading
        import time

        from harness.children import in_child

        def add_up():
            assert kw.sum(kw.add(x, x)) == 2 * x.size

        def keep_adding():
            while not done.is_set():
                add_up()

        def linger_in_the_first_call(event, arguments):
            if event == "import" and arguments[0].endswith("._cpu") and not is_loading.is_set():
                is_loading.set()
                time.sleep(0.2)

        x, done, is_loading = np.ones(1 << 19, "f4"), threading.Event(), threading.Event()
        sys.addaudithook(linger_in_the_first_call)
        threads = [threading.Thread(target=keep_adding, daemon=True) for _ in range(2)]
        for thread in threads:
            thread.start()
        assert is_loading.wait(120)
        for _ in range(20):
            in_child(add_up)
        done.set()
        for thread in threads:
            thread.join()

    FakeDriver.real("cpu").run(script, KERNELWRIGHT_NUM_THREADS=3)
