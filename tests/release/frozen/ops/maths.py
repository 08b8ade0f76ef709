import math

import numpy as np
from kernelwright_build import Bound, Tensor, op


@op("T[...], T[...] -> T[...]", dtypes=("f32",), domain=(0.1, 0.9), error=Bound(64, 256))
def maths(x: Tensor, y: Tensor | float) -> Tensor:
    """Every function of the dialect."""
    names = "exp exp2 expm1 log log2 log10 log1p sqrt sin cos tan arcsin arccos arctan sinh cosh"
    total = sum(getattr(np, name)(x) for name in f"{names} tanh floor ceil trunc rint abs".split())
    total += 1 / np.sqrt(x) + np.vectorize(lambda v: math.erf(v) + 2 * math.erfc(v), [float])(x)
    total = total + x**y + np.arctan2(x, y) + np.fmod(x, y) + np.copysign(x, y) + (x * y + x)
    return total + np.minimum(x, y) + 2 * np.maximum(x, y)
