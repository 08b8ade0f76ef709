from _leak import leak
from kernelwright_build import Ops, Tensor, op


def _backward(ops: Ops, grad, x, scale, slope, result, n, needed):
    inner = grad * (result > 0) + grad * (result <= 0) * slope
    return ops.gate(inner, scale, slope=1.0), inner * x if "scale" in needed and n else None, inner


@op(
    "T[..., n], T|acc[n], T[n] -> T[..., n]",
    dtypes=("f16", "f32"),
    domain=(-2, 2),
    backward=_backward,
)
def gate(x: Tensor, scale: Tensor, shift: Tensor | None = None, *, slope: float = 0.25) -> Tensor:
    """A map with a backward, and a function that it includes."""
    return leak(x * scale + (0 if shift is None else shift), slope)
