"""Whole steps of molecular dynamics in f32, beside OpenMM's CUDA or CPU platform.

Both sides start from the same state and take the same Verlet steps, in alternating rounds. Ours are
plain calls from Python. On the CPU, KERNELWRIGHT_NUM_THREADS sets the threads of both. It needs the
package openmm, and openmm-cuda-13 for CUDA.
"""

import argparse
import itertools
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import kernelwright as kw
import numpy as np
import openmm
from openmm import app, unit

sys.path.insert(0, str(Path(__file__).parents[1] / "examples" / "molecules"))
from dynamics import BOLTZMANN, Dynamics
from molecule import VILLIN, Array, amber_system, molecule_of, read_protein

THREADS = os.environ.setdefault("KERNELWRIGHT_NUM_THREADS", str(os.cpu_count()))
PLATFORMS = {"cuda": ("CUDA", {"Precision": "single"}), "cpu": ("CPU", {"Threads": THREADS})}

# Argon. The fluid's density, cutoff, temperature and step are those of the usual melt benchmark.
SIGMA, EPSILON, MASS = 0.34, 0.996, 39.95
DENSITY, CUTOFF, TEMPERATURE, STEP, SKIN = 0.8442, 2.5, 1.44, 0.005, 0.3


class Side(NamedTuple):
    advance: Callable[[int], object]  # by so many steps
    potential: Callable[[], float]  # which waits for the device


def theirs(
    device: str, system: openmm.System, positions: Array, velocities: Array, dt: float
) -> Side:
    integrator, (name, properties) = openmm.VerletIntegrator(dt), PLATFORMS[device]
    platform = openmm.Platform.getPlatformByName(name)
    context = openmm.Context(system, integrator, platform, properties)
    context.setPositions(positions)
    context.setVelocities(velocities)

    def potential() -> float:
        energy = context.getState(energy=True).getPotentialEnergy()
        return float(energy.value_in_unit(unit.kilojoule_per_mole))

    return Side(integrator.step, potential)


def villins(along: int, device: str) -> tuple[Side, Side]:
    topology, one = read_protein(VILLIN)
    shifts = 4.0 * np.array(list(itertools.product(range(along), repeat=3)))
    model = app.Modeller(app.Topology(), [])
    for shift in shifts:
        model.add(topology, [openmm.Vec3(*place) for place in one + shift] * unit.nanometer)
    positions = (one + shifts[:, None]).reshape(-1, 3)
    system = amber_system(model.topology)
    ours = Dynamics(molecule_of(system, positions), device=device)
    ours.heat(300, seed=0)

    peer = theirs(device, system, positions, ours.velocities.numpy(), 0.001)
    return Side(lambda steps: ours.verlet(steps, 0.001), ours.potential), peer


def placed(device: str, *arrays: Array) -> list[kw.Array]:
    narrow = (
        np.array(a, np.int32 if a.dtype.kind == "i" else np.float32, order="C") for a in arrays
    )
    return [kw.asarray(array, device) for array in narrow]


def fluid(along: int, device: str) -> tuple[Side, Side]:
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

    x, v = placed(device, positions, velocities)
    charge, sigma, epsilon, mass = placed(
        device, *(np.full(atoms, value) for value in (0.0, SIGMA, EPSILON, MASS))
    )
    neighbours = kw.runtime.neighbour_list(atoms, capacity=128, device=device)
    out = kw.empty((), "f32", device), kw.empty((atoms, 3), "f32", device)

    def evaluate(with_energy: bool) -> tuple[kw.Array, kw.Array]:
        return kw.nonbonded(
            *(x, charge, sigma, epsilon, box, cutoff),
            neighbours=neighbours,
            skin=SKIN * SIGMA,
            with_energy=with_energy,
            out=out,
        )

    def advance(steps: int) -> None:
        for _ in range(steps):
            kw.verlet(x, v, evaluate(False)[1], mass, dt)

    ours = Side(advance, lambda: float(evaluate(True)[0].numpy()))
    return ours, theirs(device, system, positions, velocities, dt)


def water(side: float, device: str) -> tuple[Side, Side]:
    """Flexible TIP3P in a periodic cube, with a reaction field beyond 1 nm."""
    field, model = app.ForceField("tip3p.xml"), app.Modeller(app.Topology(), [])
    model.addSolvent(field, boxSize=openmm.Vec3(side, side, side))
    system = field.createSystem(
        model.topology, app.CutoffPeriodic, 1.0, rigidWater=False, removeCMMotion=False
    )
    forces = {type(force).__name__: force for force in system.getForces()}
    forces["NonbondedForce"].setUseDispersionCorrection(False)
    positions, dt = np.array(model.positions.value_in_unit(unit.nanometer)), 0.0005
    atoms = len(positions)

    def repeated(row: list[unit.Quantity], times: int) -> Array:
        return np.tile([value / value.unit for value in row], (times, 1))

    def each_molecule(*rows: list[int]) -> Array:
        return np.add.outer(np.arange(0, atoms, 3), rows).reshape(-1, len(rows[0]))

    first = [
        [*forces["NonbondedForce"].getParticleParameters(k), system.getParticleMass(k)]
        for k in range(3)
    ]
    table = repeated([*itertools.chain(*first)], atoms // 3).reshape(atoms, 4)
    spread = np.sqrt(BOLTZMANN * 300 / table[:, 3:])
    velocities = spread * np.random.default_rng(0).normal(size=(atoms, 3))
    x, v, charge, sigma, epsilon, mass = placed(device, positions, velocities, *table.T)
    exclusions, *terms = placed(
        device,
        each_molecule([0, 1], [0, 2], [1, 2]),
        each_molecule([0, 1], [0, 2]),
        repeated(forces["HarmonicBondForce"].getBondParameters(0)[2:], atoms // 3 * 2),
        each_molecule([1, 0, 2]),
        repeated(forces["HarmonicAngleForce"].getAngleParameters(0)[3:], atoms // 3),
    )
    neighbours = kw.runtime.neighbour_list(atoms, 640, atoms, device)
    inside, between = (
        (kw.empty(shape, "f32", device), kw.empty((atoms, 3), "f32", device))
        for shape in ((4,), ())
    )

    def evaluate(with_energy: bool) -> kw.Array:
        return kw.nonbonded(
            *(x, charge, sigma, epsilon, (side,) * 3, 1.0, exclusions),
            neighbours=neighbours,
            add_to=kw.bonded(x, *terms, with_energy=with_energy, out=inside)[1],
            with_energy=with_energy,
            out=between,
        )[1]

    def advance(steps: int) -> None:
        for _ in range(steps):
            kw.verlet(x, v, evaluate(False), mass, dt)

    def potential() -> float:
        evaluate(True)
        return float(inside[0].numpy().sum() + between[0].numpy())

    return Side(advance, potential), theirs(device, system, positions, velocities, dt)


class System(NamedTuple):
    make: Callable[[str], tuple[Side, Side]]
    settling: int  # steps
    steps: int  # of a round: enough for its share of the work that a side does only now and then


SYSTEMS = {
    "cuda": {
        "villin": System(partial(villins, 1), 200, 1000),
        "27-villins": System(partial(villins, 3), 20, 250),
        "fluid": System(partial(fluid, 100), 500, 500),
    },
    "cpu": {
        "villin": System(partial(villins, 1), 20, 100),
        "small-fluid": System(partial(fluid, 10), 200, 500),
        "fluid": System(partial(fluid, 21), 200, 100),
        "large-fluid": System(partial(fluid, 46), 100, 30),
        "small-water": System(partial(water, 2.2), 100, 200),
        "water": System(partial(water, 4.5), 50, 50),
    },
}


def compare(device: str, name: str, rounds: int, clock: Callable[[], float]) -> None:
    make, settling, steps = SYSTEMS[device][name]
    sides = make(device)
    start = [side.potential() for side in sides]
    for side in sides:
        side.advance(settling)
        side.potential()
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, record in zip(sides, times, strict=True):
            before = clock()
            side.advance(steps)
            side.potential()
            record.append((clock() - before) / steps * 1e6)
    ours, peer = map(statistics.median, times)
    end = [side.potential() for side in sides]
    print(f"{name}: {ours:.1f} µs a step, OpenMM {peer:.1f} µs: {peer / ours:.2f}x")
    print(f"  potential {start[0]:.1f} to {end[0]:.1f}, OpenMM {start[1]:.1f} to {end[1]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = "; ".join(f"for {device}, {', '.join(each)}" for device, each in SYSTEMS.items())
    parser.add_argument("systems", nargs="*", help=f"{names}; by default all")
    parser.add_argument("--device", choices=SYSTEMS, default="cuda")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--processor-time", action="store_true", help="for one CPU thread on a busy machine"
    )
    options = parser.parse_args()
    if unknown := set(options.systems) - set(SYSTEMS[options.device]):
        parser.error(f"there is no system {min(unknown)} for {options.device}")
    print(f"{kw.backends()[options.device].detail}, OpenMM {openmm.__version__}", flush=True)
    clock = time.process_time if options.processor_time else time.perf_counter
    for name in options.systems or SYSTEMS[options.device]:
        compare(options.device, name, options.rounds, clock)


if __name__ == "__main__":
    main()
