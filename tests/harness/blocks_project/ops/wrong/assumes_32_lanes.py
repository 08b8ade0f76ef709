import numpy as np
from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=["f32"], requires={"n == 128": "n is 128"}, samples=[{"n": 128}])
def assumes_32_lanes(x: Tensor) -> Tensor:
    """Takes the lanes of a shuffle to be those of its own 32 threads."""
    return np.repeat(x[::32], 32)
