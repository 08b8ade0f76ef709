import numpy as np
from kernelwright_build import Tensor, op

WEIGHTS = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)  # of a second derivative, by distance


@op(
    "T[nx, ny, nz], T[nx, ny, nz], T[nx, ny, nz] -> T[nx, ny, nz]",
    dtypes=("f32", "f64"),
    constants={"pace": "dt / h"},
    domain={"speed": (0.5, 1), "dt": (0.05, 0.3), "h": (0.7, 1.5)},
)
def wave25(
    u: Tensor, previous: Tensor, speed: Tensor, dt: float, h: float, periodic: bool = False
) -> Tensor:
    """The next step of a wave, to eighth order in space. Past a fixed edge the wave is 0."""
    if u.size == 0:
        return u
    padded = np.pad(u, 4, "wrap") if periodic else np.pad(u, 4)
    laplacian = sum(
        WEIGHTS[abs(k)] * np.roll(padded, k, axis) for axis in range(3) for k in range(-4, 5)
    )
    return 2 * u - previous + (speed * dt / h) ** 2 * np.asarray(laplacian)[4:-4, 4:-4, 4:-4]
