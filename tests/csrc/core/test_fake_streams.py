"""What the tests of graphs, reuse, leaks and waits hold a GPU to, as far as a fake can show it.

Each `script` runs in a process of its own. A fake does its work as late as it may.
"""

import numpy as np
import pytest
from fakes.every_driver import on_drivers


@on_drivers("cuda", "hip")
def test_a_graph_keeps_its_arrays_and_workspaces_and_lets_go_when_it_ends(build):
    def script(kw, driver):
        from fakes.foreign import Library

        def allocations():
            library.drop_all()
            kw.runtime.empty_cache()
            return driver.live()["allocation"]

        library = Library(kw, driver)
        theirs, ours = (kw.asarray(np.ones(40_000, "f4")) for _ in range(2))
        with library.capturing():
            total = kw.sum(kw.add(library.wrap(theirs), ours)).memory
        del theirs, ours
        assert allocations() == 5  # two inputs, two results and a workspace
        library.end_graph()
        assert total.numpy() == 80_000
        assert allocations() == 1

    build().run(script)


@on_drivers("cuda", "hip")
def test_a_call_that_would_run_outside_the_graph_is_refused(build):
    def script(kw, driver):
        from fakes.foreign import Library, Plain

        library, ours = Library(kw, driver), kw.asarray(np.ones(3, "f4"))
        with library.capturing(), pytest.raises(RuntimeError, match="b's stream is being captured"):
            kw.add(ours, library.wrap(ours))
        for first in (ours, Plain(ours)):
            with library.capturing(), pytest.raises(RuntimeError, match="CuPy is capturing"):
                kw.add(first, ours)
        assert (kw.add(ours, ours).numpy() == 2).all()

    build().run(script)


@on_drivers("cuda", "hip")
def test_memory_that_was_shared_for_the_default_stream_is_not_used_again(build):
    def script(kw, driver):
        from fakes.foreign import Library

        library, nines = Library(kw, driver), kw.asarray(np.full(100, 9, "f4"))
        ones = kw.asarray(np.ones(100, "f4"))
        capsule = ones.__dlpack__()
        theirs = library.wrap(None)
        theirs.__dlpack__ = lambda **_: capsule
        total = kw.add(theirs, 1).memory  # on the library's stream, where it stays queued
        del ones
        capsule = None
        later = kw.add(nines, nines)
        assert (later.numpy() == 18).all() and (total.numpy() == 2).all()

    build().run(script)


@on_drivers("cuda", "hip")
def test_calls_on_every_kind_of_array_hold_no_more_of_the_driver_as_they_go_on(build):
    def script(kw, driver):
        from fakes.foreign import Library, Plain

        library, x = Library(kw, driver), kw.asarray(np.ones(4, "f4"))
        for _ in range(1000):
            kw.add(library.wrap(kw.add(Plain(x), x)), x, out=kw.add(x, x))
            library.drop_all()
            assert driver.live()["allocation"] < 300 and driver.live()["event"] < 10
        kw.synchronize()
        kw.runtime.empty_cache()
        assert (driver.live()["allocation"], driver.live()["event"]) == (1, 0)

    build().run(script)


@on_drivers()
def test_waits_let_other_threads_run(build):
    def script(kw, driver):
        from harness.progress import lets_others_run

        def free():
            kw.add(x, x)
            kw.runtime.empty_cache()

        x = kw.asarray(np.ones(1000, "f4"))
        free(), x.numpy()
        assert all(map(lets_others_run, [kw.synchronize, x.numpy, free]))

    build().run(script)


@on_drivers("cuda")
def test_a_kernels_allowance_of_shared_memory_never_shrinks(build):
    """Another thread may be between asking for it and launching."""

    def script(kw, driver):
        def multiply_all():
            for depth in (16, 32, 64, 128, 4096):
                kw.matmul(kw.empty((2048, depth), "f64"), kw.empty((depth, 2048), "f64"))
            return driver.calls()["cuFuncSetAttribute"]

        assert 0 < multiply_all() == multiply_all()

    build().run(script, KW_FAKE_DRY=1, KW_FAKE_CAPABILITY_0=90)
