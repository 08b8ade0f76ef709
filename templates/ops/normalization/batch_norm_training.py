import math

import numpy as np
from _channel_norm import SAMPLES, scaled, scaled_terms
from _standardise import centring_error, standardise
from kernelwright_build import Bound, Tensor, op


def _channel_rows(x: Tensor) -> Tensor:
    return x.swapaxes(0, 1).reshape(x.shape[1], len(x) * math.prod(x.shape[2:]))


def _shaped_like(x: Tensor, rows: Tensor) -> Tensor:
    return rows.reshape(x.swapaxes(0, 1).shape).swapaxes(0, 1)


def _terms(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    rows = _channel_rows(x)
    y, inverse, _, variance = standardise(rows, eps)
    widest = np.max(abs(y) / inverse, 1, initial=0)
    sizes = _shaped_like(x, centring_error(rows, eps))
    return scaled_terms(sizes, weight, bias), widest, widest * np.sqrt(variance[:, 0])


@op(
    "T[b, c, *space], T|acc[c], T|acc[c] -> y: T[b, c, *space], mean: acc[c], var: acc[c]",
    order="x",
    error=Bound(8, 8, scale=_terms),
    samples=SAMPLES,
)
def batch_norm_training(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalise each channel by the batch's own mean and biased variance, and give those too."""
    y, _, mean, variance = standardise(_channel_rows(x), eps)
    return scaled(_shaped_like(x, y), weight, bias), mean[:, 0], variance[:, 0]
