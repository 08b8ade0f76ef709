"""Plays CuPy on a fake driver: a library with arrays and a current stream of its own."""

import contextlib
import ctypes
import sys
from types import SimpleNamespace


class Plain:
    """An array of a library that has nothing but DLPack."""

    def __init__(self, memory):
        self.memory = memory

    def __dlpack__(self, **keywords):
        return self.memory.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.memory.__dlpack_device__()


class ndarray(Plain):  # the run-time package knows CuPy's arrays by their module
    __module__ = "cupy"
    device = contextlib.nullcontext()


class Library:
    def __init__(self, kw, driver, device=None):
        self._driver = driver.library
        self._driver.kw_fake_stream.restype = ctypes.c_void_p
        index = int(device.split(":")[1]) if device else 0
        self.stream = self._driver.kw_fake_stream(index)
        self._arrays = []  # nothing is freed, as with a pool that a graph has to itself
        sys.modules["cupy"] = SimpleNamespace(
            cuda=SimpleNamespace(
                get_current_stream=lambda asked: SimpleNamespace(ptr=self.stream * (asked == index))
            ),
            empty=lambda shape, dtype: self.wrap(kw.empty(shape, dtype, device)),
        )

    def wrap(self, memory):
        """This library's array on the memory of an Array."""
        self._arrays.append(ndarray(memory))
        return self._arrays[-1]

    def drop_all(self):
        self._arrays.clear()

    @contextlib.contextmanager
    def capturing(self):
        self._driver.kw_fake_capture(ctypes.c_void_p(self.stream), True)
        try:
            yield
        finally:
            self._driver.kw_fake_capture(ctypes.c_void_p(self.stream), False)

    def end_graph(self):
        self._driver.kw_fake_end_graph(ctypes.c_void_p(self.stream))
