"""Arrays of billions of elements, of which a test touches few."""

import mmap
import sys

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import place
from kernelwright_build.check.buffers import to_numpy

NO_RESERVE = 0x4000 if sys.platform == "linux" else 0


def reserve(shape, device, dtype="float16"):
    """Memory of which only the pages that are touched need to exist."""
    if device != "cpu":
        try:
            return kw.empty(shape, dtype, device=device)
        except MemoryError:
            pytest.skip("the GPU has too little memory")
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | NO_RESERVE)
    return np.frombuffer(pages, dtype).reshape(shape)


def fetch(view):
    return to_numpy(kw.copy(view))


def random_halves(*shape):
    return np.random.default_rng(0).uniform(-2, 2, shape).astype(np.float16)


def whole(device, rows, width, dtype="float16"):
    """An array with no two neighbouring rows alike, and its last three rows."""
    x = reserve((rows, width), device, dtype)
    column, row = random_halves(rows, 1).astype(dtype), random_halves(width).astype(dtype)
    kw.mul(place(column, device), place(row, device), out=x)
    return x, column[-3:] * row
