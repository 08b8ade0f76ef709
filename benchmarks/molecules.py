"""Whole steps of molecular dynamics in f32, beside OpenMM's CUDA platform in single precision.

Both sides start from the same state and take the same Verlet steps, in alternating rounds. Ours are
plain calls from Python. It needs the packages openmm and openmm-cuda-13.
"""

import argparse
import itertools
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import kernelwright as kw
import numpy as np
import openmm
from openmm import app, unit

sys.path.insert(0, str(Path(__file__).parents[1] / "examples" / "molecules"))
from dynamics import Dynamics
from molecule import VILLIN, Array, amber_system, molecule_of, read_protein

# Argon. The fluid's density, cutoff, temperature and step are those of the usual melt benchmark.
SIGMA, EPSILON, MASS = 0.34, 0.996, 39.95
DENSITY, CUTOFF, TEMPERATURE, STEP, SKIN = 0.8442, 2.5, 1.44, 0.005, 0.3


class Side(NamedTuple):
    advance: Callable[[int], object]  # by so many steps
    potential: Callable[[], float]  # which waits for the device


def theirs(system: openmm.System, positions: Array, velocities: Array, dt: float) -> Side:
    integrator = openmm.VerletIntegrator(dt)
    platform = openmm.Platform.getPlatformByName("CUDA")
    context = openmm.Context(system, integrator, platform, {"Precision": "single"})
    context.setPositions(positions)
    context.setVelocities(velocities)

    def potential() -> float:
        energy = context.getState(energy=True).getPotentialEnergy()
        return float(energy.value_in_unit(unit.kilojoule_per_mole))

    return Side(integrator.step, potential)


def villins(along: int) -> tuple[Side, Side]:
    topology, one = read_protein(VILLIN)
    shifts = 4.0 * np.array(list(itertools.product(range(along), repeat=3)))
    model = app.Modeller(app.Topology(), [])
    for shift in shifts:
        model.add(topology, [openmm.Vec3(*place) for place in one + shift] * unit.nanometer)
    positions = (one + shifts[:, None]).reshape(-1, 3)
    system = amber_system(model.topology)
    ours = Dynamics(molecule_of(system, positions))
    ours.heat(300, seed=0)

    peer = theirs(system, positions, ours.velocities.numpy(), 0.001)
    return Side(lambda steps: ours.verlet(steps, 0.001), ours.potential), peer


def fluid(along: int, skin: float = SKIN) -> tuple[Side, Side]:
    atoms, spacing = along**3, SIGMA / DENSITY ** (1 / 3)
    box, cutoff = (along * spacing,) * 3, CUTOFF * SIGMA
    dt = STEP * SIGMA * (MASS / EPSILON) ** 0.5
    positions = spacing * np.indices((along,) * 3).reshape(3, -1).T
    velocities = np.random.default_rng(0).normal(
        0, (TEMPERATURE * EPSILON / MASS) ** 0.5, (atoms, 3)
    )

    system, force = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*np.diag(box))
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(cutoff)
    force.setUseDispersionCorrection(False)
    for _ in range(atoms):
        system.addParticle(MASS)
        force.addParticle(0.0, SIGMA, EPSILON)
    system.addForce(force)

    x, v = (kw.asarray(np.array(a, np.float32, order="C")) for a in (positions, velocities))
    charge, sigma, epsilon, mass = (
        kw.asarray(np.full(atoms, value, np.float32)) for value in (0, SIGMA, EPSILON, MASS)
    )
    neighbours = kw.runtime.neighbour_list(atoms, capacity=128)
    out = kw.empty((), "f32"), kw.empty((atoms, 3), "f32")

    def evaluate(with_energy: bool) -> tuple[kw.Array, kw.Array]:
        return kw.nonbonded(
            *(x, charge, sigma, epsilon, box, cutoff),
            neighbours=neighbours,
            skin=skin * SIGMA,
            with_energy=with_energy,
            out=out,
        )

    def advance(steps: int) -> None:
        for _ in range(steps):
            kw.verlet(x, v, evaluate(False)[1], mass, dt)

    ours = Side(advance, lambda: float(evaluate(True)[0].numpy()))
    return ours, theirs(system, positions, velocities, dt)


# How each is made, the steps that settle it, and the steps of a round. Rounds are long, so that
# each has its share of the work that either side does only now and then.
SYSTEMS: dict[str, tuple[Callable[[], tuple[Side, Side]], int, int]] = {
    "villin": (lambda: villins(1), 200, 1000),
    "27-villins": (lambda: villins(3), 20, 250),
    "fluid": (lambda: fluid(100), 500, 500),
}


def compare(name: str, rounds: int) -> None:
    make, settling, steps = SYSTEMS[name]
    sides = make()
    start = [side.potential() for side in sides]
    for side in sides:
        side.advance(settling)
        side.potential()
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, record in zip(sides, times, strict=True):
            before = time.perf_counter()
            side.advance(steps)
            side.potential()
            record.append((time.perf_counter() - before) / steps * 1e6)
    ours, peer = map(statistics.median, times)
    end = [side.potential() for side in sides]
    print(f"{name}: {ours:.1f} µs a step, OpenMM {peer:.1f} µs: {peer / ours:.2f}x")
    print(f"  potential {start[0]:.1f} to {end[0]:.1f}, OpenMM {start[1]:.1f} to {end[1]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", help=f"any of {', '.join(SYSTEMS)}; by default all")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if unknown := set(options.systems) - set(SYSTEMS):
        parser.error(f"there is no system {min(unknown)}")
    print(f"{kw.backends()['cuda'].detail}, OpenMM {openmm.__version__}", flush=True)
    for name in options.systems or SYSTEMS:
        compare(name, options.rounds)


if __name__ == "__main__":
    main()
