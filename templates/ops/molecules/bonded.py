from collections.abc import Callable

import _chains
import numpy as np
from kernelwright_build import Bound, Refusal, Scaled, Tensor, Triple, op

_KINDS = ("bond", "angle", "torsion", "pair")
_ATOMS = [[0, 0, 0], [1, 0, 0], [1, 1, 0]]
_BOND = {"positions": _ATOMS, "bonds": [[0, 1]], "bond_parameters": [[1, 1]]}


@op(
    """T[n, 3], i32[b, 2], T[b, 2], i32[a, 3], T[a, 2], i32[t, 4], T[t, 3], i32[p, 2], T[p, 3],
    T[n, 3] -> energies: T[4], forces: T[n, 3]""",
    dtypes=("f32", "f64"),
    requires={
        f"({kind}s is None) == ({kind}_parameters is None)": f"{kind}s go with {kind}_parameters"
        for kind in _KINDS
    },
    error=Bound(16, 32),
    domain={
        "positions": (-1.5, 1.5),
        "bond_parameters": (0, 3),
        "angle_parameters": (0, 3),
        "torsion_parameters": (0, 4),
        "pair_parameters": (0, 0.2),
        "add_to": (-2, 2),
        "box": (2, 4),
    },
    samples=[{"n": 150, "b": 140, "a": 130, "t": 160, "p": 135}],
    faults={
        "index is out of range (bond 0)": _BOND | {"bonds": [[0, 3]]},
        "index is out of range (angle 0)": _BOND
        | {"angles": [[0, -1, 2]], "angle_parameters": [[1, 1]]},
        "a parameter is not finite (bond 0)": _BOND | {"bond_parameters": [[1, np.inf]]},
        "a position is not finite (atom 1)": _BOND | {"positions": [[0, 0, 0], [0, 0, np.nan]]},
    },
)
def bonded(
    positions: Tensor,
    bonds: Tensor | None = None,
    bond_parameters: Tensor | None = None,
    angles: Tensor | None = None,
    angle_parameters: Tensor | None = None,
    torsions: Tensor | None = None,
    torsion_parameters: Tensor | None = None,
    pairs: Tensor | None = None,
    pair_parameters: Tensor | None = None,
    *,
    box: Triple | None = None,
    add_to: Tensor | None = None,
    with_energy: bool = True,
) -> Scaled:
    """The energies of bonds, angles, torsions and 1-4 pairs, in that order, and their forces.

    A row of a table names a term's atoms. Its parameters are OpenMM's, in nm, radians and kJ/mol:

    - a bond has (length, k), and the energy k (r - length)^2 / 2
    - an angle has (angle, k), and the energy k (theta - angle)^2 / 2
    - a torsion has (periodicity, phase, k), and the energy k (1 + cos(periodicity phi - phase))
    - a pair has (charge product, sigma, epsilon), already scaled, and no cutoff

    A term that names an atom twice is left out. With `box`, each atom of a term sees the nearest
    image of the next. `add_to` is added to the forces. Without `with_energy` the energies are NaN,
    which saves time. A force whose direction is undefined, as in a straight chain, is 0.

    A position or a result that is not finite, or an index that is out of range, is a fault: a
    ValueError that names the atom or the term.
    """
    tables: tuple[tuple[Callable[..., _chains.Strain], Tensor | None, Tensor | None], ...] = (
        (_chains.bond, bonds, bond_parameters),
        (_chains.angle, angles, angle_parameters),
        (_chains.torsion, torsions, torsion_parameters),
        (_chains.pair, pairs, pair_parameters),
    )
    forces = np.zeros_like(positions) + (0 if add_to is None else add_to)
    energies, energy_sizes, force_sizes = np.zeros(4), np.zeros(4), abs(forces)
    for kind, (strain_of, atoms, parameters) in enumerate(tables):
        if atoms is None or parameters is None:
            continue
        is_chain = np.all(np.diff(np.sort(atoms)) != 0, axis=1)
        chains = atoms[is_chain].T
        direct = np.diff(positions[chains], axis=0)
        links = direct if box is None else direct - np.array(box) * np.rint(direct / np.array(box))
        strain = strain_of(links, *parameters[is_chain].T[..., None])
        energies[kind] = strain.energy.sum()
        np.add.at(forces, chains[:-1], strain.slopes)
        np.subtract.at(forces, chains[1:], strain.slopes)

        lengths = np.linalg.norm(links, axis=-1, keepdims=True)
        blur = np.fmax(np.max(np.linalg.norm(direct, axis=-1, keepdims=True) / lengths, axis=0), 1)
        energy_sizes[kind] += np.sum(strain.work * blur)
        np.add.at(force_sizes, chains, strain.work * blur * strain.bend / lengths.min(0))
    if not np.isfinite(forces).all():
        raise Refusal("a force is not finite")
    return Scaled(
        (energies if with_energy else energies * np.nan, forces), (energy_sizes, force_sizes)
    )
