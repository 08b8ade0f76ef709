from kernelwright_build import Tensor, op


@op("T[m, n] -> T[m, n]", samples=[{"m": 70, "n": 9}])
def centre(x: Tensor) -> Tensor:
    """A plan of its own, with two passes and a workspace."""
    return x - x.sum(0) / max(len(x), 1)
