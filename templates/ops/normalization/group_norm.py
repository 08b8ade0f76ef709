from _activation import Activation, activate
from _channel_norm import SAMPLES, group_rows, group_terms, scaled
from _standardise import standardise
from kernelwright_build import Bound, Tensor, op


@op(
    "T[b, c, *space], T|acc[c], T|acc[c] -> y: T[b, c, *space]",
    requires={"groups > 0 and c % groups == 0": "groups must be positive, and divide the channels"},
    order="x",
    error=Bound(8, 8, scale=group_terms),
    samples=[sample | {"groups": 4, "activation": "silu"} for sample in SAMPLES],
)
def group_norm(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    activation: Activation = None,
) -> Tensor:
    """Bring each sample's groups of channels to mean 0 and variance 1, then scale and shift."""
    y = standardise(group_rows(x, groups), eps).y.reshape(x.shape)
    return activate(scaled(y, weight, bias), activation)
