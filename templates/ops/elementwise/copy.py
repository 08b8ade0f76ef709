from kernelwright_build import Tensor, op


@op("T[...] -> T[...]", order="C", fidelity="exact")
def copy(x: Tensor) -> Tensor:
    """Copy into a C-contiguous array, or into `out` whatever its strides."""
    return x.copy()
