from kernelwright_build import Tensor, op


@op("T[n, d], i64[...] -> T[..., d]", requires={"n > 0": "the table is empty"}, fidelity="exact")
def take_rows(table: Tensor, rows: Tensor) -> Tensor:
    """Index arrays, a run of axes, and a fault."""
    return table[rows]
