"""A molecule's atoms and Amber parameters as arrays. OpenMM reads the file and assigns them."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app, unit

VILLIN = Path(app.__file__).parent / "data" / "test.pdb"
FORCE_FIELD = ("amber99sbildn.xml", "amber99_obc.xml")

Array = NDArray[Any]


@dataclass(frozen=True)
class Molecule:
    positions: Array
    mass: Array
    charge: Array
    sigma: Array
    epsilon: Array
    exclusions: Array
    radius: Array
    scale: Array
    terms: tuple[Array, ...]  # the tables that kernelwright.bonded takes, in its order


def read_protein(
    path: Path, tell: Callable[[str], object] = lambda change: None
) -> tuple[app.Topology, Array]:
    """The first model, without water or lone ions, and with hydrogens. Each change is told."""
    pdb = app.PDBFile(str(path))
    model = app.Modeller(pdb.topology, pdb.positions)
    if pdb.getNumFrames() > 1:
        tell(f"took the first of {pdb.getNumFrames()} models")
    if unread := _atoms_in_first_model(path) - model.topology.getNumAtoms():
        tell(f"dropped {unread} alternative or repeated positions of atoms")
    residues = model.topology.getNumResidues()
    model.deleteWater()
    if waters := residues - model.topology.getNumResidues():
        tell(f"dropped {waters} water molecules, as the solvent is implicit")
    if lone := [residue for residue in model.topology.residues() if len(residue) == 1]:
        model.delete(lone)
        names = ", ".join(sorted({residue.name for residue in lone}))
        tell(f"dropped {len(lone)} ions or other residues of one atom: {names}")
    if not (atoms := model.topology.getNumAtoms()):
        raise ValueError("it has no atoms besides water and ions")
    if model.topology.getPeriodicBoxVectors() is not None:
        model.topology.setPeriodicBoxVectors(None)
        tell("dropped the periodic box")
    if not any(atom.element is app.element.hydrogen for atom in model.topology.atoms()):
        model.addHydrogens(app.ForceField(*FORCE_FIELD))
        tell(f"added {model.topology.getNumAtoms() - atoms} hydrogens, for pH 7")
    return model.topology, np.array(model.positions.value_in_unit(unit.nanometer))


def _atoms_in_first_model(path: Path) -> int:
    records = [line[:6].strip() for line in path.read_text(errors="replace").splitlines()]
    first = itertools.takewhile(lambda record: record not in ("ENDMDL", "END"), records)
    return sum(record[:4] in ("ATOM", "HETA") for record in first)


def amber_system(topology: app.Topology) -> openmm.System:
    field = app.ForceField(*FORCE_FIELD)
    return field.createSystem(topology, nonbondedMethod=app.NoCutoff, removeCMMotion=False)


def molecule_of(system: openmm.System, positions: Array) -> Molecule:
    forces = {type(force).__name__: force for force in system.getForces()}
    bond, angle = forces["HarmonicBondForce"], forces["HarmonicAngleForce"]
    torsion, nonbonded = forces["PeriodicTorsionForce"], forces["NonbondedForce"]
    atoms = system.getNumParticles()
    charge, sigma, epsilon = _table(nonbonded.getParticleParameters, atoms, 3).T
    _, radius, scale = _table(forces["GBSAOBCForce"].getParticleParameters, atoms, 3).T
    mass = _table(lambda atom: [system.getParticleMass(atom)], atoms, 1)[:, 0]

    # An exception replaces a pair's usual interaction: with nothing, or with a scaled 1-4 pair.
    exceptions = _table(nonbonded.getExceptionParameters, nonbonded.getNumExceptions(), 5)
    terms = (
        *_split(_table(bond.getBondParameters, bond.getNumBonds(), 4), 2),
        *_split(_table(angle.getAngleParameters, angle.getNumAngles(), 5), 3),
        *_split(_table(torsion.getTorsionParameters, torsion.getNumTorsions(), 7), 4),
        *_split(exceptions[(exceptions[:, 2] != 0) | (exceptions[:, 4] != 0)], 2),
    )
    exclusions = _split(exceptions, 2)[0]
    return Molecule(positions, mass, charge, sigma, epsilon, exclusions, radius, scale, terms)


def _table(row: Callable[[int], list[Any]], rows: int, columns: int) -> Array:
    """OpenMM gives every parameter in its own units, which are the ops' too."""
    values = [v / v.unit if unit.is_quantity(v) else v for k in range(rows) for v in row(k)]
    return np.array(values, float).reshape(rows, columns)


def _split(table: Array, atoms: int) -> tuple[Array, Array]:
    return table[:, :atoms].astype(np.int32), table[:, atoms:]
