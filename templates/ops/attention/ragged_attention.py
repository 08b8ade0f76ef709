from functools import partial

import numpy as np
from _reference import DOMAIN, REQUIRES, Problem, bound_of, sample, seen_keys
from kernelwright_build import Offsets, Tensor, op


def _problem(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    offsets: Tensor,
    causal: bool,
    scale: float | None,
    window: int | None,
    softcap: float | None,
) -> Problem:
    tokens = np.arange(len(q))
    own = np.searchsorted(offsets, tokens, side="right")
    together = (own[:, None] == own) & (own > 0) & (own < len(offsets))
    q, k, v = (x.swapaxes(0, 1)[None] for x in (q, k, v))
    seen = together & seen_keys(tokens, len(tokens), causal, window)
    return Problem(q, k, v, seen, scale, softcap)


def _by_token(x: Tensor) -> Tensor:
    return np.asarray(x[0].swapaxes(0, 1))


_sample = partial(sample, "tokens heads key_heads width value_width")
_THREE = dict.fromkeys("qkv", np.ones((3, 1, 1)))


@op(
    "T[tokens, heads, width], T[tokens, key_heads, width], T[tokens, key_heads, value_width], "
    "i32|i64[bounds] -> T[tokens, heads, value_width]",
    requires=REQUIRES,
    error=bound_of(_problem, _by_token),
    domain={**dict.fromkeys("qkv", (-2, 2)), **DOMAIN, "offsets": Offsets("tokens", closed=False)},
    samples=[
        _sample(210, 2, 1, 16, 24, causal=True, offsets=[2, 2, 3, 150, 150, 205]),
        _sample(150, 1, 1, 72, 16, bounds=4),
        _sample(100, 2, 2, 8, 8, bounds=3, causal=True, window=30, softcap=2.0),
    ],
    faults={
        "index 2 falls": _THREE | {"offsets": [0, 2, 1]},
        "index 1 falls, or is past": _THREE | {"offsets": [0, 4]},
    },
)
def ragged_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    offsets: Tensor,
    causal: bool = False,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
) -> Tensor:
    """Compute `attention` within each of several sequences, which lie end to end.

    The arrays are [token, head, width], and sequence b is the tokens `offsets[b]:offsets[b + 1]`.
    It may be empty. A token in no sequence gives 0. Offsets that fall, are negative or pass the
    tokens are a fault.
    """
    return _by_token(_problem(q, k, v, offsets, causal, scale, window, softcap).result())
