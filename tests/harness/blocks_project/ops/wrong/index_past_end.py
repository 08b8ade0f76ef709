from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=["f32"], requires={"n == 128": "n is 128"}, samples=[{"n": 128}])
def index_past_end(x: Tensor) -> Tensor:
    """Reads one element too many, and does not use it."""
    return x
