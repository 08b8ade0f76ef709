"""pairs.j2: the energy and force of each pair of atoms."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

from ...declare.declaration import Declaration
from .._interface import Skeleton
from .._loops import check_floats
from .passes import HOOKS
from .roles import pair_roles


def _neighbour_list(
    op: Declaration, runtime: ModuleType, device: str, seed: int, arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """Half of the calls get an empty list, which in some is too short."""
    roles = pair_roles(op)
    if not (seed % 2 and roles.neighbours and roles.cutoff):
        return {}
    if arguments.get(roles.cutoff.name, roles.cutoff.default) is None:
        return {}
    excluded = arguments.get(roles.exclusions.name) if roles.exclusions else None
    atoms, capacity = len(arguments[roles.positions.name]), (4, 64)[seed // 2 % 2]
    made = runtime.neighbour_list(atoms, capacity, 0 if excluded is None else len(excluded), device)
    return {roles.neighbours.name: made.numpy() if device == "cpu" else made}


def _check(op: Declaration) -> None:
    check_floats("pairs", op)
    pair_roles(op)


SKELETON = Skeleton(
    "pairs",
    _check,
    headers=("lib/faults.h", "pairs/layout.h", "pairs/headers.j2", "pairs/geometry.h"),
    hooks=HOOKS,
    reserved=(
        *("r", "inverse_r", "Pair", "Atom", "Barred", "Both", "Cell", "Excluded", "Gang", "Grid"),
        *("Held", "Job", "Layout", "Link", "Lister", "Near", "Quad", "Rest"),
        *("Seeker", "Separation", "Site", "Stretch", "Summer", "Sums"),
    ),
    plan="plan_pairs",
    takes_notes=True,
    has_own_indices=True,
    largest_reference=3 << 11,  # it holds every pair at once
    caches=_neighbour_list,
)
