"""Compares a built op with its reference, on cases that are made from its declaration alone."""

from .difference import Difference
from .run import check_op
from .scenes import Effort

__all__ = ["Difference", "Effort", "check_op"]
