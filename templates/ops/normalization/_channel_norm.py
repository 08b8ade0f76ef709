"""What the references of the norms of [batch, channel, *space] share."""

import math
from typing import Any

import numpy as np
from _standardise import centring_error
from kernelwright_build import Tensor

# Whole vectors in either memory order; many splits; more channels than a tile; and no space.
SAMPLES: list[dict[str, Any]] = [
    {"b": 2, "c": 16, "space": (5, 8)},
    {"b": 1, "c": 4, "space": (70, 120)},
    {"b": 1, "c": 264, "space": (3, 3)},
    {"b": 70, "c": 24, "space": ()},
]


def group_rows(x: Tensor, groups: int) -> Tensor:
    """One row for each group of each sample."""
    return x.reshape(len(x) * groups, math.prod(x.shape[1:]) // groups)


def by_channel(values: Tensor | None, x: Tensor, default: float = 0) -> Tensor:
    return np.asarray(default) if values is None else values.reshape(-1, *[1] * (x.ndim - 2))


def scaled(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    return x * by_channel(weight, x, 1) + by_channel(bias, x)


def scaled_terms(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    """The sizes of what `scaled` adds."""
    return abs(x * by_channel(weight, x, 1)) + abs(by_channel(bias, x))


def group_terms(
    x: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float, *_: object
) -> Tensor:
    return scaled_terms(centring_error(group_rows(x, groups), eps).reshape(x.shape), weight, bias)
