"""Draws the values of a case's arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..declaration import Declaration
from ..dtypes import Element
from ..parameters import Parameter
from .case import Case
from .numbers import rounded, widened
from .shapes import index_limit, sample_arrays
from .views import Shape

_DOMAIN = (-2.0, 2.0)
_SPECIAL = (0.0, -0.0, math.inf, -math.inf, math.nan)


def draw_values(
    op: Declaration, case: Case, parameter: Parameter, shape: Shape, element: Element
) -> NDArray[Any]:
    if parameter.name in (given := sample_arrays(op, case)):
        return rounded(given[parameter.name], element)
    random = np.random.default_rng([case.seed, op.parameters.index(parameter)])
    if element.digits:
        values = _draw_floats(op, case, parameter, shape, element, random)
    else:
        values = rounded(random.integers(*_index_range(op, case, parameter), shape), element)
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


def _index_range(op: Declaration, case: Case, parameter: Parameter) -> tuple[int, int]:
    """Valid indices; within the array's domain too, unless that is the one that all arrays have."""
    limit = max(index_limit(op, case, parameter), 1)
    domain = op.domain.get(parameter.name)
    if domain is None or all(op.domain.get(p.name) == domain for p in op.inputs):
        return 0, limit
    low = math.ceil(domain[0])
    return low, max(min(math.floor(domain[1]) + 1, limit), low + 1)
