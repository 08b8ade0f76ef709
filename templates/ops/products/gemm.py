import numpy as np
from _rounding import drift, size_of
from kernelwright_build import Bound, Tensor, op


def _error(a: Tensor, b: Tensor, c: Tensor | None, alpha: float, beta: float) -> Tensor:
    added = abs(beta) * size_of(c) if beta else 0
    return np.asarray(abs(alpha) * drift(abs(a) @ abs(b), a.shape[-1]) + added)


@op(
    "T[..., m, k], T[..., k, n], T[*addend] -> T[..., m, n]",
    sizes={"whole": "[..., m, n]"},
    requires={
        "c is None or (len(c.shape) <= len(whole) and "
        "all(max(c.shape == 1, c.shape == whole[len(whole) - len(c.shape):])))": (
            "c must broadcast to the shape of a @ b"
        )
    },
    error=Bound(4, 2, scale=_error),
    samples=[
        {"...": (), "m": 40, "k": 24, "n": 72, "addend": (40, 72), "alpha": 0.5, "beta": -2.0},
        {"...": (2,), "m": 17, "k": 9, "n": 16, "addend": (17, 1)},
        {"...": (), "m": 5, "k": 33, "n": 19, "addend": (19,), "beta": 0.0},
        {"...": (), "m": 20, "k": 40, "n": 24, "addend": (20, 24), "alpha": 0.0},
        {"...": (), "m": 3, "k": 0, "n": 8, "addend": (8,)},
    ],
)
def gemm(
    a: Tensor, b: Tensor, c: Tensor | None = None, alpha: float = 1.0, beta: float = 1.0
) -> Tensor:
    """Compute alpha * a @ b + beta * c, where c broadcasts. A term times 0 is not read."""
    return np.asarray(
        (alpha * (a @ b) if alpha else np.zeros_like(a @ b))
        + (0 if c is None or beta == 0 else beta * c)
    )
