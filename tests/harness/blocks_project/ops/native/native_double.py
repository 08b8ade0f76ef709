from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=["f32"], samples=[{"n": 300}])
def native_double(x: Tensor) -> Tensor:
    """Plain CUDA, with a plan of its own."""
    return 2 * x
