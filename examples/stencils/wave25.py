"""A seismic wave meets a sloping layer of faster rock, and is bent and reflected."""

import numpy as np
from kernelwright_stencils import wave25
from simulation import Simulation

simulation = Simulation(__doc__, axes=3, sizes=(128, 384), radius=4)
h = simulation.h
dt = 0.25 * h

previous, u, new = (
    simulation.field(
        lambda x, y, z: np.exp(-((x - 0.38) ** 2 + (y - 0.5) ** 2 + (z - 0.5) ** 2) / 0.0005)
    )
    for _ in range(3)
)
speed = simulation.field(lambda x, y, z: np.where(x > 0.45 + 0.2 * z, 1.6, 1))


def step() -> None:
    global previous, u, new
    simulation.grid.step(wave25, u, previous, speed, dt, h, out=new)
    previous, u, new = u, new, previous


simulation.run(step, steps=round(0.32 / dt) + 1, fields_moved=4)
simulation.save(u)
