"""Verlet steps keep the energy, and Langevin steps the temperature. GPUs run all of villin."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import for_instances, place
from templates.ops.molecules.proteins import Dynamics, context_of, openmm, peptide, state_of, villin

pytestmark = pytest.mark.xdist_group("proteins")

BOLTZMANN = 0.00831446261815324
DT = 0.001


def begin(model, dtype, device, integrator, platform="Reference"):
    """Our dynamics and OpenMM's, in one state."""
    system, molecule = model
    ours = Dynamics(molecule, dtype.numpy, device)
    ours.relax(20)
    ours.heat(300, seed=1)
    context = context_of(system, ours.positions.numpy().astype(float), integrator, platform)
    velocities = ours.velocities.numpy().astype(float)
    if isinstance(integrator, openmm.VerletIntegrator):  # its velocities are half a step behind
        velocities -= DT / 2 * ours.forces().numpy() / molecule.mass[:, None]
    context.setVelocities(velocities)
    return ours, context


@for_instances(["verlet"], ["f64"])
def test_verlet_follows_openmms_path(op, dtype, device):
    ours, context = begin(peptide(), dtype, device, openmm.VerletIntegrator(DT))
    ours.verlet(30, DT)
    ours.verlet(20, DT)
    context.getIntegrator().step(50)
    positions, kinetic = state_of(context, "Positions", "KineticEnergy")
    np.testing.assert_allclose(ours.positions.numpy(), positions, rtol=0, atol=1e-9)
    assert ours.report().kinetic == pytest.approx(kinetic, rel=1e-7)


@for_instances(["langevin"], ["f64"])
def test_langevin_without_noise_follows_openmms_path(op, dtype, device):
    ours, context = begin(peptide(), dtype, device, openmm.LangevinMiddleIntegrator(0, 20, DT))
    ours.langevin(50, DT, 0, 20, seed=0)
    context.getIntegrator().step(50)
    positions, velocities = state_of(context, "Positions", "Velocities")
    np.testing.assert_allclose(ours.positions.numpy(), positions, rtol=0, atol=1e-9)
    np.testing.assert_allclose(ours.velocities.numpy(), velocities, rtol=0, atol=1e-7)


@pytest.mark.unsanitized("it takes thousands of steps")
@for_instances(["verlet"], ["f32"])
def test_energy_drifts_at_most_twice_as_far_as_openmms_in_10000_steps(op, dtype, device):
    model, platform = (peptide(), "Reference") if device == "cpu" else (villin(), None)
    ours, context = begin(model, dtype, device, openmm.VerletIntegrator(DT), platform)
    totals = []
    for _ in range(101):
        report, theirs = ours.report(), context.getState(energy=True)
        energy = theirs.getPotentialEnergy() + theirs.getKineticEnergy()
        totals.append((report.potential + report.kinetic, energy / energy.unit))
        if ours.steps < 10_000:
            ours.verlet(100, DT)
            context.getIntegrator().step(100)
    # The paths soon part, so single energies cannot be compared, but their mean distances can.
    drift, peers = np.sqrt(np.mean((np.array(totals) - totals[0]) ** 2, axis=0))
    print(f"root mean square drift: {drift:.3g} kJ/mol, and OpenMM's {peers:.3g}")
    assert drift <= 2 * peers

    # Much of that is Verlet's steady offset, so the trend is held too, within its own uncertainty.
    (trends, _), spread = np.polyfit(np.linspace(0, 1, 101)[1:], totals[1:], 1, cov=True)
    doubt = np.sqrt(spread[0, 0].max())
    print(f"trend: {trends[0]:.3g} kJ/mol, and OpenMM's {trends[1]:.3g}, each ± {doubt:.2g}")
    assert abs(trends[0]) <= 2 * abs(trends[1]) + 4 * doubt


@pytest.mark.unsanitized("it takes thousands of steps")
@for_instances(["langevin"], ["f32"])
def test_langevin_warms_a_protein_and_holds_its_temperature(op, dtype, device):
    ours = Dynamics((peptide() if device == "cpu" else villin())[1], dtype.numpy, device)
    temperatures = []
    for _ in range(440):
        ours.langevin(20, DT, 300, 50, seed=3)
        temperatures.append(ours.report().temperature)
    print(f"mean temperature: {np.mean(temperatures[40:]):.1f} K")
    assert np.mean(temperatures[40:]) == pytest.approx(300, rel=0.025)  # 4 standard errors


def noise(dtype, device, atoms, seed, step, **more):
    """Velocities after a step whose friction leaves nothing else, at a variance of 1."""
    x, v, forces = (place(np.zeros((atoms, 3), dtype.numpy), device) for _ in range(3))
    mass = place(np.ones(atoms, dtype.numpy), device)
    kw.langevin(x, v, forces, mass, 1, 1 / BOLTZMANN, 1e3, seed, step, **more)
    return kw.asarray(v, device).numpy()


@for_instances(["langevin"])
def test_noise_is_normal_and_independent(op, dtype, device):
    keys = [(0, 0), (1, 0), (0, 1), (2**32, 0), (0, 2**32)]
    columns = np.hstack([noise(dtype, device, 40_000, *key) for key in keys]).astype(float)
    columns = np.hstack([columns[1:], columns[:-1, :3]])  # and each atom's neighbour's
    assert abs(columns.mean(axis=0)).max() < 0.02
    assert abs(np.cov(columns.T) - np.eye(18)).max() < 0.03
    assert np.mean(columns**4) == pytest.approx(3, abs=0.05)


@for_instances(["langevin"])
def test_noise_is_philoxs_and_depends_only_on_seed_step_and_atom(op, dtype, device):
    published = np.array(
        [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    )  # for a key and counter of 0
    u = ((published >> 9) + 0.5) / 2**23
    radii, turns = np.sqrt(-2 * np.log(u[[0, 0, 2]])), 2 * np.pi * u[[1, 1, 3]]
    expected = radii * np.cos(turns - [0, np.pi / 2, 0])
    np.testing.assert_allclose(noise(dtype, device, 1, 0, 0)[0], expected, atol=1e-5)
    later = noise(dtype, device, 300, 5, 4, elapsed=place(np.array(3, np.int64), device))
    np.testing.assert_array_equal(later[:9], noise(dtype, device, 9, 5, 7))


@pytest.mark.parametrize("bad", [(-1, 300, 1), (1, -1, 1), (1, 300, np.nan), (1, np.inf, 1)])
def test_langevin_refuses_what_has_no_noise_and_changes_nothing(bad):
    x, v = np.ones((2, 3)), np.ones((2, 3))
    with pytest.raises(ValueError, match="langevin: dt, temperature and friction must be finite"):
        kw.langevin(x, v, np.ones((2, 3)), np.ones(2), *bad, seed=0, step=0)
    assert (x == 1).all() and (v == 1).all()
