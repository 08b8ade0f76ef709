import numpy as np
from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=["f32"], requires={"n == 128": "n is 128"}, samples=[{"n": 128}])
def assumes_64_lanes(x: Tensor) -> Tensor:
    """Exchanges with a lane that only a warp of 64 has."""
    return x[np.arange(128) ^ 32]
