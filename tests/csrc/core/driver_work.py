"""Work that makes every call of a driver, and trials that fail each one. It runs on a fake."""

import json
import os
import re
from pathlib import Path

import kernelwright as kw
import numpy as np
import pytest
from fakes.foreign import Library, Plain
from fakes.metal_libraries import Buffers, mlx
from harness.children import in_child

SPLIT = 40_000  # elements, whose sum takes a workspace and two launches
UNKNOWN = 999  # an error of CUDA's and HIP's that leaves the context alive
# Metal's other calls cannot fail, but for the two that find a device, of which either will do.
METAL_CALLS = {
    *("newCommandQueue", "newFence", "newBufferWithLength:options:", "dispatch_data_create"),
    *("newLibraryWithData:error:", "stringWithCString:encoding:", "newFunctionWithName:"),
    *("newComputePipelineStateWithFunction:error:", "commandBuffer", "computeCommandEncoder"),
    *("blitCommandEncoder", "commit"),
}
ONLY_AFTER_ERRORS = {
    "cuUserObjectRelease",
    "cuGetErrorName",
    "hipDrvGetErrorName",
    "hipGetLastError",
    "hipUserObjectRelease",
    "hipMemGetAddressRange",  # or after a second copy of the runtime is loaded
}
HOPPER_CALLS = {"cuFuncSetAttribute", "cuTensorMapEncodeTiled", "cuTensorMapEncodeIm2col"}
HOPPER_CALLS |= {"cuFuncGetAttribute", "cuLaunchKernelEx"}


def fallible_calls(backend):
    if backend == "metal":
        return METAL_CALLS
    header = Path(__file__).parents[3] / "csrc" / backend / "driver.h"
    return set(re.findall(r"X\((\w+), \(", header.read_text())) - ONLY_AFTER_ERRORS


def with_streams(driver, device):
    library = Library(kw, driver, device)

    def work():
        try:
            x = kw.asarray(np.ones(SPLIT, "f4"), device)
            total = kw.sum(Plain(x))  # which is kept until a fence is passed
            doubled = kw.add(library.wrap(total), total).memory  # on two streams
            doubled.__dlpack__(stream=library.stream)  # so that it is freed, and not cached
            assert doubled.numpy() == 2 * SPLIT
            atoms = [kw.asarray(np.ones((1, 3), "f4"), device) for _ in range(3)]
            kw.verlet(*atoms, x[:1], 1.0)  # which needs a record for its faults
            with library.capturing():
                kw.add(library.wrap(total), 1)
        finally:
            library.end_graph()
            library.drop_all()

    return work


def on_metal(driver, device):
    buffers = Buffers(driver, is_private=True)
    theirs = buffers.holding(np.ones(3, "f4"))
    array = mlx(buffers).array(lambda: theirs)

    def work():
        total = kw.sum(kw.asarray(np.ones(SPLIT, "f4"), device))
        private = kw.asarray(array)
        assert kw.add(total, private).numpy()[0] == SPLIT + private.numpy()[0]

    return work


def on_hopper(driver, device):
    def work():
        kw.matmul(*[kw.empty((1024, 1024), "f16", device)] * 2)
        deep = kw.empty((16, 65536), "f16", device)
        kw.matmul(deep, deep.transpose(1, 0))  # whose second launch overlaps its first
        x, weight = (
            kw.empty(shape, "f16", device) for shape in [(8, 32, 32, 256), (256, 5, 5, 256)]
        )
        kw.conv(x.transpose(0, 3, 1, 2), weight.transpose(0, 3, 1, 2), stride=2)

    return work


def fail_each_call(driver, device, prepare, functions):
    """Fails each call that the work makes of these functions, each time in a new child."""
    backend = device.partition(":")[0]

    def state():
        current = backend != "metal" and driver.library.kw_fake_current()
        last_error = backend == "hip" and driver.library.hipGetLastError()
        return dict(+driver.live()) | {"current device": current, "last error": last_error}

    def finish():
        kw.synchronize(device)
        kw.runtime.empty_cache(device)

    def count(pipe):
        prepare(driver, device)(), finish()
        os.write(pipe, json.dumps([driver.calls(), state()]).encode())

    def trial(function, skipped):
        work = prepare(driver, device)
        # When Metal has no room, the cache is emptied for a second try.
        driver.fail(function, UNKNOWN, skipped, times=1 + function.startswith("newBuffer"))
        # The TypeError is for a failure in another library's export, which ours plays here.
        with pytest.raises(
            (RuntimeError, MemoryError, TypeError), match=r"error 999 while|(?i:metal)"
        ):
            work(), finish()
        driver.fail(function, 0)
        if kw.backends()[backend].reason == "failed":  # it never started
            assert set(state()) <= {
                "current device",
                "last error",
                "stream",
                "class",
                "device",
                "buffer",
            }
            assert driver.live()["buffer"] <= 1  # the other library's
            return
        work(), finish()
        assert state() == at_rest

    reader, writer = os.pipe()
    in_child(count, writer)
    calls, at_rest = json.loads(os.read(reader, 1 << 16))
    passing = {"allocation", "event", "callback", "capture mode", "command_buffer", "pool"}
    assert not passing & set(at_rest)
    assert functions <= set(calls), f"the work never calls {functions - set(calls)}"
    for function in sorted(functions):
        for skipped in range(calls[function]):
            in_child(trial, function, skipped)
    print(sum(calls[function] for function in functions), "calls failed")
