from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=("f32",))
def twice(x: Tensor, offset: float = 0.0) -> Tensor:
    """Native code that stands alone."""
    return 2 * x + offset
