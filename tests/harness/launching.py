"""Launches simulated kernels by hand, through the entry points that a fake driver uses."""

import ctypes

import numpy as np
from kernelwright_build import simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.render.sources import Source


class Stopped(Exception):
    """The simulator's report."""


class _Launch(ctypes.Structure):
    _fields_ = (
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared_bytes", ctypes.c_uint),
        ("arguments", ctypes.c_void_p),
    )


def native_cuda(text):
    """The library of a CUDA source that stands alone."""
    return simulator.compile_source(Source(f'#line 1 "native.cu"\n{text}', []), BACKENDS["cuda"])


def launch(library, symbol, grid, block, *arguments, shared_bytes=0):
    """Arrays are passed by address, and NumPy scalars by value."""
    runtime = ctypes.CDLL(str(simulator.runtime_library()))
    runtime.kw_sim_find.restype = runtime.kw_sim_launch.restype = ctypes.c_char_p
    values = [np.array(a.ctypes.data if isinstance(a, np.ndarray) else a) for a in arguments]
    pointers = np.array([value.ctypes.data for value in values])
    work = _Launch((*grid, 1, 1)[:3], (*block, 1, 1)[:3], shared_bytes, pointers.ctypes.data)
    function = ctypes.c_void_p()
    failure = runtime.kw_sim_find(
        bytes(library.parent), library.stem.encode(), symbol.encode(), ctypes.byref(function)
    ) or runtime.kw_sim_launch(function, ctypes.byref(work))
    if failure:
        raise Stopped(failure.decode())
