from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=["f32"], requires={"n == 128": "n is 128"}, samples=[{"n": 128}])
def early_return(x: Tensor) -> Tensor:
    """Some threads return before a barrier."""
    return x
