"""An op runs on the device of its arrays, and leaves the caller's current one as it was.

A fake ends the process if a kernel, a stream or an event meets another device's memory.
"""

import numpy as np
import pytest
from fakes.every_driver import on_drivers, two_devices
from kernelwright_build import resources
from kernelwright_build.backends import BACKENDS


@on_drivers("cuda", "hip")
def test_every_op_runs_where_its_arrays_are_and_refuses_a_mixture(build):
    def script(kw, driver, backend, tool, dtypes):
        import sys

        sys.path.insert(0, tool)
        from harness.installed import OPS
        from harness.sample_calls import arguments_of, outputs_of, with_arrays
        from kernelwright_build.declare.dtypes import ELEMENTS

        first, second = f"{backend}:0", f"{backend}:1"
        driver.library.kw_fake_choose(0)
        for name, dtype in dtypes.items():
            op, call = OPS[name], getattr(kw, name)
            arguments = arguments_of(op, ELEMENTS[dtype])
            if "dtype" in arguments and name not in (
                "quantize",
                "scaled_linear",
            ):  # of those that were simulated
                arguments["dtype"] = dtype
            placed = with_arrays(lambda values: kw.asarray(values, second), arguments)
            returned = call(**placed)
            kw.synchronize(second)
            assert {array.device for array in outputs_of(op, placed, returned)} == {second}

            arrays = [key for key, value in placed.items() if isinstance(value, kw.Array)]
            mixtures = [{key: kw.asarray(placed[key], first)} for key in arrays if arrays != [key]]
            if isinstance(returned, kw.Array):
                mixtures.append({"out": kw.asarray(returned, first)})
            for moved in mixtures:
                with pytest.raises(
                    ValueError, match=f"^{name}: .* is on {backend}:., but .* is on"
                ):
                    call(**placed | moved)
            assert driver.library.kw_fake_current() == 0, name

    gpu = build()
    dtypes = {op.name: op.dtypes(BACKENDS[gpu.backend])[0].name for op in gpu.ops}
    tool = str(resources.ROOT / "tool")
    gpu.run(script, gpu.backend, tool, dtypes, **two_devices(gpu.backend))


@on_drivers("cuda", "hip")
def test_the_current_device_is_kept_through_results_and_errors(build):
    def script(kw, driver, backend, launch):
        from fakes.foreign import Library

        values, current = np.arange(5, dtype="f4"), driver.library.kw_fake_current
        for chosen in (None, 0, 1):  # on CUDA, a thread starts with no context
            if chosen is not None:
                driver.library.kw_fake_choose(chosen)
            before = current()
            for device in (f"{backend}:0", f"{backend}:1"):
                x = kw.asarray(values, device)
                theirs = kw.add(Library(kw, driver, device).wrap(x), x).memory
                assert (theirs.device, theirs.numpy().tolist()) == (device, [0, 2, 4, 6, 8])
                with pytest.raises(MemoryError):
                    kw.empty(1 << 40, "f32", device)
                driver.fail(launch, 999)
                with pytest.raises(RuntimeError, match=f"add: {device}: .* while launching"):
                    kw.add(x, x)
                kw.runtime.empty_cache(device)
                assert current() == before
        assert driver.live()["module"] == 2

    gpu = build()
    launch = {"cuda": "cuLaunchKernel", "hip": "hipModuleLaunchKernel"}[gpu.backend]
    gpu.run(script, gpu.backend, launch, **two_devices(gpu.backend))
