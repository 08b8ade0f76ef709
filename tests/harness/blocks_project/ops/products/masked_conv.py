import numpy as np
from kernelwright_build import InPlace, Tensor, op


@op(
    """T[b, c, h, w], T[f, group, 3, 3], f32[f], bool[b, 1, h, w], i32|i64[b, f, h, w],
    f32[b, f, h, w] -> kept: T[b, f, h, w], is_positive: bool[b, f, h, w]""",
    requires={"c == groups * group": "x has other channels than the filters"},
    dtypes="bf16",
)
def masked_conv(
    x: Tensor,
    weight: Tensor,
    gain: Tensor,
    mask: Tensor,
    added: Tensor | None,
    total: InPlace,
    groups: int = 1,
    factor: float = 1.0,
) -> tuple[Tensor, Tensor]:
    """Its epilogue has an array of each kind. The windows start at their outputs."""
    padded = np.pad(x, ((0, 0), (0, 0), (0, 2), (0, 2)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
    parts = zip(np.split(windows, groups, 1), np.split(weight, groups), strict=True)
    product = factor * np.concatenate([np.einsum("bchwij,fcij->bfhw", *p) for p in parts], 1)
    total += product
    kept = np.where(mask, product * gain[:, None, None], 0) + (0 if added is None else added)
    return np.clip(kept, -100, 100), product > 0
