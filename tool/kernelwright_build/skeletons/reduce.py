"""reduce.j2: one result for each run of elements along some axes."""

from ..declare.declaration import Declaration
from ..declare.parameters import Kind
from ..errors import AuthorError
from ._interface import Skeleton
from ._loops import REDUCE_HEADERS, check_spans


def _check(op: Declaration) -> None:
    if len(op.results) != 1 or len(op.outputs) != 1:
        raise AuthorError("reduce.j2 has one result, and updates nothing in place")
    chooses_axes = op.of_kind(Kind.axis, Kind.axes)
    check_spans("reduce", op.inputs[0], op.inputs if chooses_axes else op.operands)


SKELETON = Skeleton(
    "reduce",
    _check,
    headers=(*REDUCE_HEADERS, "reduce/layout.h"),
    reserved=("N", "total", "count", "Reduction"),
    plan="plan_reduce",
    is_loop=True,
)
