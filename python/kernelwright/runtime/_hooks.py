"""The Python that the core calls."""

import importlib
import sys

from ._adapters import adapter_for, cupy_stream
from ._array import Array
from ._backends import find_backend
from ._dtypes import dtype_name, is_flag, is_number, numpy_dtype
from ._errors import BackendUnavailable, NotCovered
from ._overlap import overlap, overlaps_itself
from ._torch_storage import pin_tensor
from ._tracing import rules
from ._unreadable import sparse_refusal, tensor_refusal

__all__ = [
    "Array",
    "BackendUnavailable",
    "NotCovered",
    "adapter_for",
    "call_through",
    "cupy_stream",
    "dtype_name",
    "find_backend",
    "is_flag",
    "is_number",
    "numpy_api",
    "numpy_dtype",
    "overlap",
    "overlaps_itself",
    "pin_tensor",
    "sparse_refusal",
    "tensor_refusal",
    "torch_gpu_factory",
]


def call_through(taker: str, name: str, arguments: tuple[object, ...], out: object) -> object:
    """Makes a call that the core handed over to a framework's module, imported only now."""
    arguments = rules()[name].with_tuples(arguments)
    return importlib.import_module(f"{__package__}.{taker}").take_over(name, arguments, out)


def numpy_api() -> object:
    """The capsule of NumPy's C interface, from NumPy 2's module or NumPy 1's."""
    module = sys.modules.get("numpy._core._multiarray_umath")
    return (module or sys.modules["numpy.core._multiarray_umath"])._ARRAY_API


def torch_gpu_factory() -> object:
    """PyTorch's quickest way to a new tensor on a GPU, or None in a version that lacks it."""
    found = sys.modules["torch"]._C
    for name in ("_dynamo", "guards", "_empty_strided_cuda"):
        found = getattr(found, name, None)
    return found
