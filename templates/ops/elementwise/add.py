from kernelwright_build import Bound, Tensor, op


@op("T[...], T[...] -> T[...]", error=Bound(relative=0.5, absolute=2))
def add(a: Tensor, b: Tensor | float) -> Tensor:
    """Add element by element, with broadcasting. `b` may be a number."""
    return a + b
