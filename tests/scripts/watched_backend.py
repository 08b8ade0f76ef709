"""Puts watched_backend.cpp between the core and the CUDA backend, before any array is made."""

import contextlib
import ctypes
import os
import subprocess
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p, py_object
from pathlib import Path

_SOURCE = Path(__file__).with_suffix(".cpp")
_CAPSULE = b"kernelwright.backend"


def build_watcher(folder):
    library = Path(folder) / "watched_backend.so"
    flags = ["-std=c++17", "-shared", "-fPIC", f"-I{_SOURCE.parents[2] / 'csrc'}"]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, _SOURCE, "-o", library], check=True)
    return library


def _function(library, name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, library))


class Watcher:
    def __init__(self, path, processors=0, *, is_exact=False, is_dry=False):
        """`path` is what `build_watcher` gave.

        processors: how many the plans are told that the GPU has, or 0 for the truth.
        is_exact: whether each Array is an allocation of its own size, which is never used again.
        is_dry: whether only the plans run, as for an H100. That needs no GPU.
        """
        from kernelwright.runtime import _backends, _cuda

        library, python = ctypes.CDLL(str(path)), ctypes.pythonapi
        unwrap = _function(python, "PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
        wrap = _function(python, "PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
        watch = _function(library, "watch", c_void_p, c_void_p, c_int, c_bool, c_bool)
        table = watch(unwrap(_cuda.table, _CAPSULE), processors, is_exact, is_dry)
        _cuda.table = wrap(table, _CAPSULE, None)
        _backends._probes.clear()
        self._take_launched = _function(library, "take_launched", c_char_p)
        self.allocated_bytes = _function(library, "allocated_bytes", c_size_t)
        self._hide_copy_engine = _function(library, "hide_copy_engine", None, c_bool)

    @contextlib.contextmanager
    def hiding_copy_engine(self):
        """Plans then pass over Hopper's kernels, and take those of other GPUs."""
        self._hide_copy_engine(True)
        yield
        self._hide_copy_engine(False)

    def take_launched(self):
        """Each launch since the last time, as "SYMBOL/THREADS/SHARED_BYTES"."""
        return self._take_launched().decode().split()
