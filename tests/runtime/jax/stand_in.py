"""Works stand_in.cpp, from inside a process that runs on the fake CUDA driver."""

import ctypes
from ctypes import c_char_p, c_int64, c_void_p

from kernelwright.runtime import _core

_CUDA = 2  # as DLPack numbers it
_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _address(array):
    capsule = array.__dlpack__(stream=-1)
    return c_void_p.from_address(_pointer_in(capsule, b"dltensor")).value


class StandIn(ctypes.Structure):
    _fields_ = (
        ("handler", c_void_p),
        *((name, c_char_p) for name in ("op", "words")),
        *((name, c_int64) for name in ("word_count", "device")),
        *((name, c_void_p) for name in ("stream", "operand", "result", "spare")),
        *((name, c_int64) for name in ("length", "allocations", "frees")),
    )

    def __init__(self, library, devices):
        self.library = ctypes.CDLL(library)
        self.library.call.restype = c_char_p
        self.handler = _pointer_in(_core.xla_handler(_CUDA, devices, "no such device"), None)

    def minor_version(self):
        return self.library.minor_version(c_void_p(self.handler))

    def sum(self, x, result, spare, device, stream):
        """Gives the error's code and message, if there is one."""
        specs = ((x.shape, "float32"), None, None)
        words, _ = _core.trace_for_xla("sum", (x, None, False), specs, None, 0, 0)
        self.op, self.words, self.word_count = b"sum", words, len(words) // 8
        self.device, self.stream, (self.length,) = device, stream, x.shape
        self.operand, self.result = _address(x), _address(result)
        self.spare = None if spare is None else _address(spare)
        return self.library.call(ctypes.byref(self)).decode()
