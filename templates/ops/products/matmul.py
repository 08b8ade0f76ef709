from collections.abc import Set

import numpy as np
from _matrices import summed_product
from _rounding import drift
from _samples import cancelling, large
from kernelwright_build import Bound, Ops, Tensor, op


def _backward(ops: Ops, grad: Tensor, a: Tensor, b: Tensor, needed: Set[str]) -> object:
    is_vector = b.ndim == 1
    if is_vector:
        b, grad = b[:, None], grad[..., None]
    if a.ndim == 1:
        a, grad = a[None], grad[..., None, :]
    a_grad = None
    if "a" in needed:
        a_grad = summed_product(ops, grad.swapaxes(-1, -2), b.swapaxes(-1, -2), like=a)
    if "b" not in needed:
        return a_grad, None
    b_grad = summed_product(ops, a, grad, like=b)
    return a_grad, b_grad[..., 0] if is_vector else b_grad


@op(
    "T[*left], T[*right] -> T[*stack, *rows, *columns]",
    sizes={
        "stack": "broadcast(left[:-2], right[:-2])",
        "rows": "left[-2:-1]",
        "columns": "right[1:][-1:]",
    },
    requires={
        "len(left) > 0 and len(right) > 0": "a and b need at least one axis",
        "left[-1] == right[-min(len(right), 2)]": "a's last axis must match b's last but one",
    },
    error=Bound(4, 2, scale=lambda a, b: drift(abs(a) @ abs(b), a.shape[-1])),
    samples=[
        {"left": (136, 72), "right": (72, 144)},
        {"left": (2, 1, 19, 35), "right": (3, 35, 21)},
        {"left": (3, 9, 16), "right": (16, 24)},
        {"left": (3, 520), "right": (520, 40)},
        {"left": (33,), "right": (2, 33, 17)},
        {"left": (18, 33), "right": (33,)},
        {"left": (300,), "right": (300,)},
        {"left": (4, 0), "right": (0, 5)},
        {"a": large(2, 70, 16), "b": cancelling(2, 16, 135, axes=slice(1, 2))},
        {"a": large(3, 520), "b": cancelling(520, 9, axes=slice(0, 1))},
    ],
    backward=_backward,
)
def matmul(a: Tensor, b: Tensor) -> Tensor:
    """Multiply matrices, by NumPy's rules: leading axes broadcast, and a vector is one row of a
    or one column of b."""
    return np.asarray(a @ b)
