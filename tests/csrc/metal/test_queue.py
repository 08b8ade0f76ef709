"""Launches are gathered into command buffers, which hold their memory and report their errors."""

import numpy as np
import pytest
from fakes.metal_system import fake_system

pytestmark = pytest.mark.xdist_group("fake_metal")


def test_an_idle_gpu_starts_at_once_and_a_busy_one_gets_batches():
    def check(kw, driver):
        x = kw.asarray(np.zeros(8, "f4"))
        kw.add(x, 1, out=x)
        assert driver.calls()["commit"] == 1
        for _ in range(99):
            kw.add(x, 1, out=x)
        assert driver.calls()["waitUntilCompleted"] == 0
        assert (x.numpy() == 100).all()
        assert driver.calls()["commit"] == 5

    fake_system("macosx").run(check)


def test_a_long_run_with_no_wait_keeps_few_objects_and_leaks_none():
    def check(kw, driver):
        x = kw.asarray(np.zeros(8, "f4"))
        x = kw.add(kw.add(x, 0), 0)
        kw.synchronize(), kw.runtime.empty_cache()
        before = driver.live()
        for _ in range(3000):
            x = kw.add(x, 1)
        assert driver.live()["command_buffer"] <= 65
        assert (x.numpy() == 3000).all()
        kw.runtime.empty_cache()
        assert +driver.live() == +before

    fake_system("iphoneos").run(check)


def test_a_dropped_array_lives_until_the_gpu_is_done_with_it():
    def check(kw, driver):
        x = kw.asarray(np.zeros(8, "f4"))
        y = kw.exp(x)
        before = driver.live()["buffer"]
        del x
        kw.runtime.empty_cache()
        assert driver.live()["buffer"] == before
        assert (y.numpy() == 1).all()
        assert driver.live()["buffer"] == before - 1

    fake_system("macosx").run(check)


def test_an_upload_to_reused_memory_waits_for_the_work_that_reads_it():
    def check(kw, driver):
        y = kw.add(kw.asarray(np.zeros(8, "f4")), 1)
        allocations = driver.calls()["newBufferWithLength:options:"]
        kw.asarray(np.full(8, 7, "f4"))
        assert driver.calls()["newBufferWithLength:options:"] == allocations
        assert (y.numpy() == 1).all()

    fake_system("macosx").run(check)


def test_numpy_waits_and_makes_no_copy():
    def check(kw, driver):
        x = kw.asarray(np.arange(12, dtype="f4").reshape(3, 4))
        view = kw.add(x, 1, out=x)[1:, ::2].numpy()
        assert view.tolist() == [[5, 7], [9, 11]]
        assert np.shares_memory(view, x.numpy())
        del x
        kw.runtime.empty_cache()
        kw.asarray(np.zeros(12, "f4"))
        assert view.tolist() == [[5, 7], [9, 11]]

    fake_system("iphoneos").run(check)


@pytest.mark.parametrize(("code", "kind"), [(2, "RuntimeError"), (8, "MemoryError")])
def test_a_failed_command_buffer_is_raised_once_by_the_next_wait(code, kind):
    def check(kw, driver, code, kind):
        x = kw.asarray(np.zeros(8, "f4"))
        driver.fail("commit", code)
        y = kw.exp(x)
        kw.exp(x)
        with pytest.raises(Exception, match="running a command buffer: the GPU gave up") as raised:
            y.numpy()
        assert raised.typename == kind
        assert (kw.exp(x).numpy() == 1).all()

    fake_system("macosx").run(check, code, kind)


def test_threads_may_launch_and_wait_at_once():
    def check(kw, driver):
        from concurrent.futures import ThreadPoolExecutor

        def count_from(start):
            x = kw.asarray(np.full(8, start, "f4"))
            for step in range(1, 200):
                x = kw.add(x, 1)
                assert step % 7 or (x.numpy() == start + step).all()
            return x.numpy()[0]

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(count_from, range(4))) == [199, 200, 201, 202]
        assert driver.live()["pool"] == 0

    fake_system("macosx").run(check)


def test_a_process_may_end_with_work_that_is_not_committed():
    def check(kw, driver):
        global x
        x = kw.exp(kw.exp(kw.empty(8, "f32")))
        assert driver.live()["encoder"] == 1

    fake_system("macosx").run(check)
