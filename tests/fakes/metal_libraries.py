"""PyTorch's MPS tensors and MLX's arrays as they appear through DLPack, in the fake's buffers.

This runs inside a process on the fake runtime. Both libraries put the MTLBuffer in `data`.
"""

import ctypes
import sys
import types

import numpy as np

METAL = 8


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device", ctypes.c_int32 * 2),
        ("rank_and_dtype", ctypes.c_int64),
        ("shape_and_strides", ctypes.c_void_p * 2),
        ("byte_offset", ctypes.c_uint64),
    )


def tensor_in(capsule):
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return Tensor.from_address(
        pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    )


class Buffers:
    def __init__(self, driver, is_private=False):
        self._library, self._is_private = driver.library, is_private
        self._library.kw_fake_buffer.restype = self._library.kw_fake_memory.restype = (
            ctypes.c_size_t
        )
        self._starts = {}

    def holding(self, values):
        """A NumPy array over a new buffer."""
        memory = ctypes.c_size_t()
        length = ctypes.c_size_t(values.nbytes)
        buffer = self._library.kw_fake_buffer(length, self._is_private, ctypes.byref(memory))
        array = self.over(buffer, 0, values.shape, values.dtype)
        array[...] = values
        return array

    def over(self, buffer, offset, shape, dtype):
        start = self._library.kw_fake_memory(ctypes.c_size_t(buffer))
        self._starts[start] = buffer
        memory = ctypes.c_char * (np.prod(shape, dtype=int) * np.dtype(dtype).itemsize)
        return np.ndarray(shape, dtype, memory.from_address(start + offset))

    def on_metal(self, capsule, offset_in_data=False):
        """Turns a capsule of the host's view into what the library would give."""
        tensor = tensor_in(capsule)
        start = max(start for start in self._starts if start <= tensor.data)
        tensor.device[0], tensor.byte_offset = METAL, tensor.data - start
        tensor.data = self._starts[start]
        if offset_in_data:
            tensor.data, tensor.byte_offset = tensor.data + tensor.byte_offset, 0
        return capsule


def mlx(buffers):
    """A module like mlx.core. Its arrays are lazy, and exporting one evaluates it."""
    module = sys.modules["mlx.core"] = types.ModuleType("mlx.core")

    class array:
        __module__ = "mlx.core"

        def __init__(self, evaluate):
            self.evaluate = evaluate

        def __dlpack_device__(self):
            return (METAL, 0)

        def __dlpack__(self, *, stream=None, max_version=None):
            assert stream is None
            return buffers.on_metal(self.evaluate().__dlpack__())

        def __array_namespace__(self):
            return module

    def from_dlpack(source):
        capsule = source.__dlpack__()
        tensor = tensor_in(capsule)
        assert tuple(tensor.device) == (METAL, 0)
        values = buffers.over(tensor.data, tensor.byte_offset, source.shape, source.dtype)
        taken = array(lambda: values)
        taken.capsule = capsule
        return taken

    module.array, module.from_dlpack = array, from_dlpack
    return module


def torch_on_mps(buffers, offset_in_data):
    """Has PyTorch's own CPU tensors pass for MPS ones.

    Returns a maker of tensors, and a list of functions that torch.mps.synchronize() runs.
    """
    import torch

    def tensor(values):
        return torch.from_numpy(buffers.holding(np.asarray(values, "f4")))

    def synchronize():
        while pending:
            pending.pop(0)()

    def empty_strided(like, shape, strides, dtype):
        return tensor(np.zeros(np.prod(shape, dtype=int))).as_strided(shape, strides)

    pending, to_dlpack = [], torch._C._to_dlpack
    del torch.Tensor.__dlpack_c_exchange_api__  # which is native, and would say "CPU"
    torch._C._to_dlpack = lambda t: buffers.on_metal(to_dlpack(t), offset_in_data)
    torch.empty_like = lambda like: empty_strided(like, like.shape, like.stride(), like.dtype)
    torch.Tensor.new_empty_strided = empty_strided
    torch.mps.synchronize = synchronize
    return tensor, pending
