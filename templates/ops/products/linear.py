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
    # grad may be wider than both, which matmul does not take.
    x_grad = ops.linear(grad, weight.T) if "x" in needed else None
    weight_grad = ops.linear(as_matrix(grad).T, as_matrix(x).T) if "weight" in needed else None
    return x_grad, weight_grad, grad, grad


@op(
    "T[*rows, k], T[n, k], T[n], T[*rows, n] -> T[*rows, n]",
    overloads=[
        {"T": ("f16", "bf16"), "bias": "T|acc", "residual": "acc", "result": "acc"},
        {"T": "f32", "weight": "f16", "bias": "f16|acc", "residual": "f16|acc"},
        {"T": "f32", "weight": "bf16", "bias": "bf16|acc", "residual": "bf16|acc"},
    ],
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
    """Compute activation(x @ weight.T + bias + residual).

    With a weight of 16 bits, `x` or `residual` may be f32. The result is then f32, and the bias
    may be too.
    """
    y = x @ weight.T + (0 if bias is None else bias) + (0 if residual is None else residual)
    return activate(np.asarray(y), activation)
