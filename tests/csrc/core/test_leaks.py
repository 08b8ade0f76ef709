"""A million calls leak no memory of the host or the device, and no references."""

import contextlib
import ctypes
import gc
import sys
from functools import partial
from types import SimpleNamespace

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import OPS
from harness.libraries import LIBRARIES, ON_CPU, ON_CUDA, in_new_process, require
from harness.sample_calls import arguments_of, with_arrays
from scripts.watched_backend import Watcher, build_watcher

pytestmark = pytest.mark.unsanitized("it measures malloc")

CALLS = 1_000_000
# What may come and go. Each kind of call is made at least three times as often.
SPARE_OBJECTS = 100
SPARE_BYTES = 128 << 10


def heap_bytes():
    """What malloc has handed out, where the C library is GNU's."""
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "mallinfo2"):
        return 0

    class Counts(ctypes.Structure):
        _fields_ = (("of", ctypes.c_size_t * 10),)

    libc.mallinfo2.restype = Counts
    counts = libc.mallinfo2().of
    return counts[4] + counts[7]  # mapped by themselves, and in arenas


def refused(kind, function, *arguments, **keywords):
    def call():
        with contextlib.suppress(kind):
            function(*arguments, **keywords)
            raise AssertionError("the call was taken")

    return call


def kinds_of_call(library):
    """Calls that take each way through the core, and the arrays that they use."""
    x, out, wide = (library.put(np.ones(8, dtype)) for dtype in ("f4", "f4", "f8"))
    short, total = library.put(np.ones(3, "f4")), library.put(np.ones((), "f4"))
    positions, velocities, forces = (library.put(np.eye(3, dtype="f4")) for _ in range(3))
    own, atoms = kw.asarray(np.ones(8, "f4"), library.device), (positions, short, short, short)
    common = [
        partial(kw.add, x, x),
        partial(kw.mul, x, 2.5, out=out),
        partial(kw.add, x, own),
        partial(kw.cast, x, "f16"),
        partial(kw.sum, x, (0,), out=total),
    ]
    rare = [
        lambda: kw.asarray(x, library.device)[::2].__dlpack__(),
        partial(kw.nonbonded, *atoms),  # a workspace, and two results
        partial(kw.nonbonded, *atoms, out=(total, forces)),
        partial(kw.verlet, positions, velocities, forces, short, 0.0),  # in place
        refused(TypeError, kw.add, x, wide),
        refused(TypeError, kw.gelu, x, object()),
        refused(ValueError, kw.add, x, x, out=short),
        refused(ValueError, kw.nonbonded, *atoms, cutoff=-1.0),  # once its results are made
    ]
    return common * 5 + rare, [x, out, wide, short, total, positions, velocities, forces, own]


def assert_no_leak(library, calls, rounds, arrays, device_bytes=int):
    def measure():
        kw.synchronize(library.device)
        gc.collect()
        sys._clear_type_cache()  # which holds the last few thousand names that were looked up
        watched = [*arrays, *map(type, arrays), kw.Array, None, True, False, np.dtype("f4")]
        return SimpleNamespace(
            references=np.array([sys.getrefcount(each) for each in watched]),
            objects=sys.getallocatedblocks(),
            heap=heap_bytes(),
            device=device_bytes(),
        )

    def repeat(count):
        for _ in range(count):
            for call in calls:
                call()

    repeat(min(rounds // 10, 1000))
    measure()
    before = measure()
    repeat(rounds)
    after = measure()
    assert abs(after.references - before.references).max() < SPARE_OBJECTS, (before, after)
    assert after.objects - before.objects < SPARE_OBJECTS, (before, after)
    assert after.heap - before.heap < SPARE_BYTES, (before, after)
    assert after.device - before.device < SPARE_BYTES, (before, after)


def call_a_million_times(name, device, watcher=None):
    allocated_bytes = Watcher(watcher).allocated_bytes if watcher else int
    library = LIBRARIES[name](device)

    def device_bytes():
        kw.runtime.empty_cache(device)
        return allocated_bytes() + (library.bytes_in_use() if watcher else 0)

    with library.new_stream():
        calls, arrays = kinds_of_call(library)
        assert_no_leak(library, calls, -(-CALLS // len(calls)), arrays, device_bytes)


def call_every_op():
    library = LIBRARIES["array"]("cpu")
    calls = [
        partial(getattr(kw, name), **with_arrays(library.put, arguments_of(op)))
        for name, op in OPS.items()
    ]
    arrays = [value for call in calls for value in call.keywords.values()]
    assert_no_leak(library, calls, 3 * SPARE_OBJECTS, arrays)


@pytest.mark.parametrize("name", ON_CPU)
def test_a_million_calls_leak_nothing_on_the_cpu(name):
    require("cpu")
    in_new_process(call_a_million_times, name, "cpu")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ON_CUDA)
def test_a_million_calls_leak_nothing_on_cuda(name, tmp_path):
    require("cuda")
    in_new_process(call_a_million_times, name, "cuda", str(build_watcher(tmp_path)))


def test_no_op_leaks():
    # A thread of the pool takes its scratch memory with its first task, however late that comes.
    in_new_process(call_every_op, KERNELWRIGHT_NUM_THREADS="1")
