import numpy as np
from _nibbles import for_each_column, unpack
from _rounding import drift, size_of
from _samples import large
from kernelwright_build import Bound, Tensor, op


def _weight(packed: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
    k = 2 * packed.shape[1]
    return np.asarray((unpack(packed) - for_each_column(zeros, k)) * for_each_column(scales, k))


def _error(x: Tensor, packed: Tensor, scales: Tensor, zeros: Tensor, bias: Tensor | None) -> Tensor:
    """The CPU may sum the codes' terms apart from the zeros'."""
    terms = abs(x) @ _weight(packed, abs(scales), -zeros).T
    return drift(terms, x.shape[-1]) + size_of(bias)


def _sample(rows: tuple[int, ...], n: int, k: int, groups: int) -> dict[str, object]:
    return {"rows": rows, "n": n, "k": k, "bytes": k // 2, "groups": groups}


def _cancelling(rows: int) -> dict[str, object]:
    """Weights of 7 and then of -7, so that only a partial sum overflows."""
    packed = np.repeat([[0xFF, 0x11]], 16, 1)
    return {"x": large(rows, 64), "packed": packed, "scales": [[1e18]], "zeros": [[8]]}


@op(
    "T[*rows, k], u8[n, bytes], T[n, groups], u8[n, groups], T[n] -> T[*rows, n]",
    requires={
        "k == 2 * bytes": "packed must have half as many columns as x",
        "k < 1073741824": "x must have fewer than 2^30 columns",
        "k % groups == 0 if groups else k == 0": "the groups must divide x's columns",
    },
    domain={"x": (-2, 2), "scales": (-1, 1), "zeros": (0, 255), "bias": (-2, 2)},
    error=Bound(4, 2, scale=_error, narrowed=lambda x, *w: abs(x) @ abs(_weight(*w[:3]).T)),
    samples=[
        _sample((1,), 70, 1024, 8),
        _sample((3,), 40, 1728, 9),
        _sample((2, 20), 136, 256, 2),
        _sample((30,), 136, 96, 3),
        _sample((9,), 32, 64, 1),
        _sample((40,), 8, 320, 5),
        _sample((140,), 72, 160, 5),
        _sample((5,), 9, 50, 1),
        _sample((18,), 7, 60, 4),
        *map(_cancelling, (1, 20)),
    ],
)
def int4_linear(
    x: Tensor, packed: Tensor, scales: Tensor, zeros: Tensor, bias: Tensor | None = None
) -> Tensor:
    """Compute `x @ weight.T + bias`, for a weight of 4 bits as `quantize_int4` gives it.

    Column j of the weight is the low nibble of `packed[:, j // 2]` if j is even, and else the high
    one. The weight is `(nibble - zero) * scale`, with those of its group of neighbouring columns.
    """
    return np.asarray(x @ _weight(packed, scales, zeros).T + (0 if bias is None else bias))
