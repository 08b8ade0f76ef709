"""The reference and the error bound that the three attentions share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from kernelwright_build import Bound, Tensor

REQUIRES = {
    "heads == 0 or key_heads > 0 and heads % key_heads == 0": (
        "q's heads must be a multiple of k's"
    ),
    "max(width, value_width) <= 512": "widths must be at most 512",
    "window is None or causal": "a window needs causal=True",
    "window is None or window > 0": "window must be at least 1",
}
DOMAIN = {"window": (1, 70), "softcap": (0.5, 4)}


def seen_keys(places: Tensor, keys: int, causal: bool, window: int | None) -> Tensor:
    """Which keys the queries at these places may see."""
    distance = places[..., None] - np.arange(keys)
    return np.asarray(((distance >= 0) | (not causal)) & (window is None or distance < window))


def seen_in_cache(
    lengths: Tensor, queries: int, keys: int, causal: bool, window: int | None
) -> Tensor:
    """The same, where each sequence's queries are its last tokens."""
    ends = lengths[:, None, None]
    places = ends - queries + np.arange(queries)
    return np.asarray(seen_keys(places, keys, causal, window) & (np.arange(keys) < ends[..., None]))


def _finite(v: Tensor) -> Tensor:
    return np.where(np.isfinite(v), v, 0)


@dataclass(frozen=True)
class Problem:
    """Its arrays are [batch, head, token, width]."""

    q: Tensor
    k: Tensor
    v: Tensor
    seen: Tensor
    scale: float | None
    softcap: float | None
    added: Tensor | float = 0.0

    def result(self) -> Tensor:
        v = self._for_each_head(self.v)
        result = self._weights() @ _finite(v)
        if not np.isfinite(v).all():
            seen = self._seen_scores() != -np.inf
            for special, places in (np.inf, v == np.inf), (-np.inf, v == -np.inf), (np.nan, v != v):
                result += np.where(seen @ places, special, 0)
        return np.asarray(result)

    def spread_by_scores(self) -> Tensor:
        """A score's absolute error is its weight's relative error, in the sum and its divisor."""
        weights, values = self._weights(), abs(self._for_each_head(_finite(self.v)))
        scale, added = self.scale and abs(self.scale), np.abs(self.added)
        sizes = replace(self, q=abs(self.q), k=abs(self.k), scale=scale, softcap=None, added=added)
        errors = np.where(weights > 0, weights * (1 + sizes._scores()), 0)
        return np.asarray(errors @ values + np.sum(errors, -1, keepdims=True) * (weights @ values))

    def weighted_values(self) -> Tensor:
        """Matrix units take weights in T. In f16, any under 2^-14 of the largest is subnormal."""
        weights = self._weights()
        floor = np.max(weights, -1, keepdims=True, initial=0) * 2.0**-14
        return np.asarray(np.maximum(weights, floor) @ abs(self._for_each_head(_finite(self.v))))

    def _for_each_head(self, x: Tensor) -> Tensor:
        return np.repeat(x, self.q.shape[1] // max(x.shape[1], 1), axis=1)

    def _scores(self) -> Tensor:
        factor = max(self.q.shape[-1], 1) ** -0.5 if self.scale is None else self.scale
        scores = self.q @ self._for_each_head(self.k).swapaxes(-1, -2) * factor
        if self.softcap is not None:
            scores = self.softcap * np.tanh(scores / self.softcap)
        return np.asarray(scores + self.added)

    def _seen_scores(self) -> Tensor:
        return np.where(self.seen & (self.added != -np.inf), self._scores(), -np.inf)

    def _weights(self) -> Tensor:
        scores = self._seen_scores()
        top = np.max(scores, -1, keepdims=True, initial=-np.inf)
        powers = np.exp(scores - np.where(top == -np.inf, 0, top))
        return np.asarray(powers / np.where(top == -np.inf, 1, np.sum(powers, -1, keepdims=True)))


def bound_of(
    problem: Callable[..., Problem], arrange: Callable[[Tensor], Tensor] = np.asarray
) -> Bound:
    """`problem` takes the op's arguments, and `arrange` gives an array its result's axes."""
    return Bound(
        4,
        4,
        scale=lambda *arguments: arrange(problem(*arguments).spread_by_scores()),
        narrowed=lambda *arguments: arrange(problem(*arguments).weighted_values()),
    )


def sample(names: str, *sizes: int, **others: Any) -> dict[str, Any]:
    return dict(zip(names.split(), sizes, strict=True)) | others
