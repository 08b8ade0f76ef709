"""A pulse of sound spreads through a box, and echoes from its walls."""

import numpy as np
from kernelwright_stencils import acoustic3d
from simulation import Simulation

simulation = Simulation(__doc__, axes=3, sizes=(128, 384), radius=1)
h = simulation.h
density, modulus, dt = 1.0, 1.0, 0.5 * h

state, new = (
    (
        simulation.field(
            lambda x, y, z: np.exp(-((x - 0.3) ** 2 + (y - 0.5) ** 2 + (z - 0.4) ** 2) / 0.002)
        ),
        *(simulation.field(lambda x, y, z: 0, staggered=axis) for axis in range(3)),
    )
    for _ in range(2)
)


def step() -> None:
    global state, new
    state, new = simulation.grid.step(acoustic3d, *state, density, modulus, dt, h, out=new), state


simulation.run(step, steps=round(0.55 / dt), fields_moved=8)
simulation.save(state[0])
