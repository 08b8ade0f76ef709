import numpy as np
from kernelwright_build import Padding, PerAxis, Tensor, op


@op(
    "T[b, c, *space], T[o, g, *window], T[o] -> T[b, o, *(room // stride + 1)]",
    dtypes=("f32",),
    sizes={"room": "space + padding.before + padding.after - dilation * (window - 1) - 1"},
    requires={
        "len(window) == len(space) and len(space) > 0": "x and weight need the same space axes",
        "groups > 0 and c == g * groups and o % groups == 0": "groups does not fit the channels",
        "all(stride > 0) and all(dilation > 0)": "stride and dilation must be positive",
        "all(room >= 0)": "the window is larger than the padded input",
    },
    order="x",
    samples=[{"c": 6, "g": 2, "o": 9, "groups": 3, "space": (9, 8), "window": (3, 2)}],
)
def conv_outline(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Tensor:
    """Give a convolution's shape, filled with the bias plus the first axis's stride and padding."""
    rank = x.ndim - 2
    pads = [
        np.broadcast_to(p, 2) for p in ([padding] * rank if isinstance(padding, int) else padding)
    ]
    steps, gaps = np.broadcast_to(stride, rank), np.broadcast_to(dilation, rank)
    space = [
        len(range(0, x.shape[2 + a] + sum(pads[a]) - gaps[a] * (weight.shape[2 + a] - 1), steps[a]))
        for a in range(rank)
    ]
    fill = (np.zeros(len(weight)) if bias is None else bias) + 10 * steps[0] + 100 * pads[0][1]
    return np.zeros((len(x), len(weight), *space)) + fill.reshape(-1, *[1] * rank)
