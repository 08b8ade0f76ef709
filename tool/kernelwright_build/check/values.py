"""Draws the values of a case's arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..declare.declaration import Declaration
from ..declare.dtypes import Element
from ..declare.parameters import Parameter
from .case import Case
from .extremes import DRAWS, is_extreme
from .indices import draw_indices
from .numbers import rounded, widened
from .shapes import sample_arrays
from .views import Shape

_DOMAIN = (-2.0, 2.0)
_SPECIAL = (0.0, -0.0, math.inf, -math.inf, math.nan)


def draw_values(
    op: Declaration,
    case: Case,
    parameter: Parameter,
    shape: Shape,
    element: Element,
    ceiling: float | None = None,
) -> NDArray[Any]:
    """`ceiling` is for an integer array: see `draw_indices`."""
    if parameter.name in (given := sample_arrays(op, case)):
        return rounded(given[parameter.name], element)
    random = np.random.default_rng([case.seed, op.parameters.index(parameter)])
    if is_extreme(op, case, parameter):
        largest = np.finfo(np.float16).max if element.name == "f16" else math.inf
        values = rounded(
            np.clip(DRAWS[str(case.extreme)](random, shape), -largest, largest), element
        )
    elif element.digits:
        values = _draw_floats(op, case, parameter, shape, element, random)
    else:
        values = rounded(draw_indices(op, case, parameter, shape, random, ceiling), element)
    if case.operands[parameter.name].view == "repeated" and shape:
        values[1:] = values[:1]
    return values


def _draw_floats(
    op: Declaration,
    case: Case,
    parameter: Parameter,
    shape: Shape,
    element: Element,
    random: np.random.Generator,
) -> NDArray[Any]:
    """A declared domain is never left, so its special values are its ends and any zero in it."""
    low, high = op.domain.get(parameter.name, _DOMAIN)
    drawn = np.asarray(random.uniform(low, high, shape))
    declared = parameter.name in op.domain
    if case.special and drawn.size:
        pool = [v for v in (low, high, *_SPECIAL) if low <= v <= high] if declared else _SPECIAL
        # So few that most lines stay finite, and show whether a NaN has spread too far.
        count = 1 + min(drawn.size // math.prod(shape[-1:]) // 2, 20)
        drawn.flat[random.integers(drawn.size, size=count)] = random.choice(pool, count)
    values = rounded(drawn, element)
    if declared:
        wide = widened(values)
        values[(wide < low) | (wide > high)] = rounded((low + high) / 2, element)
    return values
