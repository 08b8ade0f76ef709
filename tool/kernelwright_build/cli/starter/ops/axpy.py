from kernelwright_build import Tensor, op


@op("T[...], T[...] -> T[...]")
def axpy(x: Tensor, y: Tensor, a: float = 1.0) -> Tensor:
    """Scale x by a, and add y."""
    return a * x + y
