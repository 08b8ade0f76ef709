"""Heat spreads from a hot spot, round a row of insulating discs."""

import numpy as np
from kernelwright_stencils import diffusion2d
from simulation import Simulation

simulation = Simulation(__doc__, axes=2, sizes=(256, 1024), radius=1)
h = simulation.h
dt = 0.2 * h * h

t, new = (
    simulation.field(lambda x, y: np.exp(-((x - 0.4) ** 2 + (y - 0.5) ** 2) / 0.005))
    for _ in range(2)
)
conductivity = simulation.field(
    lambda x, y: np.where(np.hypot(x - 0.58, y % 0.125 - 0.0625) < 0.05, 0.01, 1)
)


def step() -> None:
    global t, new
    t, new = simulation.grid.step(diffusion2d, t, conductivity, dt, h, out=new), t


simulation.run(step, steps=round(0.015 / dt) + 1, fields_moved=3)
simulation.save(t)
