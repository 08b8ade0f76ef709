"""As much of ROCm's PyTorch and CuPy as their adapters use, on the fake runtime's memory."""

import contextlib
import ctypes
import os
import sys
from ctypes import POINTER, c_char_p, c_int32, c_void_p, py_object
from types import SimpleNamespace

import numpy as np

ROCM = 10  # DLPack's device type
_TENSOR_BYTES = 48  # of a DLTensor, with which a capsule starts

runtime = ctypes.CDLL(os.environ["KW_FAKE_LIBRARY"])
runtime.kw_fake_stream.restype = c_void_p
current = SimpleNamespace(stream=0)

_pointer_in = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_capsule_of = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def queued(stream):
    return runtime.kw_fake_queued(c_void_p(stream), 0)


class DeviceArray:
    """f32. The fake's memory is the host's, so `values` shows it without waiting for any stream."""

    device = contextlib.nullcontext()

    def __init__(self, values):
        address = POINTER(ctypes.c_float)()
        mode = ctypes.c_int(2)  # relaxed, since real allocators may be used during a capture
        runtime.hipThreadExchangeStreamCaptureMode(ctypes.byref(mode))
        assert runtime.hipMalloc(ctypes.byref(address), ctypes.c_size_t(4 * np.size(values))) == 0
        runtime.hipThreadExchangeStreamCaptureMode(ctypes.byref(mode))
        self.values = np.ctypeslib.as_array(address, np.shape(values))
        self.values[...] = values

    def __dlpack_device__(self):
        return ROCM, 0

    def __dlpack__(self, stream=None):
        if stream in (1, 2):
            raise ValueError("DLPack forbids these numbers on ROCm")
        self.asked_for = stream
        capsule = self.values.__dlpack__()
        c_int32.from_address(_pointer_in(capsule, b"dltensor") + 8).value = ROCM
        return capsule


def cupy():
    """Installs the module, and returns its array type."""
    ndarray = type("ndarray", (DeviceArray,), {"__module__": "cupy"})
    sys.modules["cupy"] = SimpleNamespace(
        cuda=SimpleNamespace(get_current_stream=lambda index: SimpleNamespace(ptr=current.stream)),
        empty=lambda shape, dtype: ndarray(np.full(shape, np.nan)),
    )
    return ndarray


@ctypes.PYFUNCTYPE(ctypes.c_int, py_object, c_void_p)
def _view(tensor, described):
    tensor.capsule = tensor.__dlpack__()
    ctypes.memmove(described, _pointer_in(tensor.capsule, b"dltensor"), _TENSOR_BYTES)
    return 0


@ctypes.PYFUNCTYPE(ctypes.c_int, c_int32, c_int32, POINTER(c_void_p))
def _current_stream(device_type, index, stream):
    stream[0] = current.stream if device_type == ROCM else None
    return 0


# Version 1, four entries that are not used, and the two that are.
_EXCHANGE = (c_void_p * 7)(
    1, 0, 0, 0, 0, *(ctypes.cast(f, c_void_p) for f in (_view, _current_stream))
)
_EXCHANGE_NAME = b"dlpack_exchange_api"


def torch(has_exchange_table):
    """Installs the module, and returns its tensor type."""

    class Tensor(type("torch._C.TensorBase", (DeviceArray,), {})):
        __torch_dispatch__ = None
        requires_grad = property(lambda self: False)

        def is_neg(self):
            return False

        def detach(self):
            return self

        def data_ptr(self):
            return self.values.ctypes.data

        def storage_offset(self):
            return 0

        def new_empty_strided(self, shape, strides, dtype):
            return Tensor(np.full(shape, np.nan))

    if has_exchange_table:
        Tensor.__dlpack_c_exchange_api__ = _capsule_of(_EXCHANGE, _EXCHANGE_NAME, None)
    forward_ad = type(sys)("forward_ad")
    forward_ad._current_level = -1
    sys.modules["torch.cuda"] = type(sys)("torch.cuda")
    sys.modules["torch.cuda"]._initialized = True
    sys.modules["torch"] = SimpleNamespace(
        version=SimpleNamespace(hip="6.4"),
        **dict.fromkeys(("float16", "bfloat16", "float32", "float64", "int32", "int64")),
        Tensor=Tensor,
        empty_like=lambda like: Tensor(np.full_like(like.values, np.nan)),
        is_grad_enabled=lambda: False,
        autograd=SimpleNamespace(
            forward_ad=forward_ad, graph=SimpleNamespace(increment_version=id)
        ),
        _C=SimpleNamespace(
            _to_dlpack=Tensor.__dlpack__,
            _cuda_getCurrentRawStream=lambda index: current.stream,
            _increment_version=id,
            _is_tracing=bool,
            _len_torch_dispatch_stack=int,
        ),
    )
    return Tensor


def array_type(library):
    return cupy() if library == "cupy" else torch(has_exchange_table=library == "torch")
