import math
from typing import Literal

import numpy as np
from kernelwright_build import Bound, Tensor, op
from kernelwright_build.render.sources import MATHS

_FUNCTIONS = {
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": np.vectorize(math.erf, otypes=[float]),
    "erfc": np.vectorize(math.erfc, otypes=[float]),
    **{name: getattr(np, f"arc{name[1:]}") for name in ("asin", "acos", "atan")},
}


@op("T[...] -> T[...]", dtypes=("f32", "f64"), error=Bound(relative=3, absolute=0))
def apply(x: Tensor, function: Literal[MATHS[1]]) -> Tensor:
    """Apply one of the dialect's functions."""
    return (_FUNCTIONS.get(function) or getattr(np, function))(x)
