import numpy as np
from kernelwright_build import PerAxis, Tensor, op


@op("T[b, c, *space] -> T[b, c, *(space // kernel_size)]", dtypes=("f32",))
def l2_pool(x: Tensor, kernel_size: PerAxis) -> Tensor:
    """Take the root of the sum of squares in each tile."""
    for axis, size in enumerate(np.broadcast_to(kernel_size, x.ndim - 2), 2):
        tiles = np.arange(x.shape[axis] // size * size).reshape(-1, size)
        x = np.sqrt(np.sum(np.take(x, tiles, axis) ** 2, axis + 1))
    return x
