import numpy as np
from kernelwright_build import Bound, Indices, InPlace, Tensor, op


def _terms(table: InPlace, index: Tensor, values: Tensor) -> Tensor:
    sizes = np.abs(table)
    np.add.at(sizes, index, np.abs(values))
    return sizes


@op(
    "T[n, *rest], i32|i64[*picks], T[*entries] -> None",
    dtypes=("floats", "i32", "i64"),
    requires={
        "len(entries) == len(picks) + len(rest) and all(entries == [*picks, *rest])": (
            "values needs the shape of table[index]"
        ),
        "n > 0 or prod(picks) == 0": "every index is out of range, since the table is empty",
    },
    error=Bound(relative=0, absolute=8, scale=_terms),
    domain={"index": Indices("n")},
    samples=[
        {"n": n, "rest": rest, "picks": picks, "entries": (*picks, *rest)}
        for n, rest, picks in [
            *((3, (), (3, 100)), (700, (40,), (20,)), (9, (2,), (5,)), (4, (3, 7), ())),
            *((2, (2, 16), (2, 20)), (2, (2200,), (3,)), (0, (8,), (0,)), (3, (0,), (2,))),
            *((900, (), (200,)), (500, (3,), (100,))),
        ]
    ],
    faults={
        "index 2 is out of range": {"table": [1, 0], "index": [0, 2], "values": [0, 1]},
        "index -1 is out of range": {"table": [[1] * 40], "index": [-1], "values": [[0] * 40]},
    },
)
def index_add(table: InPlace, index: Tensor, values: Tensor) -> None:
    """Add to entries of a table along its first axis: `table[index[i]] += values[i]`.

    An index may repeat. Its values are summed in a fixed order, so the same call gives the same
    bits, and narrow floats are summed in f32 and rounded once. An index that is negative or past
    the end is a fault: it is skipped, and gives a ValueError.
    """
    np.add.at(table, index, values)
