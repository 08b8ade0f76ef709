"""A molecule in implicit solvent, moved by kernelwright's ops. Steps never wait for the device."""

from typing import Any, NamedTuple

import kernelwright as kw
import numpy as np
from molecule import Array, Molecule

BOLTZMANN = 0.00831446261815324


class Report(NamedTuple):
    potential: float
    kinetic: float
    temperature: float


class Dynamics:
    def __init__(self, molecule: Molecule, dtype: Any = np.float32, device: str | None = None):
        self._dtype, self._device, self._host_mass = dtype, device, molecule.mass
        m = molecule
        self.positions = self._place(m.positions)
        self.velocities = self._place(np.zeros_like(m.positions))
        self.steps = 0
        self._mass, self._charge = self._place(m.mass), self._place(m.charge)
        self._sigma, self._epsilon = self._place(m.sigma), self._place(m.epsilon)
        self._radius, self._scale = self._place(m.radius), self._place(m.scale)
        self._exclusions, self._terms = self._place(m.exclusions), tuple(map(self._place, m.terms))
        # Each op adds its forces to those of the one before.
        self._bonded, self._nonbonded, self._solvent = (
            (kw.empty(shape, dtype, device), kw.empty(m.positions.shape, dtype, device))
            for shape in ((4,), (), ())
        )

    def _place(self, values: Array) -> kw.Array:
        dtype = np.int32 if values.dtype.kind == "i" else self._dtype
        return kw.asarray(np.array(values, dtype, order="C"), self._device)

    def forces(self, with_energy: bool = False) -> kw.Array:
        x, charge = self.positions, self._charge
        forces = kw.bonded(x, *self._terms, with_energy=with_energy, out=self._bonded)[1]
        forces = kw.nonbonded(
            x,
            charge,
            self._sigma,
            self._epsilon,
            exclusions=self._exclusions,
            add_to=forces,
            with_energy=with_energy,
            out=self._nonbonded,
        )[1]
        return kw.implicit_solvent(
            x,
            charge,
            self._radius,
            self._scale,
            add_to=forces,
            with_energy=with_energy,
            out=self._solvent,
        )[1]

    def potential(self) -> float:
        self.forces(with_energy=True)
        outs = (self._bonded, self._nonbonded, self._solvent)
        return sum(float(energy.numpy().sum(dtype=float)) for energy, _ in outs)

    def report(self) -> Report:
        kinetic = float(self._host_mass @ np.sum(self.velocities.numpy() ** 2, axis=1) / 2)
        temperature = 2 * kinetic / (3 * np.count_nonzero(self._host_mass) * BOLTZMANN)
        return Report(self.potential(), kinetic, float(temperature))

    def relax(self, steps: int) -> None:
        """Steepest descent, to take out the clashes that would tear a structure apart."""
        best, stride = self.potential(), 0.005
        x, forces = self.positions.numpy().copy(), self.forces().numpy().copy()
        for _ in range(steps):
            self.positions = self._place(x + stride * forces / max(abs(forces).max(), 1))
            if (energy := self.potential()) < best:
                best, stride = energy, stride * 1.2
                x, forces = self.positions.numpy().copy(), self._solvent[1].numpy().copy()
            else:
                stride /= 2
        self.positions = self._place(x)

    def heat(self, temperature: float, seed: int) -> None:
        noise = np.random.default_rng(seed).normal(size=self.positions.shape)
        spread = np.sqrt(BOLTZMANN * temperature / self._host_mass)
        self.velocities = self._place(noise * spread[:, None])

    def verlet(self, steps: int, dt: float) -> None:
        x, v, mass = self.positions, self.velocities, self._mass
        for step in range(steps):
            kw.verlet(x, v, self.forces(), mass, dt, "middle" if step else "first")
        if steps:
            kw.verlet(x, v, self.forces(), mass, dt, "last")
        self.steps += steps

    def langevin(
        self, steps: int, dt: float, temperature: float, friction: float, seed: int
    ) -> None:
        x, v, mass = self.positions, self.velocities, self._mass
        for step in range(self.steps, self.steps + steps):
            kw.langevin(x, v, self.forces(), mass, dt, temperature, friction, seed, step)
        self.steps += steps
