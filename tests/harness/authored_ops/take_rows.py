from kernelwright_build import Tensor, op


@op("T[v, d], i32[n] -> T[n, d]", dtypes=("f32",), fidelity="exact")
def take_rows(table: Tensor, rows: Tensor) -> Tensor:
    """Pick rows of a table."""
    return table[rows]
