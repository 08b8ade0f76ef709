import numpy as np
from kernelwright_build import Bound, DType, Tensor, op


@op(
    "T[*rows, n] -> values: dtype[*rows, n], scales: f32[*rows]",
    dtypes={"T": "floats", "dtype": ("i8", "f8e4m3")},
    error=Bound(4, 0),
    samples=[{"rows": (5,), "n": 4104}, {"x": [[0.0, -0.0, 0.0], [127.0, 2.5, -3.5]]}],
)
def quantize(x: Tensor, dtype: DType) -> tuple[Tensor, Tensor]:
    """Give `x / scales[..., None]` in i8 or f8e4m3, and the f32 scale of each row.

    A scale is the row's greatest magnitude over 127 or 448, or 1 for a row of zeros. Values round
    to nearest even. A row that holds NaN or an infinity has that as its scale.
    """
    is_integer = np.dtype(dtype).kind == "i"
    scales = (np.max(abs(x), -1) / (127 if is_integer else 448)).astype(np.float32)
    scales = np.where(scales == 0, 1, scales).astype(np.float64)
    values = x / scales[..., None]
    return values + is_integer * np.copysign(0.5, values), scales
