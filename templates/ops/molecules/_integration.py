"""The faults of _integration.j2, for the checker to cause."""

from math import inf
from typing import Any


def step_faults(**parameters: float) -> dict[str, dict[str, Any]]:
    still = [[0, 0, 0]]
    call = {"positions": still, "velocities": still, "forces": still, "mass": [1], **parameters}
    return {
        "a mass is negative": call | {"mass": [-1]},
        "a position is not finite": call | {"positions": [[inf, 0, 0]]},
        "a velocity is not finite": call | {"velocities": [[0, inf, 0]]},
        "a force is not finite": call | {"forces": [[0, 0, inf]]},
    }
