import numpy as np
from _units import COULOMB
from kernelwright_build import Bound, Cache, Pairs, Scaled, Tensor, Triple, op

_PAIR = {
    "positions": [[0, 0, 0], [0.4, 0, 0]],
    "charge": [1, 1],
    "sigma": [0.3, 0.3],
    "epsilon": [1, 1],
}


@op(
    "T[n, 3], T[n], T[n], T[n], i32[m, 2], i32[words], T[n, 3] -> energy: T[], forces: T[n, 3]",
    dtypes=("f32", "f64"),
    error=Bound(16, 64),
    domain={
        "positions": (-1.5, 1.5),
        "charge": (-1, 1),
        "sigma": (0.05, 0.3),
        "epsilon": (0, 1),
        "add_to": (-2, 2),
        "box": (1.8, 4),
        "cutoff": (0.3, 0.9),
        "dielectric": (1, 80),
    },
    samples=[
        {"n": 530, "m": 300, "cutoff": None},
        {"n": 80, "m": 2000, "cutoff": None},
        {"n": 300, "m": 200, "box": (2.0, 2.5, 3.0), "cutoff": 0.8},
        {"n": 200, "m": 50, "cutoff": 0.5},
    ],
    faults={
        "index is out of range (row 0)": _PAIR | {"exclusions": [[0, 2]]},
        "index is out of range (row 1)": _PAIR | {"exclusions": [[0, 1], [2, 0]], "cutoff": 1},
        "a position is not finite (atom 1)": _PAIR | {"positions": [[0, 0, 0], [0, 0, np.nan]]},
        "charge is not finite (atom 1)": _PAIR | {"charge": [1, np.inf], "cutoff": 1},
    },
)
def nonbonded(
    positions: Tensor,
    charge: Tensor,
    sigma: Tensor,
    epsilon: Tensor,
    box: Triple | None = None,
    cutoff: float | None = None,
    exclusions: Tensor | None = None,
    *,
    dielectric: float = 78.3,
    neighbours: Cache | None = None,
    skin: float = 0.1,
    add_to: Tensor | None = None,
    with_energy: bool = True,
) -> Scaled:
    """Lennard-Jones and Coulomb energy and forces, as in OpenMM's NonbondedForce.

    Units are nm, kJ/mol and e. Sigmas mix by their mean, and epsilons by their geometric mean.
    Beyond `cutoff` pairs do not interact: Lennard-Jones is not shifted, and Coulomb has a reaction
    field of this `dielectric`. `box` is the sides of a periodic box, each at least twice `cutoff`.
    Each row of `exclusions` is two atoms that do not interact.

    `neighbours`, from `runtime.neighbour_list`, keeps the pairs within `cutoff + skin` until an
    atom has moved half the skin. `add_to` is added to the forces. Without `with_energy` the energy
    is NaN, which saves a launch.

    A position or a result that is not finite, or an index that is out of range, is a fault: a
    ValueError that names the atom.
    """
    pairs = Pairs(positions, box, cutoff, exclusions)
    i, j, r = pairs.i, pairs.j, pairs.r
    sixth = ((sigma[i] + sigma[j]) / 2 / r) ** 6
    attraction, product = (
        4 * np.sqrt(epsilon[i] * epsilon[j]) * sixth,
        COULOMB * charge[i] * charge[j],
    )
    energy = [attraction * (sixth - 1), product / r]
    force = [12 * attraction * sixth / r, -6 * attraction / r, product / r**2]
    if cutoff is not None:
        field = product * (dielectric - 1) / (2 * dielectric + 1) / cutoff**3
        energy += [field * r**2, -product * 3 * dielectric / (2 * dielectric + 1) / cutoff]
        force += [-2 * field * r]
    return pairs.total(energy, force, add_to, with_energy)
