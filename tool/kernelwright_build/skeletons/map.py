"""map.j2: each result's element is a function of the inputs' elements at its place."""

from ..declare.declaration import Declaration
from ..errors import AuthorError
from ._interface import Skeleton
from ._loops import LOOP_HEADERS, check_spans


def _check(op: Declaration) -> None:
    check_spans("map", op.outputs[0], op.operands)
    if any(output.pattern.terms != op.outputs[0].pattern.terms for output in op.outputs):
        raise AuthorError("the outputs of map.j2 all have one shape")


SKELETON = Skeleton(
    "map",
    _check,
    headers=(*LOOP_HEADERS, "map/layout.h"),
    reserved=("N",),
    plan="plan_map",
    in_place=True,
    keeps_order=True,
    is_loop=True,
)
