from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=("f32",))
def drops_last(x: Tensor) -> Tensor:
    """Double each element. The kernel is wrong: past a warp's worth it leaves the last one out."""
    return 2 * x
