from typing import Literal

from kernelwright_build import Bound, DType, InPlace, Tensor, Triple, op


@op(
    "T[*shape], T[*shape] -> to[*shape]",
    dtypes=("f32",),
    order="C",
    fidelity="exact",
    error=Bound(4, 64),
)
def nudge(
    x: InPlace,
    step: Tensor,
    to: DType = "f32",
    times: int = 1,
    negate: bool = False,
    way: Literal["up", "down"] | None = "up",
    shift: float | None = None,
    count: int | None = None,
    weights: Triple = (1.0, 2.0, 3.0),
) -> Tensor:
    """A map with the plain kinds of parameter, which updates an argument."""
    old = x.copy()
    x += step * times * {None: 0, "up": 1, "down": -1}[way] + (shift or 0) + (count or 0)
    return old * weights[1] * (-1 if negate else 1)
