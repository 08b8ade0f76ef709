"""The references are what kernels are held to, so they in turn are held to PyTorch."""

import numpy as np
import pytest
from harness import prerequisites
from harness.installed import OPS

try:
    import torch
    from torch.nn import functional
except ImportError:
    prerequisites.missing("PyTorch is not installed")

WEIGHT = np.linspace(-1, 2, 7)
BIAS = np.linspace(3, -1, 7)
PEERS = [
    ("add", (WEIGHT,), torch.add),
    ("mul", (WEIGHT,), torch.mul),
    *((name, (WEIGHT,), getattr(torch, name)) for name in ("sub", "div", "maximum", "minimum")),
    *((name, (), getattr(torch, name)) for name in ("exp", "abs", "sqrt", "log", "sin", "cos")),
    ("clip", (-1, 0.5), torch.clip),
    ("swiglu", (WEIGHT,), lambda gate, up: functional.silu(gate) * up),
    ("tanh", (), torch.tanh),
    ("sigmoid", (), torch.sigmoid),
    ("relu", (), torch.relu),
    ("silu", (), functional.silu),
    ("gelu", (), functional.gelu),
    ("gelu", ("tanh",), lambda x, how: functional.gelu(x, approximate=how)),
    ("cast", ("float64",), lambda x, _: x.double()),
    ("copy", (), torch.clone),
    ("sum", (1, True), torch.sum),
    ("mean", (1, False), torch.mean),
    ("amax", (1, False), torch.amax),
    *((name, (1,), getattr(torch, name)) for name in ("softmax", "argmax", "cumsum", "logsumexp")),
    (
        "cross_entropy",
        (np.array([2, 0, 6, 3, 4, -100, 1, 5, 0]),),
        lambda x, labels: functional.cross_entropy(x, labels, reduction="none"),
    ),
    ("layer_norm", (WEIGHT, BIAS), lambda x, *rest: functional.layer_norm(x, [7], *rest)),
    ("rms_norm", (WEIGHT,), lambda x, weight: functional.rms_norm(x, [7], weight, 1e-6)),
]


@pytest.mark.parametrize(("name", "rest", "peer"), PEERS, ids=[entry[0] for entry in PEERS])
def test_reference_means_what_pytorch_means(name, rest, peer):
    x = np.random.default_rng(0).normal(size=(9, 7)) * 3
    x[0, 2], x[1, 0], x[2, 6], x[3], x[4, :2] = np.nan, np.inf, -np.inf, -np.inf, (np.inf, -np.inf)
    tensors = [torch.from_numpy(a) if isinstance(a, np.ndarray) else a for a in (x, *rest)]
    with np.errstate(all="ignore"):
        ours = OPS[name].declaration(x, *rest)
    np.testing.assert_allclose(ours, peer(*tensors).numpy(), rtol=1e-12, atol=1e-14)


# These families' arguments are of other kinds, and they meet their peers in files of their own.
ELSEWHERE = {
    *("where", "fill"),  # test_opinfo.py
    *("take", "index_copy"),  # test_opinfo.py and test_indexing.py
    *("fill_uniform", "fill_normal"),  # test_random.py
    *("matmul", "gemm", "linear"),  # test_products.py
    *("sort", "topk", "sample", "index_add"),  # test_opinfo.py and tests/templates/ops/sorting
    "conv",  # tests/templates/ops/convolution
    *("attention", "paged_attention", "ragged_attention"),  # tests/templates/ops/attention
    *("quantize", "scaled_linear", "quantize_int4", "int4_linear"),  # test_quantised.py
    "grouped_linear",  # the same
    *("max_pool", "avg_pool", "upsample", "rope"),  # test_spatial.py
    *("batch_norm", "batch_norm_training", "group_norm", "instance_norm"),  # test_spatial.py
    "diffusion3d",  # PyTorch has none: stencil/test_convergence.py has analytic solutions
    *(
        "nonbonded",
        "implicit_solvent",
        "bonded",
        "verlet",
        "langevin",
    ),  # tests/templates/ops/molecules
    *("activation_backward", "norm_backward", "softmax_backward"),  # runtime/test_torch_opinfo.py
}


def test_every_op_has_a_peer():
    assert {name for name, _, _ in PEERS} | ELSEWHERE == set(OPS)
