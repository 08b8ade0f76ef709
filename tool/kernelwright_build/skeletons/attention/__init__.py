"""attention.j2: flash attention, as a template of tile.j2 that has blocks of its own."""

from dataclasses import replace

from ...declare.declaration import Declaration
from ...errors import AuthorError
from .. import tile
from .._loops import check_floats
from .blocks import read_attention
from .plan import HOOKS

_FORMS = {
    4: '"T[b, h, m, d], T[b, g, n, d], T[b, g, n, e] -> T[b, h, m, e]"',
    3: '"T[n, h, d], T[n, g, d], T[n, g, e] -> T[n, h, e]"',
}
_RESERVED = (
    *("at", "score", "BM", "BN"),
    *("spoilt_rows", "split_results", "split_softmax", "aligned_mask", "sequence_bounds"),
    *("load", "store", "mma", "multiply", "cast", "transposed", "for_each"),
    *("row_sum", "fast_exp2", "block_range", "block_max", "barrier"),
    *("log", "choose", "max", "min", "isfinite", "isnan", "infinity", "not_a_number"),
    *("Tile", "RowVector", "Shared"),
)


def _check(op: Declaration) -> None:
    check_floats("attention", op)
    tile.SKELETON.check(op)
    arrays = [*op.inputs[:3], *op.results[:1]]
    rank = 3 if len(op.inputs[0].pattern.terms) == 3 else 4
    form = _FORMS[rank]
    if len(arrays) < 4 or any(
        a.pattern.element != "T"
        or a.may_be_absent
        or (a.written and a not in op.results)
        or [term.many for term in a.pattern.terms] != [False] * rank
        for a in arrays
    ):
        raise AuthorError(f"attention.j2 takes q, k and v first, as in {form}")
    q, k, v, result = (tuple(array.pattern.terms) for array in arrays)
    if q[-1] != k[-1] or k[:-1] != v[:-1] or result != (*q[:-1], v[-1]):
        raise AuthorError(f"the sizes of attention.j2 match as in {form}")
    if len(op.results) > 2 or any(tuple(r.pattern.terms) != q[:-1] for r in op.results[1:]):
        raise AuthorError("attention.j2 has at most one further result, as in acc[b, h, m]")
    if op.overloads:
        raise AuthorError("attention.j2 has no overloads")
    if op.out_may_be:
        raise AuthorError("attention.j2 may read an input again, so `out` cannot be one")


SKELETON = replace(
    tile.SKELETON,
    name="attention",
    check=_check,
    masks=True,
    headers=(*tile.SKELETON.headers, "attention/headers.j2"),
    hooks=(*tile.SKELETON.hooks, read_attention, *HOOKS),
    reserved=(*tile.SKELETON.reserved, *_RESERVED),
)
