import numpy as np
from kernelwright_build import Bound, Tensor, op


def _attend(query, key, value, first, end, mask):
    b, h, m, d = query.shape
    result = np.zeros((b, h, m, value.shape[3]))
    for at in np.ndindex(b, h, m):
        place = at[0], at[1] // (h // key.shape[1]), slice(max(first[at[2]], 0), max(end[at[2]], 0))
        scores = key[place] @ query[at] / np.sqrt(max(d, 1))
        scores += 0 if mask is None else mask[at[2], place[2]]
        weights = np.exp(scores - scores.max(initial=-np.inf))
        result[at] = weights / weights.sum() @ value[place]
    return result


def _sample(first, end, **others):
    return {"b": 1, "h": 4, "g": 2, "n": 150, "d": 16, "e": 8, "first": first, "end": end} | others


def _with_nan_after(count):
    values = np.random.default_rng(0).uniform(-2, 2, (1, 2, 150, 8))
    values[:, :, count:] = np.nan
    return values


@op(
    "T[b, h, m, d], T[b, g, n, d], T[b, g, n, e], i32[m], i32[m], T[m, n] -> T[b, h, m, e]",
    requires={"g > 0 and h % g == 0": "heads share key heads evenly"},
    domain=dict.fromkeys(["query", "key", "value", "mask"], (-2, 2))
    | dict.fromkeys(["first", "end"], (-3, 40)),
    error=Bound(4, 32, narrowed=lambda q, k, v, *ranges: _attend(q, k, abs(v), *ranges)),
    samples=[
        _sample(np.arange(140) - 100, np.arange(140) * 2 - 9),
        _sample([0, 1, 2], [70, 71, 72], value=_with_nan_after(72)),
    ],
)
def ranged_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    first: Tensor,
    end: Tensor,
    mask: Tensor | None = None,
) -> Tensor:
    """Attend to any range of keys, which may be empty, or fall from one query to the next."""
    return _attend(query, key, value, first, end, mask)
