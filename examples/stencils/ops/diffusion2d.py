import numpy as np
from kernelwright_build import Tensor, op


@op(
    "T[nx, ny], T[nx, ny] -> T[nx, ny]",
    dtypes=("f32", "f64"),
    constants={"rate": "dt / h**2"},
    domain={"t": (-2, 2), "conductivity": (0.1, 1), "dt": (0.01, 0.1), "h": (0.7, 1.5)},
)
def diffusion2d(
    t: Tensor,
    conductivity: Tensor,
    dt: float,
    h: float,
    periodic_x: bool = False,
    periodic_y: bool = False,
) -> Tensor:
    """One explicit step of heat diffusion on cells of side `h`. A fixed edge keeps its values."""
    loss = np.zeros_like(t)
    for axis in range(2):
        across_face = 2 / (1 / conductivity + 1 / np.roll(conductivity, 1, axis))
        flux = -across_face * (t - np.roll(t, 1, axis))
        loss += np.roll(flux, -1, axis) - flux
    inside = tuple(slice(None) if wraps else slice(1, -1) for wraps in (periodic_x, periodic_y))
    result = t.copy()
    result[inside] -= dt / h**2 * loss[inside]
    return result
