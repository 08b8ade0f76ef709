"""Lennard-Jones energies from NIST's Standard Reference Simulation Website, at a cutoff of 3.

The configurations are not in this repository. They are looked for beside it.
"""

import numpy as np
import pytest
from harness.installed import ROOT
from templates.ops.molecules.calls import call, for_nonbonded

DATA = ROOT.parent / "shared" / "data" / "nist-lj"


@pytest.mark.skipif(not DATA.is_dir(), reason="NIST's configurations are absent")
@for_nonbonded
@pytest.mark.parametrize(
    ("name", "side", "published"), [("lj-1", 10, "-4351.5"), ("lj-4", 8, "-16.790")]
)
def test_the_energy_has_every_published_digit(op, dtype, device, name, side, published):
    positions = np.loadtxt(DATA / f"{name}.xyz", skiprows=2, usecols=(1, 2, 3))
    ones = np.ones(len(positions))
    atoms = {"positions": positions, "charge": 0 * ones, "sigma": ones, "epsilon": ones}
    energy, _ = call(op.name, dtype, device, **atoms, box=(side,) * 3, cutoff=3)
    assert f"{energy:#.5g}" == published
