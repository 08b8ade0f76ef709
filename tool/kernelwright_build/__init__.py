"""Declare ops, and build them into wheels that run on CUDA, HIP, Metal and the CPU."""

from .declaration import Bound, op
from .parameters import Axes, Axis, DType, InPlace, Padding, PerAxis, Tensor

__version__ = "0.1.0"
__all__ = ["Axes", "Axis", "Bound", "DType", "InPlace", "Padding", "PerAxis", "Tensor", "op"]
