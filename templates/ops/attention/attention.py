from typing import Any

import numpy as np
from kernelwright_build import Bound, Tensor, op


def _for_each_head(q: Tensor, x: Tensor) -> Tensor:
    return np.repeat(x, q.shape[1] // max(x.shape[1], 1), axis=1)


def _scores(q: Tensor, k: Tensor, mask: Tensor | None, scale: float | None) -> Tensor:
    factor = max(q.shape[-1], 1) ** -0.5 if scale is None else scale
    products = q @ _for_each_head(q, k).swapaxes(-1, -2)
    return np.asarray(products * factor + (0 if mask is None else mask))


def _seen_scores(
    q: Tensor, k: Tensor, mask: Tensor | None, causal: bool, scale: float | None
) -> Tensor:
    """-inf for a hidden key."""
    seen = np.tri(q.shape[2], k.shape[2], dtype=bool) if causal else True
    seen = seen if mask is None else seen & (mask != -np.inf)
    return np.where(seen, _scores(q, k, mask, scale), -np.inf)


def _finite(v: Tensor) -> Tensor:
    return np.where(np.isfinite(v), v, 0)


def _weights(q: Tensor, k: Tensor, *others: Any) -> Tensor:
    scores = _seen_scores(q, k, *others)
    top = np.max(scores, -1, keepdims=True, initial=-np.inf)
    powers = np.exp(scores - np.where(top == -np.inf, 0, top))
    return np.asarray(powers / np.where(top == -np.inf, 1, np.sum(powers, -1, keepdims=True)))


def _spread_by_scores(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, causal: bool, scale: float | None
) -> Tensor:
    """A score's absolute error is its weight's relative error, in the sum and in its divisor."""
    weights, values = _weights(q, k, mask, causal, scale), abs(_for_each_head(q, _finite(v)))
    terms = _scores(abs(q), abs(k), None if mask is None else abs(mask), scale and abs(scale))
    errors = np.where(weights > 0, weights * (1 + terms), 0)
    return np.asarray(errors @ values + np.sum(errors, -1, keepdims=True) * (weights @ values))


def _weighted_values(q: Tensor, k: Tensor, v: Tensor, *others: Any) -> Tensor:
    """Matrix units take weights in T. In f16, those under 2^-14 of the largest are subnormal."""
    weights = _weights(q, k, *others)
    floor = np.max(weights, -1, keepdims=True, initial=0) * 2.0**-14
    return np.asarray(np.maximum(weights, floor) @ abs(_for_each_head(q, _finite(v))))


_MASK_SIZES = "[1, 1, 1, 1, *mask.shape][-4:]"
_SIZES = ("batch", "heads", "key_heads", "queries", "keys", "width", "value_width")


def _sample(*sizes: int, mask: tuple[int, ...] = (), causal: bool = False) -> dict[str, Any]:
    return {**dict(zip(_SIZES, sizes, strict=True)), "...": mask, "causal": causal}


def _unfilled_cache(keys: int, width: int) -> dict[str, Any]:
    """A mask that hides NaN, so that every query takes the second path."""
    hidden = np.arange(keys) % 7 == 3
    values = np.random.default_rng(0).uniform(-2, 2, (1, 1, keys, width))
    return {"mask": np.where(hidden, -np.inf, 0), "v": np.where(hidden[:, None], np.nan, values)}


@op(
    "T[batch, heads, queries, width], T[batch, key_heads, keys, width], "
    "T[batch, key_heads, keys, value_width], T[...] -> T[batch, heads, queries, value_width]",
    requires={
        "heads == 0 or key_heads > 0 and heads % key_heads == 0": (
            "q's heads must be a multiple of k's"
        ),
        "max(width, value_width) <= 512": "widths must be at most 512",
        f"mask is None or len(mask.shape) <= 4 and all(({_MASK_SIZES} == 1)"
        f" + ({_MASK_SIZES} == [batch, heads, queries, keys]))": (
            "mask must broadcast to [batch, heads, queries, keys]"
        ),
    },
    error=Bound(4, 4, scale=_spread_by_scores, narrowed=_weighted_values),
    domain=(-2, 2),
    samples=[
        _sample(2, 4, 2, 19, 45, 24, 40, mask=(2, 1, 19, 45)),
        _sample(1, 2, 1, 70, 75, 80, 72, mask=(75,), causal=True),
        _sample(1, 1, 1, 17, 520, 8, 8),
        _sample(1, 4, 2, 1, 800, 16, 16, mask=(4, 1, 800)),
        _sample(1, 1, 1, 9, 20, 264, 300, mask=(9, 1)),
        _sample(1, 2, 1, 5, 600, 7, 13),
        _sample(1, 2, 1, 20, 300, 8, 6) | _unfilled_cache(300, 6),
    ],
)
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """Compute `softmax(scale * q @ k.T + mask) @ v` on [batch, head, token, width] arrays.

    `scale` defaults to `1 / sqrt(width)`. With `causal`, query i sees only the keys j <= i.
    Neighbouring heads of q share a head of k and v, if those have fewer. A key that `causal` or a
    mask of -inf hides has no effect, whatever it or its value holds. A query that sees no key
    gives 0.
    """
    weights, v = _weights(q, k, mask, causal, scale), _for_each_head(q, v)
    result = weights @ _finite(v)
    if not np.isfinite(v).all():
        seen = _seen_scores(q, k, mask, causal, scale) != -np.inf
        for special, places in (np.inf, v == np.inf), (-np.inf, v == -np.inf), (np.nan, v != v):
            result += np.where(seen @ places, special, 0)
    return np.asarray(result)
