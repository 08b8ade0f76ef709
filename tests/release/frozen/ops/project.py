from kernelwright_build import Bound, Tensor, op


def _terms(x, weight, bias):
    return (2 * abs(x) @ abs(weight.T) + abs(bias)) * x.shape[-1] ** 0.5 + abs(bias)


@op(
    "T[*rows, k], T[n, k], T[n] -> T[*rows, n]",
    dtypes=("f32",),
    error=Bound(relative=4, absolute=4, scale=_terms, narrowed=None),
)
def project(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Every block of a product."""
    return 2 * x @ abs(weight.T) + bias
