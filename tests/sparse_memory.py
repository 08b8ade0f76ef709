"""Arrays of billions of elements, of which a test touches few."""

import mmap
import sys

import kernelwright as kw
import numpy as np
import pytest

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
