from typing import Literal

from _integration import step_faults
from kernelwright_build import Bound, InPlace, Tensor, op


def _size(
    positions: Tensor, velocities: Tensor, forces: Tensor, mass: Tensor, dt: float, stage: str
) -> tuple[Tensor, Tensor]:
    speed = abs(velocities) + abs(dt * forces / mass[:, None])
    return abs(positions) + abs(dt) * speed, speed


@op(
    "T[n, 3], T[n, 3], T[n, 3], T[n] -> None",
    dtypes=("f32", "f64"),
    error=Bound(0, 4, scale=_size),
    domain={**dict.fromkeys(("positions", "velocities", "forces"), (-2, 2)), "mass": (0, 16)},
    faults=step_faults(dt=0.1),
)
def verlet(
    positions: InPlace,
    velocities: InPlace,
    forces: Tensor,
    mass: Tensor,
    dt: float,
    stage: Literal["first", "middle", "last"] = "middle",
) -> None:
    """Advance positions and velocities by velocity Verlet, in nm, ps, Da and kJ/mol.

    A step is "first" (half a kick, then a drift), new forces, and "last" (half a kick). Between two
    steps, "middle" does the one's "last" and the other's "first" at once.

    An atom of mass 0 is fixed. A negative mass, or a step that is not finite, is a fault: a
    ValueError that names the atom, whose coordinate is left as it was.
    """
    moves = mass != 0
    velocities[moves] += (dt if stage == "middle" else dt / 2) * forces[moves] / mass[moves, None]
    if stage != "last":
        positions[moves] += dt * velocities[moves]
