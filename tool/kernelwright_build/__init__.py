"""Declare ops, and build them into wheels that run on CUDA, HIP, Metal and the CPU."""

from .backwards import Ops
from .declaration import Bound, op
from .indices import Indices, Lengths, Offsets
from .pairs import Pairs
from .parameters import Axes, Axis, Cache, DType, InPlace, Padding, PerAxis, Tensor, Triple
from .references import Refusal, Scaled

__version__ = "0.1.0"
__all__ = [
    "Axes",
    "Axis",
    "Bound",
    "Cache",
    "DType",
    "InPlace",
    "Indices",
    "Lengths",
    "Offsets",
    "Ops",
    "Padding",
    "Pairs",
    "PerAxis",
    "Refusal",
    "Scaled",
    "Tensor",
    "Triple",
    "op",
]
