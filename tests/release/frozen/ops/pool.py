import numpy as np
from kernelwright_build import Padding, PerAxis, Tensor, op


@op(
    "T[b, c, *space] -> T[b, c, *(padded // kernel_size)]",
    dtypes=("f32",),
    sizes={"padded": "space + padding.before + padding.after"},
    requires={"len(space) == 1 and all(kernel_size > 0) and all(space > 0)": "x is a line"},
    samples=[{"b": 2, "c": 3, "space": (9,), "kernel_size": 3, "padding": ((1, 2),)}],
)
def pool(x: Tensor, kernel_size: PerAxis, padding: Padding = 0) -> Tensor:
    """Every block of a window."""
    size, sides = int(np.ravel(kernel_size)[0]), np.broadcast_to(np.ravel(padding), 2)
    terms = np.pad(x * x + 1, [(0, 0), (0, 0), tuple(sides)])
    windows = terms.shape[-1] // size
    return terms[..., : windows * size].reshape(*x.shape[:2], windows, size).mean(-1)
