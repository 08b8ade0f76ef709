import numpy as np
from _nibbles import for_each_column, pack
from kernelwright_build import Bound, Tensor, op


@op(
    "T[n, k] -> packed: u8[n, k // 2], scales: T[n, groups], zeros: u8[n, groups]",
    sizes={"groups": "k // max(group, 1)"},
    requires={
        "group > 0 and group % 2 == 0": "group must be even and positive",
        "group < 1 or k % group == 0": "group must divide the weight's columns",
    },
    error=Bound(0, 0),
    domain={"weight": (-2, 2), "group": (2, 8)},
    samples=[
        {"n": 5, "k": 384, "group": 128},
        {"n": 300, "k": 12, "group": 6},
        {"weight": [[0.0, 0.0, 1.0, 2.0, -1.0, -0.5]], "group": 2},
    ],
)
def quantize_int4(weight: Tensor, group: int = 128) -> tuple[Tensor, Tensor, Tensor]:
    """Round a weight to 4 bits for `int4_linear`, with a scale and a zero per `group` columns.

    A group's 16 values are evenly spaced, include 0, and come within half a step of each weight.
    Its scale is a fifteenth of its range, rounded up to 8 significant bits, or 1 for a group of
    zeros. A group that holds NaN or an infinity has that as its scale.
    """
    n, k = weight.shape
    groups = weight.reshape(n, k // group, group)
    low, high = np.min(groups, -1, initial=0), np.max(groups, -1, initial=0)
    fraction, exponent = np.frexp((high - low) / 15)
    scales = np.where(high == low, 1, np.ldexp(np.ceil(256 * fraction), exponent - 8))
    zeros = np.rint(-low / scales)
    codes = np.rint(weight / for_each_column(scales, k)) + for_each_column(zeros, k)
    return pack(np.clip(codes, 0, 15)), scales, zeros
