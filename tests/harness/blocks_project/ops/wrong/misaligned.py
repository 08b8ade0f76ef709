from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=["f32"], requires={"n == 128": "n is 128"}, samples=[{"n": 128}])
def misaligned(x: Tensor) -> Tensor:
    """Loads a vector from an address that is not a multiple of its size."""
    return x
