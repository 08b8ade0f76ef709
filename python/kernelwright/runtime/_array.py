"""The package's own array: enough to hold data on a device, and to view it."""

import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._backends import find_device
from ._dtypes import numpy_dtype
from ._strides import Dims, as_dims, check_size, indexed, numpy_at, reach, reshaped
from .torch._adapter import torch_loses_metal_offsets

# It aborts the process on a negative stride, and DLPack gives a producer no other way to know it.
_TORCH_IMPORTER = "torch.utils.dlpack"


class _Layout(NamedTuple):
    shape: Dims
    strides: Dims
    dtype: str
    itemsize: int
    device: str
    dlpack_device: tuple[int, int]
    writable: bool


class Array(_core.ArrayBase):
    """An array on one device, from `asarray`, `empty` or an op. DLPack shares it."""

    __slots__ = ("__weakref__",)

    @property
    def _layout(self) -> _Layout:
        return _Layout(*_core.layout(self))

    @property
    def shape(self) -> Dims:
        return self._layout.shape

    @property
    def strides(self) -> Dims:
        """In bytes, as NumPy's are."""
        layout = self._layout
        return tuple(stride * layout.itemsize for stride in layout.strides)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_dtype(self._layout.dtype)

    @property
    def device(self) -> str:
        """Such as "cpu" or "cuda:0"."""
        return self._layout.device

    def numpy(self) -> NDArray[Any]:
        """Waits for the device, and gives the values: in place if the host can read them there."""
        values = self._bits().view(self.dtype)
        if _core.host_address(self) is not None:
            _core.pin(self)
        return values

    def _bits(self) -> NDArray[Any]:
        """The elements on the host, as unsigned integers."""
        shape, strides, _, size, _, device, writable = self._layout
        _core.wait(*device)
        if 0 in shape:
            return np.empty(shape, f"u{size}")
        address = _core.host_address(self)
        if address is not None:
            return numpy_at(address, shape, strides, size, self, writable)
        before, span = reach(shape, strides)
        memory = np.empty(span, f"u{size}")
        _core.transfer(self, memory.ctypes.data, False)
        view: NDArray[Any] = np.ndarray(shape, memory.dtype, memory, before * size, self.strides)
        return view.copy() if span > view.size else view

    def reshape(self, *shape: Any) -> "Array":
        """A view with another shape. One size may be -1. If no view has it, a ValueError."""
        wanted = as_dims(shape[0] if len(shape) == 1 else shape, "reshape: shape")
        layout = self._layout
        new, strides = reshaped(layout.shape, layout.strides, wanted)
        return _core.restride(self, check_size(new, layout.itemsize), strides, 0)

    def transpose(self, *axes: Any) -> "Array":
        """A view with its axes in another order, by default reversed."""
        shape, strides = self._layout[:2]
        rank = len(shape)
        listed = axes[0] if len(axes) == 1 else axes or None
        order = as_dims(reversed(range(rank)) if listed is None else listed, "transpose: axes")
        if sorted(axis + rank * (axis < 0) for axis in order) != list(range(rank)):
            raise ValueError(f"transpose: {order} does not name each of {rank} axes once")
        return _core.restride(
            self, tuple(shape[axis] for axis in order), tuple(strides[axis] for axis in order), 0
        )

    @property
    def T(self) -> "Array":
        return self.transpose()

    def __getitem__(self, key: object) -> "Array":
        return _core.restride(self, *indexed(*self._layout[:2], key))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no len()")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        raise TypeError("an Array has no truth value; test its .numpy()")

    def __repr__(self) -> str:
        layout = self._layout
        return f"Array(shape={layout.shape}, dtype={layout.dtype}, device={layout.device!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickling and copying take the values, which come back on the same device."""
        layout = self._layout
        return from_bits, (self._bits(), layout.dtype, layout.device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self.device != "cpu":
            raise TypeError(f"this Array is on {self.device}; .numpy() brings it to the host")
        if copy is False and dtype is not None and np.dtype(dtype) != self.dtype:
            raise ValueError(f"this Array is {self.dtype}, so {np.dtype(dtype)} takes a copy")
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._layout.dlpack_device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        layout = self._layout
        versioned = max_version is not None and max_version[0] >= 1
        if copy or (dl_device is not None and tuple(dl_device) != layout.dlpack_device):
            raise BufferError(f"an Array is shared where it is, on {layout.device}, and not copied")
        if not (versioned or layout.writable):
            raise BufferError("a read-only Array needs DLPack 1.0, which can say that it is")
        if sys._getframe(1).f_globals.get("__name__") == _TORCH_IMPORTER:
            _refuse_what_torch_misreads(layout)
        return _core.export_dlpack(self, stream, versioned)


def _refuse_what_torch_misreads(layout: _Layout) -> None:
    if _steps_backwards(layout):
        raise BufferError("PyTorch cannot take an Array with a negative stride; copy it first")
    if layout.device.startswith("metal") and torch_loses_metal_offsets():
        raise BufferError("an Array on Metal needs PyTorch 2.10 or later")


def _steps_backwards(layout: _Layout) -> bool:
    axes = zip(layout.shape, layout.strides, strict=True)
    return 0 not in layout.shape and any(size > 1 and stride < 0 for size, stride in axes)


def from_bits(bits: NDArray[Any], dtype: str, device: str | None) -> Array:
    """A new Array. Pickles name this function, so its name and parameters must stay.

    Only bits are moved, so that bfloat16 needs no help from NumPy. A dense array keeps its order.
    """
    order = sorted(range(bits.ndim), key=lambda axis: -bits.strides[axis])
    if not bits.transpose(order).flags.c_contiguous:
        order = sorted(order)
    dense = np.asarray(bits.transpose(order), order="C")
    result = _core.empty(dense.shape, dtype, *find_device(device, "Array"))
    if dense.nbytes != result.size * result._layout.itemsize:
        raise ValueError(f"{dtype} cannot be made from the bits of {dense.dtype}")
    if dense.size:
        _core.transfer(result, dense.ctypes.data, True)
    return result.transpose([order.index(axis) for axis in range(bits.ndim)])
