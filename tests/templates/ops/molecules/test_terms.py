"""Each term's energy and forces are OpenMM's, and the forces are the energy's gradient."""

import copy

import numpy as np
import pytest
from harness.installed import for_instances
from templates.ops.molecules.calls import call, for_nonbonded, lattice
from templates.ops.molecules.proteins import context_of, openmm, peptide, state_of, villin

pytestmark = pytest.mark.xdist_group("proteins")

TOLERANCES = {"f32": 1e-4, "f64": 1e-7}
BOX = (2.1, 2.4, 3.0)  # smaller than villin, which reaches round it and meets itself


def force_in(system, kind):
    (force,) = (copy.deepcopy(f) for f in system.getForces() if isinstance(f, kind))
    return force


def assert_matches(op, dtype, device, force, positions, arguments):
    """The op, and its reference too, give what one force does on the Reference platform."""
    system = openmm.System()
    system.setDefaultPeriodicBoxVectors(*np.diag(arguments.get("box") or BOX))
    for _ in positions:
        system.addParticle(1)
    system.addForce(force)
    positions = positions.astype(dtype.numpy).astype(float)
    energy, forces = state_of(context_of(system, positions), "PotentialEnergy", "Forces")
    with np.errstate(all="ignore"):
        reference = op.declaration(positions, **arguments)
    got = call(op.name, dtype, device, positions=positions, **arguments)
    for (our_energy, our_forces), tolerance in [(got, TOLERANCES[dtype.name]), (reference, 1e-7)]:
        assert our_energy.sum() == pytest.approx(energy, rel=tolerance, abs=0)
        # Each atom is held to its own force, or to the typical one where its own cancels.
        sizes = np.linalg.norm(forces, axis=1)
        errors = np.linalg.norm(our_forces - forces, axis=1)
        assert np.max(errors / np.maximum(sizes, np.sqrt(np.mean(sizes**2)))) < tolerance
    return got


def tables_of(molecule, kind):
    name = ("bond", "angle", "torsion", "pair")[kind]
    return {
        f"{name}s": molecule.terms[2 * kind],
        f"{name}_parameters": molecule.terms[2 * kind + 1],
    }


@for_instances(["bonded"])
@pytest.mark.parametrize("box", [None, BOX], ids=["open", "periodic"])
@pytest.mark.parametrize("kind", range(4), ids=["bonds", "angles", "torsions", "pairs"])
def test_a_bonded_term_is_openmms(op, dtype, device, kind, box):
    system, molecule = villin()
    kinds = ("HarmonicBond", "HarmonicAngle", "PeriodicTorsion", "Nonbonded")
    force = force_in(system, getattr(openmm, f"{kinds[kind]}Force"))
    if kind == 3:
        for atom in range(force.getNumParticles()):
            force.setParticleParameters(atom, 0, 1, 0)
        force.setNonbondedMethod(force.CutoffPeriodic if box else force.NoCutoff)
        force.setExceptionsUsePeriodicBoundaryConditions(bool(box))
    else:
        force.setUsesPeriodicBoundaryConditions(bool(box))
    positions = molecule.positions % box if box else molecule.positions
    arguments = {**tables_of(molecule, kind), "box": box}
    energies, _ = assert_matches(op, dtype, device, force, positions, arguments)
    assert np.flatnonzero(energies).tolist() == [kind]


@for_nonbonded
@pytest.mark.parametrize("method", ["NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic"])
@pytest.mark.parametrize("term", ["lennard_jones", "coulomb"])
def test_a_nonbonded_term_is_openmms(op, dtype, device, term, method):
    _, molecule = villin()
    charge, epsilon = molecule.charge * (term == "coulomb"), molecule.epsilon * (term != "coulomb")
    force = openmm.NonbondedForce()
    force.setNonbondedMethod(getattr(force, method))
    force.setUseDispersionCorrection(False)
    for parameters in zip(charge, molecule.sigma, epsilon, strict=True):
        force.addParticle(*parameters)
    for i, j in molecule.exclusions.tolist():
        force.addException(i, j, 0, 1, 0)
    arguments = {"charge": charge, "sigma": molecule.sigma, "epsilon": epsilon}
    arguments |= {"exclusions": molecule.exclusions, "cutoff": None if method == "NoCutoff" else 1}
    positions = molecule.positions
    if method == "CutoffPeriodic":
        arguments["box"] = tuple(np.ceil(4 * np.ptp(positions, axis=0) + 1) / 4)
    assert_matches(op, dtype, device, force, positions, arguments)


@for_instances(["implicit_solvent"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"surface_tension": 0},
        {"solute_dielectric": 78.3},
        {"solute_dielectric": 2, "solvent_dielectric": 40, "surface_tension": 5},
    ],
    ids=["whole", "polar", "surface", "other"],
)
def test_a_solvent_term_is_openmms(op, dtype, device, options):
    system, molecule = villin()
    force = force_in(system, openmm.GBSAOBCForce)
    force.setSoluteDielectric(options.get("solute_dielectric", 1))
    force.setSolventDielectric(options.get("solvent_dielectric", 78.3))
    force.setSurfaceAreaEnergy(options.get("surface_tension", 2.25936))
    arguments = {"charge": molecule.charge, "radius": molecule.radius, "scale": molecule.scale}
    assert_matches(op, dtype, device, force, molecule.positions, arguments | options)


@for_instances(["implicit_solvent"])
def test_an_atom_inside_another_is_screened_as_openmm_does(op, dtype, device):
    positions = np.array([[0, 0, 0], [0.1, 0.05, 0], [0.5, 0.2, 0.1]])
    table = np.array([[0.5, 0.4, 0.9], [-0.3, 0.1, 0.8], [0.2, 0.15, 0.7]])
    force = openmm.GBSAOBCForce()
    for row in table:
        force.addParticle(*row)
    arguments = dict(zip(("charge", "radius", "scale"), table.T, strict=True))
    assert_matches(op, dtype, device, force, positions, arguments)


def _slope_cases():
    _, m = peptide()
    atoms = {"charge": m.charge, "sigma": m.sigma, "epsilon": m.epsilon, "exclusions": m.exclusions}
    yield "nonbonded", m.positions, atoms
    yield "nonbonded", m.positions, atoms | {"cutoff": 0.6}
    spread = lattice((4, 4, 4), 0.4, jitter=0.1)[: len(m.mass)]
    yield "nonbonded", spread, atoms | {"cutoff": 0.7, "box": (1.6, 1.6, 1.6)}
    yield (
        "implicit_solvent",
        m.positions,
        {"charge": m.charge, "radius": m.radius, "scale": m.scale},
    )
    for kind in range(4):
        yield "bonded", m.positions, tables_of(m, kind)


@for_instances(["nonbonded", "implicit_solvent", "bonded"], ["f64"])
def test_forces_are_the_energys_gradient(op, dtype, device):
    cases = [case[1:] for case in _slope_cases() if case[0] == op.name]
    assert cases
    for positions, arguments in cases:
        forces = call(op.name, dtype, device, positions=positions, **arguments)[1]
        slopes = np.empty_like(forces)
        for index in np.ndindex(forces.shape):
            step = np.zeros_like(positions)
            step[index] = 1e-6
            ahead, behind = (
                call(op.name, dtype, device, positions=moved, **arguments)[0].sum()
                for moved in (positions + step, positions - step)
            )
            slopes[index] = (ahead - behind) / 2e-6
        np.testing.assert_allclose(forces, -slopes, rtol=0, atol=1e-7 * abs(forces).max())
