import numpy as np
from _rounding import size_of
from kernelwright_build import Bound, DType, Tensor, op

# An fp8 instruction keeps about 14 bits of a sum, and each 128 terms are then added in f32.
_FP8_ERROR = 0.02


def _product(x: Tensor, weight: Tensor, x_scale: Tensor, weight_scale: Tensor) -> Tensor:
    return np.asarray(x.astype(np.float64) @ weight.T * x_scale[..., None] * weight_scale)


def _error(
    x: Tensor, weight: Tensor, x_scale: Tensor, weight_scale: Tensor, bias: Tensor | None, _: DType
) -> Tensor:
    if x.dtype.kind == "i":  # whose sums are exact
        return abs(_product(x, weight, x_scale, weight_scale)) + size_of(bias)
    terms = _product(abs(x), abs(weight), abs(x_scale), abs(weight_scale))
    return terms * _FP8_ERROR / 2 * 2.0**23 + size_of(bias)


@op(
    "T[*rows, k], T[n, k], f32[*rows], f32[n], dtype[n] -> dtype[*rows, n]",
    dtypes={"T": ("i8", "f8e4m3"), "dtype": ("f16", "bf16", "f32")},
    requires={"k < 131072": "k must be under 131072, so that a sum of i8 fits in 32 bits"},
    domain={"x_scale": (0.01, 1), "weight_scale": (0.01, 1)},
    error=Bound(4, 2, scale=_error),
    samples=[
        {"rows": (2, 70), "k": 144, "n": 136},
        {"rows": (40,), "k": 160, "n": 72},
        {"rows": (3,), "k": 1040, "n": 24},
    ],
)
def scaled_linear(
    x: Tensor,
    weight: Tensor,
    x_scale: Tensor,
    weight_scale: Tensor,
    bias: Tensor | None = None,
    dtype: DType = "bf16",
) -> Tensor:
    """Compute `x @ weight.T` in i8 or f8e4m3, scale it by rows and columns, and add a bias.

    There is a scale for each row of `x` and of `weight`, as `quantize` gives them. The bias and the
    result have `dtype`. A sum of i8 is exact. The error in one of fp8 is under 2% of the sum of the
    terms' magnitudes, whatever k is.
    """
    return _product(x, weight, x_scale, weight_scale) + (0 if bias is None else bias)
