import numpy as np
from _units import COULOMB
from kernelwright_build import Bound, Scaled, Tensor, op

_OFFSET = 0.009
_PROBE = 0.14
_PAIR = {
    "positions": [[0, 0, 0], [0.4, 0, 0]],
    "charge": [1, 1],
    "radius": [0.1, 0.1],
    "scale": [1, 1],
}


def _screening(r: Tensor, own: Tensor, s: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Twice the integral of 1 / (4 pi x^4) over a sphere; its slope in r; and its terms' size."""
    inner, outer = 1 / np.maximum(own, abs(r - s)), 1 / (r + s)
    squares, log_ratio = inner**2 - outer**2, np.log(outer / inner)
    integral = inner - outer + (s * s / r - r) * squares / 4 + log_ratio / (2 * r)
    integral += np.where(own < s - r, 2 * (1 / own - inner), 0)
    slope = -(1 + (s / r) ** 2) * squares / 4 - log_ratio / (2 * r * r)
    integral = np.where(r == 0, 2 * (1 / own - inner), integral)
    slope, size = np.where(r == 0, 0, slope), np.where(r == 0, 1 / own, 1 / r)
    reaches = (own < r + s) & ~np.eye(len(r), dtype=bool)
    return np.where(reaches, integral, 0), np.where(reaches, slope, 0), np.where(reaches, size, 0)


@op(
    "T[n, 3], T[n], T[n], T[n], T[n, 3] -> energy: T[], forces: T[n, 3]",
    dtypes=("f32", "f64"),
    error=Bound(16, 16),
    domain={
        "positions": (-2, 2),
        "charge": (-1, 1),
        "radius": (0.1, 0.2),
        "scale": (0.7, 1),
        "add_to": (-2, 2),
        "solute_dielectric": (1, 4),
        "solvent_dielectric": (10, 80),
        "surface_tension": (0, 3),
    },
    samples=[{"n": 530}],
    faults={
        "radius is out of range (atom 1)": _PAIR | {"radius": [0.1, _OFFSET]},
        "scale is out of range (atom 0)": _PAIR | {"scale": [-1, 1]},
    },
)
def implicit_solvent(
    positions: Tensor,
    charge: Tensor,
    radius: Tensor,
    scale: Tensor,
    solute_dielectric: float = 1.0,
    solvent_dielectric: float = 78.3,
    surface_tension: float = 2.25936,
    *,
    add_to: Tensor | None = None,
    with_energy: bool = True,
) -> Scaled:
    """Generalised Born (OBC2) energy and forces with a surface term, as in OpenMM's GBSAOBCForce.

    Units are nm, kJ/mol and e, and there is no cutoff. `add_to` is added to the forces. Without
    `with_energy` the energy is NaN, which saves a launch.

    A radius of 0.009 or less, a negative scale, or a position or a result that is not finite, is a
    fault: a ValueError that names the atom.
    """
    d = positions[:, None] - positions
    r, own = np.linalg.norm(d, axis=-1), radius - _OFFSET
    screening, slope, size = _screening(r, own[:, None], own * scale)
    psi = own * screening.sum(1) / 2
    buried = np.tanh(psi - 0.8 * psi**2 + 4.85 * psi**3)
    born = 1 / (1 / own - buried / radius)
    growth = born**2 * (1 - buried**2) * (1 - 1.6 * psi + 14.55 * psi**2) * own / radius / 2

    widths = np.outer(born, born)
    exponent = r**2 / (4 * widths)
    fading = np.exp(-exponent)
    squared = r**2 + widths * fading
    factor = COULOMB * (1 / solvent_dielectric - 1 / solute_dielectric)
    polar = factor * np.outer(charge, charge) / np.sqrt(squared)
    surface = 4 * np.pi * surface_tension * (radius + _PROBE) ** 2 * (radius / born) ** 6

    swelling = -polar / squared * fading * (1 + exponent) * born / 2
    chain = ((swelling.sum(1) - 6 * surface / born) * growth)[:, None] * slope
    direct = polar * (1 - fading / 4) / squared
    radial = direct - np.where(r == 0, 0, (chain + chain.T) / r)
    earlier = 0 if add_to is None else add_to
    forces = np.einsum("ij,ijk->ik", radial, d) + earlier
    energy = polar.sum() / 2 + surface.sum() if with_energy else np.nan

    # The integrals cancel, and a Born radius magnifies what they lose.
    blur = 1 + np.max(born / own + size.sum(1) * growth / born, initial=0)
    pull = ((abs(swelling).sum(1) + 6 * surface / born) * (growth + born**2))[:, None]
    terms = abs(direct) * r + pull * (abs(slope) + size**2) + (pull * (abs(slope) + size**2)).T
    sizes = blur * (abs(polar).sum() + surface.sum()), blur * terms.sum(1)[:, None] + abs(earlier)
    return Scaled((np.asarray(energy), forces), sizes)
