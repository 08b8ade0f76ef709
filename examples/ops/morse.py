import numpy as np
from kernelwright_build import Pairs, Scaled, Tensor, Triple, op


@op(
    "T[n, 3], i32[m, 2] -> energy: T[], forces: T[n, 3]",
    dtypes=("f32", "f64"),
    domain={"positions": (-2, 2), "box": (2, 4)},
)
def morse(
    positions: Tensor,
    depth: float,
    stiffness: float,
    length: float,
    box: Triple | None = None,
    cutoff: float | None = None,
    exclusions: Tensor | None = None,
) -> Scaled:
    """The Morse potential between all atoms: a well of this depth at this length."""
    pairs = Pairs(positions, box, cutoff, exclusions)
    decay = np.exp(-stiffness * (pairs.r - length))
    return pairs.total(depth * decay * (decay - 2), 2 * depth * stiffness * decay * (decay - 1))
