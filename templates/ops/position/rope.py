import numpy as np
from kernelwright_build import Bound, Tensor, op


def _terms(x: Tensor, cos: Tensor, sin: Tensor, interleaved: bool) -> Tensor:
    # Of the two signs of the sine, one adds the sizes of an element's terms.
    turned = (rope(abs(x), abs(cos), sign * abs(sin), interleaved) for sign in (1, -1))
    return np.asarray(np.fmax(*turned))


@op(
    "T[..., width], T|acc[..., pairs], T|acc[..., pairs] -> T[..., width]",
    requires={"width == 2 * pairs": "cos and sin need one entry for each pair of x's last axis"},
    error=Bound(relative=1, absolute=1, scale=_terms),
    samples=[
        {"...": rows, "width": 2 * pairs, "pairs": pairs, "interleaved": interleaved}
        for rows, pairs in [((2, 3, 5), 8), ((7, 2), 3), ((3,), 260)]
        for interleaved in (False, True)
    ],
)
def rope(x: Tensor, cos: Tensor, sin: Tensor, interleaved: bool = False) -> Tensor:
    """Turn pairs of x's last axis by angles: rotary position embedding.

    `cos` and `sin` are [..., token, width / 2], and broadcast. Pair i is elements i and
    i + width / 2, or with `interleaved` elements 2i and 2i + 1.
    """
    pairs = cos.shape[-1]
    first, second = (x[..., ::2], x[..., 1::2]) if interleaved else (x[..., :pairs], x[..., pairs:])
    turned = np.stack(
        [first * cos - second * sin, second * cos + first * sin], -1 if interleaved else -2
    )
    return turned.reshape(*turned.shape[:-2], 2 * pairs)
