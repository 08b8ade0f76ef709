from kernelwright_build import Tensor, op


@op(
    "T[rows, columns] -> T[columns, rows]",
    dtypes=("f32",),
    requires={"rows * columns <= 1073741824": "the kernel's 32-bit indices allow 2^30 elements"},
    fidelity="exact",
)
def transpose(x: Tensor) -> Tensor:
    """Copy a C-contiguous matrix with its axes exchanged."""
    return x.T
