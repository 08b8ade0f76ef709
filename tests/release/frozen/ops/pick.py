from kernelwright_build import Tensor, op


@op(
    "T[n, d], i64[m] -> T[m]",
    dtypes=("f32",),
    requires={"n > 0 and 0 < d": "no table", "d <= 64": "too wide"},
)
def pick(table: Tensor, rows: Tensor) -> Tensor:
    """A thread-and-block kernel, with shared memory, warp operations, atomics and a fault."""
    return table[rows].sum(-1)
