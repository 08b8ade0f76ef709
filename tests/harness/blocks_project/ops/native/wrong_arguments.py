from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=["f32"], samples=[{"n": 300}])
def wrong_arguments(x: Tensor) -> Tensor:
    """Its plan passes a size of 8 bytes, where its kernel takes 4."""
    return 2 * x
