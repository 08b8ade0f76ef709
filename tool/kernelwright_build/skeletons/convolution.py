"""convolution.j2: a convolution, whose shapes the plan checks at each call."""

from dataclasses import replace

from ..declare.declaration import Declaration
from ..declare.parameters import Kind
from ..errors import AuthorError
from . import gemm
from ._loops import check_parameters
from .gemm.signature import check_arrays

_PARAMETERS = {
    **dict.fromkeys(("stride", "dilation"), ("PerAxis", Kind.per_axis)),
    "padding": ("Padding", Kind.padding),
    "groups": ("int", Kind.integer),
}


def _check(op: Declaration) -> None:
    check_arrays("convolution", op)
    check_parameters("convolution", op, _PARAMETERS)
    terms = op.inputs[0].pattern.terms
    is_per_axis = op.of_kind(Kind.per_axis, Kind.padding)
    if is_per_axis and [term.many for term in terms] != [False, False, True]:
        raise AuthorError("the first input of convolution.j2 is like T[batch, channels, *space]")


SKELETON = replace(
    gemm.SKELETON,
    name="convolution",
    check=_check,
    headers=(*gemm.SKELETON.headers, "convolution/headers.j2"),
    plan="plan_convolution",
    takes_notes=False,
)
