from kernelwright_build import Cache, Pairs, Scaled, Tensor, Triple, op


@op(
    "T[n, 3], T[n], i32[m, 2], i32[words], T[n, 3] -> energy: T[], forces: T[n, 3]",
    dtypes=("f32",),
    domain={
        "positions": (0, 6),
        "size": (1, 2),
        "add_to": (-1, 1),
        "box": (5, 6),
        "cutoff": (1, 2),
    },
)
def repel(
    positions: Tensor,
    size: Tensor,
    box: Triple | None = None,
    cutoff: float = 2.0,
    exclusions: Tensor | None = None,
    neighbours: Cache | None = None,
    skin: float = 0.1,
    add_to: Tensor | None = None,
    with_energy: bool = True,
) -> Scaled:
    """Every block and parameter of a pair potential."""
    pairs = Pairs(positions, box, cutoff, exclusions)
    energy = 4 * size[pairs.i] * size[pairs.j] / pairs.r
    return pairs.total(energy, energy / pairs.r, add_to, with_energy)
