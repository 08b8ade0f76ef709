import numpy as np
from _rounding import drift
from _samples import cancelling, large
from kernelwright_build import Bound, Offsets, Tensor, op


def _product(x: Tensor, weight: Tensor, offsets: Tensor) -> Tensor:
    result = np.zeros((len(x), weight.shape[1]))
    for own, first, end in zip(weight, offsets, offsets[1:], strict=False):
        result[first:end] = x[first:end] @ own.T
    return result


_TWO = {"x": [[1.0], [2.0]], "weight": np.ones((2, 1, 1))}


@op(
    "T[m, k], T[groups, n, k], i32|i64[bounds] -> T[m, n]",
    requires={"bounds == groups + 1": "offsets must have one more element than there are weights"},
    domain={"offsets": Offsets("m", closed=False)},
    error=Bound(4, 2, scale=lambda x, w, at: drift(_product(abs(x), abs(w), at), x.shape[1])),
    samples=[
        {"m": 300, "k": 72, "n": 136, "groups": 4, "offsets": [3, 140, 140, 157, 290]},
        {"m": 20, "k": 24, "n": 264, "groups": 5, "bounds": 6},
        {"m": 2, "k": 0, "n": 3, "groups": 300, "bounds": 301},
        {"x": large(20, 16), "weight": cancelling(1, 9, 16, axes=slice(2, 3)), "offsets": [0, 18]},
    ],
    faults={
        "index 2 falls": _TWO | {"offsets": [0, 2, 1]},
        "index 2 falls, or is past": _TWO | {"offsets": [0, 1, 3]},
    },
)
def grouped_linear(x: Tensor, weight: Tensor, offsets: Tensor) -> Tensor:
    """Multiply x's rows `offsets[e]:offsets[e + 1]` by `weight[e].T`, for a mixture of experts.

    A group may be empty, and a row in no group gives 0. Offsets that fall, are negative or pass the
    rows are a fault.
    """
    return _product(x, weight, offsets)
