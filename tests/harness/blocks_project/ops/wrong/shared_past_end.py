from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=["f32"], requires={"n == 128": "n is 128"}, samples=[{"n": 128}])
def shared_past_end(x: Tensor) -> Tensor:
    """Writes one element past its shared memory."""
    return x
