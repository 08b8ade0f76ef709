"""Names for arrays that are not plain memory. Each message reads on from the argument's name."""

import sys
from typing import Any


def sparse_refusal(kind: type) -> str | None:
    """SciPy, CuPy, JAX and PyData all keep their sparse types in a module of that name."""
    if any("sparse" in base.__module__.split(".") for base in kind.__mro__):
        return f"is a {kind.__name__}, which is sparse; pass its .todense()"
    return None


def holds_masked(values: object) -> bool:
    """Whether nested lists hold a masked array, of which NumPy would take the data alone."""
    masked = sys.modules.get("numpy.ma")
    if masked is None or not isinstance(values, list | tuple):
        return False
    kinds = set(map(type, values))
    if any(issubclass(kind, masked.MaskedArray) for kind in kinds):
        return True
    return any(issubclass(kind, list | tuple) for kind in kinds) and any(map(holds_masked, values))


def torch_loses_metal_offsets() -> bool:
    """Before 2.10, its DLPack lacks Metal, or else a view's offset in its buffer."""
    return tuple(map(int, sys.modules["torch"].__version__.split(".")[:2])) < (2, 10)


def tensor_refusal(tensor: Any) -> str | None:
    """Why a tensor's memory could not be read, where PyTorch's own error would not say."""
    torch = sys.modules["torch"]
    if tensor.is_mps and torch_loses_metal_offsets():
        return f"is on mps, which needs PyTorch 2.10 or later, and this is {torch.__version__}"
    if tensor.is_nested:
        return "is a nested tensor; pass its .to_padded_tensor()"
    if tensor.is_quantized:
        return "is quantized; pass its .dequantize()"
    if tensor.layout != torch.strided:
        return f"has the layout {tensor.layout}; pass its .to_dense()"
    if tensor.is_meta:
        return "is a meta tensor, which has no memory"
    if tensor.is_conj():
        return f"is lazily conjugated, and has dtype {tensor.dtype}; complex numbers are not taken"
    if tensor._is_zerotensor():
        return "is a zero tensor, which has no memory; pass its .clone()"
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return "is wrapped by a transform of torch.func, and has no memory"
    return None
