"""A process may exit with work in flight."""

import numpy as np
import pytest
from fakes.driver import FakeDriver
from fakes.every_driver import on_drivers

pytestmark = pytest.mark.unsanitized("Python's debugging allocator takes its place")


def assert_exits_cleanly(gpu, script, *arguments):
    """Python's debugging allocator aborts if a thread without the lock frees anything."""
    done = gpu.attempt(script, *arguments, PYTHONMALLOC="debug", KERNELWRIGHT_NUM_THREADS=3)
    assert (done.returncode, done.stderr) == (0, "")


@on_drivers(real=True)
def test_a_process_may_exit_with_gpu_work_capsules_and_a_launching_thread(build):
    def script(kw, driver):
        from harness.exiting import exit_during
        from harness.lost_gpu import inheritance

        global held
        held = inheritance()
        x = held[0]
        exit_during(lambda: kw.add(x, x).numpy(), kw.synchronize)
        held += [kw.add(x, x) for _ in range(50)]

    assert_exits_cleanly(build(), script)


@pytest.mark.parametrize("library", ["numpy", "own", "dlpack"])
def test_a_process_may_exit_with_daemon_threads_in_cpu_ops(library):
    def script(kw, driver, library):
        from fakes.foreign import Plain
        from harness.exiting import exit_during

        global exported
        wrap = {"numpy": np.asarray, "own": kw.asarray, "dlpack": Plain}[library]
        large, small = wrap(np.ones((64, 1 << 14), "f4")), wrap(np.ones(3, "f4"))
        own = kw.empty(3, "f32")
        exported = own.__dlpack__(), np.from_dlpack(own), kw.asarray(large).__dlpack__()
        exit_during(lambda: kw.add(large, 1), lambda: kw.sum(large), lambda: kw.sum(small))

    assert_exits_cleanly(FakeDriver.real("cpu"), script, library)


def test_a_process_may_exit_with_daemon_threads_in_ops_on_tensors():
    def script(kw, driver):
        import torch
        from harness.exiting import exit_during

        x, leaf = torch.ones(3), torch.ones(3, requires_grad=True)
        works = [lambda: kw.add(x, x), lambda: kw.sum(x), lambda: kw.add(leaf, x)]
        exit_during(*works * 3)

    assert_exits_cleanly(FakeDriver.real("cpu"), script)


def test_a_process_may_exit_while_a_call_is_in_another_librarys_python():
    def script(kw, driver):
        import time

        from fakes.foreign import Plain
        from harness.exiting import exit_during

        class Slow(Plain):
            def __dlpack__(self, **keywords):
                time.sleep(0.02)
                return super().__dlpack__(**keywords)

        x = np.ones(3, "f4")
        exit_during(lambda: kw.add(Plain(x), Slow(x)))

    assert_exits_cleanly(FakeDriver.real("cpu"), script)
