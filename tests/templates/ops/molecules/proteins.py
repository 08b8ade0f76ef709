"""Villin and a piece of it, as the example reads them, and what OpenMM makes of them."""

import sys
from functools import cache

import numpy as np
from harness import prerequisites
from harness.installed import ROOT

EXAMPLE = ROOT / "examples" / "molecules"
sys.path.append(str(EXAMPLE))

try:
    import openmm
except ImportError:
    prerequisites.missing("OpenMM is not installed")
from dynamics import Dynamics  # noqa: E402
from molecule import FORCE_FIELD, VILLIN, amber_system, molecule_of, read_protein  # noqa: E402

__all__ = [
    "EXAMPLE",
    "VILLIN",
    "Dynamics",
    "context_of",
    "openmm",
    "peptide",
    "read_protein",
    "state_of",
    "villin",
]


@cache
def villin():
    """OpenMM's system, and the example's Molecule."""
    topology, positions = read_protein(VILLIN)
    system = amber_system(topology)
    return system, molecule_of(system, positions)


@cache
def peptide():
    """The same for three of its residues."""
    topology, positions = read_protein(VILLIN)
    model = openmm.app.Modeller(topology, positions * openmm.unit.nanometer)
    model.delete([residue for residue in topology.residues() if residue.index not in (1, 2, 3)])
    field = openmm.app.ForceField(*FORCE_FIELD)
    system = field.createSystem(model.topology, ignoreExternalBonds=True, removeCMMotion=False)
    return system, molecule_of(system, np.array([p / p.unit for p in model.positions]))


def context_of(system, positions, integrator=None, platform="Reference"):
    """With no platform named it is the fastest."""
    chosen = [openmm.Platform.getPlatformByName(platform)] if platform else []
    context = openmm.Context(system, integrator or openmm.VerletIntegrator(0.001), *chosen)
    context.setPositions(positions)
    return context


def state_of(context, *names):
    """Quantities of a State, such as "Forces", as plain numbers."""
    state = context.getState(positions=True, velocities=True, forces=True, energy=True)
    found = [getattr(state, f"get{name}")() for name in names]
    return [np.array(value.value_in_unit_system(openmm.unit.md_unit_system)) for value in found]
