import numpy as np
from kernelwright_build import Tensor, op


@op(
    "T[nx, ny, nz], T[fx, ny, nz], T[nx, fy, nz], T[nx, ny, fz]"
    " -> T[nx, ny, nz], T[fx, ny, nz], T[nx, fy, nz], T[nx, ny, fz]",
    dtypes=("f32", "f64"),
    constants={"push": "dt / (density * h)", "stiffness": "dt * modulus / h"},
    requires={
        "fx == nx + 1 and fy == ny + 1 and fz == nz + 1": (
            "each velocity must be one longer than p along its own axis"
        )
    },
    domain={"density": (0.5, 2), "modulus": (0.5, 2), "dt": (0.05, 0.2), "h": (0.7, 1.5)},
)
def acoustic3d(
    p: Tensor,
    vx: Tensor,
    vy: Tensor,
    vz: Tensor,
    density: float,
    modulus: float,
    dt: float,
    h: float,
) -> tuple[Tensor, ...]:
    """One leapfrog step of sound in a box: the faces' velocities, then the cells' pressure."""
    velocities = [v.copy() for v in (vx, vy, vz)]
    for axis, v in enumerate(velocities):
        v[(*[slice(None)] * axis, slice(1, -1))] -= dt / (density * h) * np.diff(p, axis=axis)
    outflow = sum(np.diff(v, axis=axis) for axis, v in enumerate(velocities))
    return p - dt * modulus / h * outflow, *velocities
