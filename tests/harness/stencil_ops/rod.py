import numpy as np
from kernelwright_build import Tensor, op


@op(
    "T[n], T[m] -> T[m], T[n]",
    dtypes=("f32",),
    requires={"m == n - 1": "there must be one link fewer than nodes"},
    domain=(0.5, 2),
)
def rod(nodes: Tensor, links: Tensor):
    """One axis, with a field that is shorter than the first."""
    padded = np.pad(links, 1)
    on_links = np.diff(nodes) * 2 / (1 / links + 1 / padded[2:])
    return on_links, np.where(np.arange(len(nodes)) >= 2, (padded[:-1] + padded[1:]) / 2, nodes)
