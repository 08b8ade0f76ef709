from functools import partial
from typing import Any

import numpy as np
from _reference import DOMAIN, REQUIRES, Problem, bound_of, sample, seen_in_cache, seen_keys
from kernelwright_build import Lengths, Tensor, op


def _problem(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float | None,
    window: int | None,
    softcap: float | None,
    lengths: Tensor | None,
) -> Problem:
    queries, keys = q.shape[2], k.shape[2]
    if lengths is None:
        seen = seen_keys(np.arange(queries), keys, causal, window)
    else:
        seen = seen_in_cache(lengths, queries, keys, causal, window)
    if mask is not None and mask.dtype == bool:
        return Problem(q, k, v, seen & mask, scale, softcap)
    return Problem(q, k, v, seen, scale, softcap, 0.0 if mask is None else mask)


def _unfilled_cache(keys: int, width: int) -> dict[str, Any]:
    """A mask that hides NaN, so that every query takes the second path."""
    hidden = np.arange(keys) % 7 == 3
    values = np.random.default_rng(0).uniform(-2, 2, (1, 1, keys, width))
    return {"mask": np.where(hidden, -np.inf, 0), "v": np.where(hidden[:, None], np.nan, values)}


_MASK_SIZES = "[1, 1, 1, 1, *mask.shape][-4:]"
_sample = partial(sample, "batch heads key_heads queries keys width value_width")
_ONE = [[[[1.0]]]]


@op(
    "T[batch, heads, queries, width], T[batch, key_heads, keys, width], "
    "T[batch, key_heads, keys, value_width], T|bool[...], i32|i64[batch] "
    "-> T[batch, heads, queries, value_width]",
    requires={
        **REQUIRES,
        f"mask is None or len(mask.shape) <= 4 and all(({_MASK_SIZES} == 1)"
        f" + ({_MASK_SIZES} == [batch, heads, queries, keys]))": (
            "mask must broadcast to [batch, heads, queries, keys]"
        ),
    },
    error=bound_of(_problem),
    domain={
        **dict.fromkeys(("q", "k", "v", "mask"), (-2, 2)),
        **DOMAIN,
        "lengths": Lengths("keys"),
    },
    samples=[
        _sample(2, 4, 2, 19, 45, 24, 40) | {"...": (2, 1, 19, 45)},
        _sample(1, 2, 1, 70, 75, 80, 72, causal=True) | {"...": (75,)},
        _sample(1, 1, 1, 17, 520, 8, 8) | {"...": ()},
        _sample(1, 4, 2, 1, 800, 16, 16) | {"...": (4, 1, 800)},
        _sample(1, 1, 1, 9, 20, 264, 300) | {"...": (9, 1)},
        _sample(1, 2, 1, 5, 600, 7, 13) | {"...": ()},
        _sample(1, 2, 1, 20, 300, 8, 6) | _unfilled_cache(300, 6),
        _sample(2, 4, 1, 3, 300, 16, 16, causal=True, window=140, lengths=[290, 2], mask=None),
        _sample(1, 1, 1, 140, 150, 16, 8, causal=True, window=20, softcap=2.0, mask=None),
    ],
    faults={"the length 2 is out of range": {"q": _ONE, "k": _ONE, "v": _ONE, "lengths": [2]}},
)
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    causal: bool = False,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    lengths: Tensor | None = None,
) -> Tensor:
    """Compute `softmax(scale * q @ k.T + mask) @ v` on [batch, head, token, width] arrays.

    The first `lengths[b]` keys of sequence b are filled, and the queries are its last tokens: query
    i stands at `lengths[b] - queries + i`. Without `lengths` it stands at i. With `causal`, a query
    sees only the keys up to its own place, and with `window` only the last so many of those.

    `scale` defaults to `1 / sqrt(width)`. `softcap` c turns a scaled score s into
    `c * tanh(s / c)`, before the mask. A mask of bool is True where a key is seen. Neighbouring
    heads of q share a head of k and v, if those have fewer. A hidden key has no effect, whatever it
    or its value holds, and a query that sees no key gives 0. A length out of range is a fault.
    """
    return _problem(q, k, v, mask, causal, scale, window, softcap, lengths).result()
