from functools import partial

import numpy as np
from _reference import DOMAIN, REQUIRES, Problem, bound_of, sample, seen_in_cache
from kernelwright_build import Indices, Lengths, Tensor, op


def _problem(
    q: Tensor,
    k_pages: Tensor,
    v_pages: Tensor,
    table: Tensor,
    lengths: Tensor,
    causal: bool,
    scale: float | None,
    window: int | None,
    softcap: float | None,
) -> Problem:
    keys = table.shape[1] * k_pages.shape[1]
    k, v = (
        pages.take(table, 0, mode="clip").reshape(len(q), keys, *pages.shape[2:]).swapaxes(1, 2)
        for pages in (k_pages, v_pages)
    )
    seen = seen_in_cache(lengths, q.shape[2], keys, causal, window)
    return Problem(q, k, v, seen, scale, softcap)


_sample = partial(sample, "batch heads key_heads queries pages slots entries width value_width")
_ONE = dict.fromkeys(("q", "k_pages", "v_pages"), np.ones((1, 1, 1, 1)))


@op(
    "T[batch, heads, queries, width], T[pages, slots, key_heads, width], "
    "T[pages, slots, key_heads, value_width], i32|i64[batch, entries], i32|i64[batch] "
    "-> T[batch, heads, queries, value_width]",
    requires=REQUIRES,
    error=bound_of(_problem),
    domain={
        **dict.fromkeys(("q", "k_pages", "v_pages"), (-2, 2)),
        **DOMAIN,
        "table": Indices("pages"),
        "lengths": Lengths("entries * slots"),
    },
    samples=[
        _sample(2, 4, 2, 1, 9, 16, 40, 32, 32),
        _sample(2, 4, 1, 3, 50, 1, 70, 24, 8, causal=True, window=40, softcap=2.0),
        _sample(1, 2, 1, 70, 7, 5, 20, 16, 24, causal=True),
        _sample(1, 1, 1, 2, 3, 7, 3, 136, 140),
    ],
    faults={
        "key 0 is located outside": _ONE | {"table": [[-1]], "lengths": [1]},
        "the length 2 is out of range": _ONE | {"table": [[0]], "lengths": [2]},
    },
)
def paged_attention(
    q: Tensor,
    k_pages: Tensor,
    v_pages: Tensor,
    table: Tensor,
    lengths: Tensor,
    causal: bool = False,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
) -> Tensor:
    """Compute `attention` with `lengths`, on keys and values that lie in pages.

    Pages are [page, slot, key_head, width], and may have any number of slots. Key j of sequence b
    is in slot `j % slots` of the page `table[b, j // slots]`. Entries past a sequence's length are
    never read. A page or a length that is out of range is a fault.
    """
    return _problem(q, k_pages, v_pages, table, lengths, causal, scale, window, softcap).result()
