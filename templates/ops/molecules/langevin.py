from typing import Any

import numpy as np
from _integration import step_faults
from _units import BOLTZMANN
from kernelwright_build import Bound, InPlace, Tensor, op

_WORD = 0xFFFFFFFF


def _philox(key: int, first: Tensor, second: int) -> list[Tensor]:
    """The four words of Philox4x32-10 for a 64-bit key, and a counter of two 64-bit numbers."""
    a, b = first & _WORD, first >> 32
    c, d = np.full_like(a, second & _WORD), np.full_like(a, second >> 32 & _WORD)
    for turn in range(10):
        low, high = (key + turn * 0x9E3779B9) & _WORD, ((key >> 32) + turn * 0xBB67AE85) & _WORD
        left, right = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = right >> 32 ^ b ^ low, right & _WORD, left >> 32 ^ d ^ high, left & _WORD
    return [a, b, c, d]


def _noise(atoms: int, seed: int, step: int) -> Tensor:
    u = [((w >> 9) + 0.5) / 2**23 for w in _philox(seed, np.arange(atoms, dtype=np.uint64), step)]
    first, second = (np.sqrt(-2 * np.log(u[k])) * np.exp(2j * np.pi * u[k + 1]) for k in (0, 2))
    return np.stack([first.real, first.imag, second.real], axis=1)


def _size(
    positions: Tensor,
    velocities: Tensor,
    forces: Tensor,
    mass: Tensor,
    dt: float,
    temperature: float,
    *_: Any,
    **__: Any,
) -> tuple[Tensor, Tensor]:
    thermal = 6 * np.sqrt(BOLTZMANN * temperature / mass[:, None])
    speed = abs(velocities) + abs(dt * forces / mass[:, None]) + thermal
    return abs(positions) + dt * speed, speed


@op(
    "T[n, 3], T[n, 3], T[n, 3], T[n], i64[] -> None",
    dtypes=("f32", "f64"),
    error=Bound(0, 16, scale=_size),
    domain={
        **dict.fromkeys(("positions", "velocities", "forces"), (-2, 2)),
        "mass": (0, 16),
        "temperature": (0, 400),
        "seed": (-(2**62), 2**62),
        "step": (0, 2**40),
    },
    faults=step_faults(dt=0.1, temperature=300, friction=1, seed=0, step=0),
)
def langevin(
    positions: InPlace,
    velocities: InPlace,
    forces: Tensor,
    mass: Tensor,
    dt: float,
    temperature: float,
    friction: float,
    seed: int,
    step: int,
    *,
    elapsed: Tensor | None = None,
) -> None:
    """Take one Langevin step, as OpenMM's LangevinMiddleIntegrator does, in nm, ps, Da and K.

    It is a kick, half a drift, friction and noise, and half a drift. The noise depends only on
    `seed`, `step` and the atom's index, so each step needs another `step`. `elapsed` is added to
    `step` on the device. A call that is captured in a graph, where `step` cannot change, needs it.

    An atom of mass 0 is fixed. A negative mass, or a step that is not finite, is a fault: a
    ValueError that names the atom, which is left as it was.
    """
    moves = mass != 0
    noise = _noise(len(mass), seed, step + (0 if elapsed is None else int(elapsed)))[moves]
    kicked = velocities[moves] + dt * forces[moves] / mass[moves, None]
    variance = -np.expm1(-2 * friction * dt) * BOLTZMANN * temperature / mass[moves, None]
    velocities[moves] = np.exp(-friction * dt) * kicked + np.sqrt(variance) * noise
    positions[moves] += dt / 2 * (kicked + velocities[moves])
