from kernelwright_build import InPlace, Tensor, op


@op("T[...], T[...] -> None", dtypes=("bf16", "f32"))
def axpy(y: InPlace, x: Tensor, alpha: float = 1.0) -> None:
    """Add alpha * x to y, in place."""
    y += alpha * x
