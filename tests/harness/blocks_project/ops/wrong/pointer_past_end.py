from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=["f32"], requires={"n == 128": "n is 128"}, samples=[{"n": 128}])
def pointer_past_end(x: Tensor) -> Tensor:
    """The same through a pointer, where no index is checked."""
    return x
