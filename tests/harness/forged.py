"""An array whose DLPack description says what no sound library would."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint32, c_uint64, c_void_p

import kernelwright as kw
from fakes.foreign import Plain

_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context_deleter_and_flags", c_void_p * 3),
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("dtype", c_int32),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Forged(Plain):
    """A small array, described with these fields in place of their own."""

    def __init__(self, device="cpu", element="f32", **fields):
        super().__init__(kw.empty((2, 3), element, device))
        self.fields = {"ndim": len(fields["shape"])} if "shape" in fields else {}
        for name, value in fields.items():
            is_list = isinstance(value, tuple)
            self.fields[name] = (c_int64 * len(value))(*value) if is_list else value

    def __dlpack__(self, stream=None, max_version=None):
        capsule = self.memory.__dlpack__(stream=stream, max_version=(1, 0))
        described = _Versioned.from_address(_pointer_in(capsule, b"dltensor_versioned"))
        for name, value in self.fields.items():
            setattr(described, name, value)
        return capsule


def broadcast(*shape, device="cpu", element="f32"):
    return Forged(device, element, shape=shape, strides=(0,) * len(shape))
