import numpy as np
from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=["f32"], requires={"n == 128": "n is 128"}, samples=[{"n": 128}])
def no_barrier(x: Tensor) -> Tensor:
    """Reads what an earlier thread has shared, without a barrier."""
    return x[np.maximum(np.arange(128) - 1, 0)]
