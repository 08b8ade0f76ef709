from typing import Literal

from kernelwright_build import DType, PerAxis, Tensor, op


@op("T[*space], f32[], i32[2] -> dtype[*space]", dtypes=["bf16", "f32"])
def convert(
    x: Tensor,
    gain: Tensor,
    pair: Tensor,
    dtype: DType = "f32",
    steps: PerAxis = 1,
    sign: Literal["plus", "minus"] = "plus",
) -> Tensor:
    """A chosen dtype, fixed dtypes and sizes, an array with no axes, a choice and a PerAxis."""
    first = steps if isinstance(steps, int) else steps[0] if len(steps) else 0
    return x * gain + (pair[1] + first) * (1 if sign == "plus" else -1)
