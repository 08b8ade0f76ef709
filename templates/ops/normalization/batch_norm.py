import numpy as np
from _activation import Activation, activate
from _channel_norm import SAMPLES, by_channel, scaled, scaled_terms
from kernelwright_build import Bound, Tensor, op


def _terms(
    x: Tensor,
    mean: Tensor,
    var: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    activation: Activation,
) -> Tensor:
    return scaled_terms(batch_norm(x, mean, var, eps=eps), weight, bias)


@op(
    "T[b, c, *space], T|acc[c], T|acc[c], T|acc[c], T|acc[c] -> y: T[b, c, *space]",
    order="x",
    error=Bound(4, 4, scale=_terms),
    domain={"var": (0.05, 2)},
    samples=[sample | {"activation": "relu"} for sample in SAMPLES],
)
def batch_norm(
    x: Tensor,
    mean: Tensor,
    var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    activation: Activation = None,
) -> Tensor:
    """Normalise each channel by a given mean and variance, then scale and shift it."""
    y = (x - by_channel(mean, x)) / np.sqrt(by_channel(var, x) + eps)
    return activate(scaled(y, weight, bias), activation)
