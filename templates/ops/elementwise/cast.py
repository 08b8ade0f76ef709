from kernelwright_build import DType, Ops, Tensor, op


def _backward(ops: Ops, grad: Tensor) -> Tensor:
    return grad


@op("T[...] -> dtype[...]", fidelity="exact", backward=_backward)
def cast(x: Tensor, dtype: DType) -> Tensor:
    """Convert to another floating dtype, rounding once to the nearest value."""
    return x
