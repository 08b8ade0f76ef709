"""When a GPU's fault is raised. Each `script` runs in a process of its own."""

import numpy as np
import pytest
from fakes.every_driver import on_drivers, two_devices


@on_drivers(real=True)
def test_the_next_op_raises_a_fault_once_and_does_not_run(build):
    def script(kw, driver):
        import time

        x, v = (kw.asarray(np.zeros((1000, 3), "f4")) for _ in range(2))
        forces, mass = kw.asarray(np.full((1000, 3), np.nan, "f4")), kw.asarray(np.ones(1000, "f4"))
        count, calls = kw.asarray(np.zeros(1, "f4")), 0
        kw.add(count, 0, out=count)
        kw.verlet(x, v, forces, mass, 1.0)
        if driver and kw.backend() != "metal":
            driver.library.kw_fake_finish(0)
        end = time.monotonic() + 20
        message = r"^verlet: a force is not finite \(atom \d+\); .* call of add has not run$"
        with pytest.raises(ValueError, match=message):
            while time.monotonic() < end:
                kw.add(count, 1, out=count)
                calls += 1
        assert count.numpy() == calls

    build().run(script)


@on_drivers("cuda", "hip")
def test_looking_for_a_fault_calls_no_driver_and_work_in_flight_does_not_repeat_it(build):
    def script(kw, driver, backend):
        from fakes.foreign import Library

        def fail_on(x):
            v, forces = (kw.asarray(np.full((1, 3), value, "f4")) for value in (0, np.inf))
            return lambda: kw.verlet(x, v, forces, one, 1.0)

        library, one = Library(kw, driver), kw.asarray(np.ones(1, "f4"))
        elsewhere = kw.asarray(np.ones(1, "f4"), f"{backend}:1")
        at_home = fail_on(kw.asarray(np.zeros((1, 3), "f4")))
        in_flight = fail_on(library.wrap(kw.asarray(np.zeros((1, 3), "f4"))))
        for _ in range(600):  # more than there are records
            at_home(), in_flight()
            kw.add(one, one)  # nothing has run yet
            kw.asarray(np.ones(1, "f4"))  # which runs the default stream, as far as the first call
            kw.add(elsewhere, elsewhere)
            before = driver.calls()
            with pytest.raises(ValueError, match=r"^verlet: a force"):
                kw.add(one, one)
            assert driver.calls() == before
            kw.synchronize()

    gpu = build()
    gpu.run(script, gpu.backend, **two_devices(gpu.backend))


@on_drivers("cuda", "hip")
def test_a_graph_keeps_its_record_when_other_faults_are_raised(build):
    def script(kw, driver):
        from fakes.foreign import Library

        library, mass = Library(kw, driver), kw.asarray(np.float32([1, -1]))
        atoms = [kw.asarray(np.zeros((2, 3), "f4")) for _ in range(6)]
        with library.capturing():
            kw.verlet(*map(library.wrap, atoms[:3]), mass, 1.0)
            with pytest.raises(ValueError, match=r"langevin: .*same noise; give elapsed"):
                kw.langevin(*map(library.wrap, atoms[:3]), mass, 1.0, 300, 1, 0, 0)
        kw.verlet(*atoms[3:], mass[::-1], 1.0)
        kw.asarray(np.ones(1, "f4"))  # which runs the default stream
        with pytest.raises(ValueError, match=r"atom 0"):
            kw.add(mass, mass)
        library.end_graph()
        with pytest.raises(ValueError, match=r"atom 1"):
            kw.add(mass, mass)
        kw.synchronize()

    build().run(script)
