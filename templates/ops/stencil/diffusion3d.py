import numpy as np
from kernelwright_build import Bound, Tensor, op


def _terms(
    t: Tensor, ci: Tensor, lam: float, dt: float, dx: float, dy: float, dz: float, periodic: bool
) -> Tensor:
    size = abs(t)
    around = sum(
        (np.roll(size, 1, axis) + 2 * size + np.roll(size, -1, axis)) / spacing**2
        for axis, spacing in enumerate((dx, dy, dz))
    )
    return size + abs(dt * lam * ci) * around


@op(
    "T[nx, ny, nz], T[nx, ny, nz] -> T[nx, ny, nz]",
    constants={
        "finest": "min(abs(dx), abs(dy), abs(dz))",
        # dt * lam / finest**2 may be out of f32's range, so it comes as two factors.
        "root": "sqrt(abs(dt)) * sqrt(abs(lam)) / finest",
        "signed_root": "copysign(root, dt * lam)",
        **{f"weight_{axis}": f"(finest / d{axis}) ** 2" for axis in "xyz"},
    },
    error=Bound(1, 6, scale=_terms),
)
def diffusion3d(
    t: Tensor,
    ci: Tensor,
    lam: float,
    dt: float,
    dx: float,
    dy: float,
    dz: float,
    periodic: bool = False,
) -> Tensor:
    """One explicit step of heat diffusion: `t + dt * lam * ci * laplacian(t)`.

    `ci` is the inverse of the heat capacity, `lam` the conductivity, and `dx` the spacing along
    axis 0. The faces keep their values, unless the grid is periodic.
    """
    laplacian = sum(
        ((np.roll(t, -1, axis) - t) - (t - np.roll(t, 1, axis))) / spacing**2
        for axis, spacing in enumerate((dx, dy, dz))
    )
    inside = (slice(None) if periodic else slice(1, -1),) * 3
    result = t.copy()
    result[inside] += (dt * lam * ci * laplacian)[inside]
    return result
