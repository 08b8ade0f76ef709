"""What the references of the norms of [batch, channel, *space] share."""

import math
from typing import Any

import numpy as np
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


def centred(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The rows less their means; and the means and the variances, as columns."""
    first = np.sum(rows[:, :1], 1, keepdims=True)
    pivot = np.where(np.isfinite(first), first, 0)
    width = np.float64(rows.shape[1])
    offset = np.sum(rows - pivot, 1, keepdims=True) / width
    gaps = rows - pivot - offset
    variance = np.sum(gaps / width * gaps, 1, keepdims=True) if width else offset
    return gaps, pivot + offset, variance


def normalised(rows: Tensor, eps: float) -> Tensor:
    gaps, _, variance = centred(rows)
    return gaps / np.sqrt(variance + eps)


def largest_in(rows: Tensor) -> Tensor:
    return np.broadcast_to(np.max(abs(rows), 1, keepdims=True, initial=0), rows.shape)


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
    largest = largest_in(normalised(group_rows(x, groups), eps))
    return scaled_terms(largest.reshape(x.shape), weight, bias)
