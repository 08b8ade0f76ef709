import numpy as np
from kernelwright_build import InPlace, Tensor, op


@op("T[..., n], T[..., n], T|acc[n], T[...] -> None")
def accumulate(
    y: InPlace,
    x: Tensor,
    weight: Tensor | None = None,
    shift: Tensor | float = 0.0,
    times: int = 1,
    negate: bool = False,
    gain: float = 0.5,
) -> None:
    """An update in place, broadcasting, and each kind of parameter."""
    term = x * (1 if weight is None else weight) * times * gain + np.asarray(shift)[..., None]
    y += -term if negate else term
