from collections.abc import Set

import numpy as np
from _activation import Activation, activate
from _matrices import as_matrix
from _rounding import drift, size_of
from kernelwright_build import Bound, Ops, Tensor, op


def _error(
    x: Tensor, weight: Tensor, bias: Tensor | None, activation: Activation, residual: Tensor | None
) -> Tensor:
    return drift(abs(x) @ abs(weight.T), x.shape[-1]) + size_of(bias) + size_of(residual)


def _backward(
    ops: Ops,
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    activation: Activation,
    residual: Tensor | None,
    needed: Set[str],
) -> object:
    if activation:  # whose argument was never stored
        grad = ops.activation_backward(
            grad, ops.linear(x, weight, bias, None, residual), activation
        )
    x_grad = ops.matmul(grad, weight) if "x" in needed else None
    weight_grad = ops.matmul(as_matrix(grad).T, as_matrix(x)) if "weight" in needed else None
    return x_grad, weight_grad, grad, grad


@op(
    "T[*rows, k], T[n, k], T[n], T[*rows, n] -> T[*rows, n]",
    error=Bound(4, 2, scale=_error),
    samples=[
        {"rows": (2, 70), "k": 40, "n": 136, "activation": "gelu_tanh"},
        {"rows": (3,), "k": 1032, "n": 24},
    ],
    backward=_backward,
)
def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    activation: Activation = None,
    residual: Tensor | None = None,
) -> Tensor:
    """Compute activation(x @ weight.T + bias + residual)."""
    y = x @ weight.T + (0 if bias is None else bias) + (0 if residual is None else residual)
    return activate(np.asarray(y), activation)
