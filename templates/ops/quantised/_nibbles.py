"""The 4-bit format."""

import numpy as np
from kernelwright_build import Tensor


def pack(codes: Tensor) -> Tensor:
    return np.asarray(codes[:, ::2] + 16 * codes[:, 1::2])


def unpack(packed: Tensor) -> Tensor:
    return np.stack([packed & 15, packed >> 4], -1).reshape(len(packed), 2 * packed.shape[1])


def for_each_column(per_group: Tensor, k: int) -> Tensor:
    return np.repeat(per_group, k // max(per_group.shape[1], 1), 1)
