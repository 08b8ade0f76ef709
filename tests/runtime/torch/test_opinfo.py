"""PyTorch's own samples, for each op that it shares with us, against its results in f64."""

from dataclasses import replace
from functools import cache

import kernelwright as kw
import numpy as np
import pytest
from harness import prerequisites
from harness.installed import OPS
from harness.opinfo_calls import TRANSLATIONS, op_for
from harness.sample_calls import outputs_of
from kernelwright_build.check.expectation import Expectation, expect
from kernelwright_build.declare.dtypes import dtype_named
from kernelwright_build.declare.parameters import Kind

pytestmark = pytest.mark.xdist_group("torch")

DTYPES = ("float16", "bfloat16", "float32", "float64", "int32", "int64")
if prerequisites.SANITIZED and not prerequisites.FULL:
    DTYPES = ("float32",)  # whose samples have all of the others' shapes
FEW_SAMPLES = ("clamp",)  # of which only the reference inputs have any that we take


@cache
def infos():
    try:
        from torch.testing._internal.common_methods_invocations import op_db
    except ImportError as lack:
        prerequisites.missing(f"PyTorch's OpInfos cannot be imported: {lack}")
    return {info.name: info for info in op_db if not info.variant_test_name}


def each_tensor(change, sample):
    import torch
    from torch.utils._pytree import tree_map_only

    return tree_map_only(torch.Tensor, change, ((sample.input, *sample.args), sample.kwargs))


def to_numpy(tensor):
    import ml_dtypes
    import torch

    tensor = tensor.detach().cpu()
    if tensor.dtype is torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.numpy()


def listed(returned):
    return returned if isinstance(returned, tuple) else (returned,)


def is_taken(op, keywords):
    """PyTorch promotes mixed dtypes, and a fraction beside integers. We refuse them."""
    typed = [keywords.get(p.name) for p in op.declaration.parameters if is_of_t(p)]
    dtypes = {value.dtype for value in typed if hasattr(value, "dtype")}
    if len(dtypes) != 1:
        return False
    dtype = dtype_named(str(*dtypes).removeprefix("torch."))
    numbers = [value for value in typed if isinstance(value, int | float | complex)]
    if dtype.is_float:
        return not any(isinstance(value, complex) for value in numbers)
    return all(isinstance(v, int) and dtype.range[0] <= v <= dtype.range[1] for v in numbers)


def is_of_t(parameter):
    return parameter.kind is Kind.number or parameter.pattern.element in ("T", "T|acc")


def shared_calls(name, samples):
    """Each sample that our op can take, with that op and its keywords."""
    for sample in samples:
        keywords = TRANSLATIONS[name][1](sample.input, *sample.args, **sample.kwargs)
        if keywords and is_taken(op := OPS[op_for(name, keywords)], keywords):
            yield sample, op, keywords


def expectations(op, keywords, theirs):
    """What the op's declared bound admits around each of PyTorch's results."""
    given = {k: to_numpy(v) if hasattr(v, "dtype") else v for k, v in keywords.items()}
    dtype = dtype_named(next(iter(given.values())).dtype)
    if op.name == "max_pool":  # which has no error, thousands of samples and a slow reference
        yield Expectation("result", dtype, theirs[0], np.zeros_like(theirs[0]))
        return
    for bound, exact in zip(expect(op.declaration, dtype, given), theirs, strict=False):
        if dtype.name == "f64" and bound.allowed is not None:  # PyTorch may err as much as we may
            bound = replace(bound, allowed=2 * bound.allowed)
        yield replace(bound, exact=exact)


def in_f64(tensor):
    return (tensor.double() if tensor.is_floating_point() else tensor).cpu()


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (name, dtype.numpy)
        for name, (op, _) in TRANSLATIONS.items()
        for dtype in OPS[op].declaration.dtypes
        if dtype.numpy in DTYPES
    ],
)
def test_results_are_within_the_declared_bound_of_pytorchs(torch, torch_device, name, dtype):
    info, count = infos()[name], 0
    # The reference inputs are the samples, and then views, special values and large arrays.
    is_whole = prerequisites.FULL or torch_device == "cuda" or dtype == "float32"
    samples = info.reference_inputs if is_whole or name in FEW_SAMPLES else info.sample_inputs
    for sample, op, keywords in shared_calls(name, samples(torch_device, getattr(torch, dtype))):
        arguments, options = each_tensor(in_f64, sample)
        theirs = [in_f64(result).numpy() for result in listed(info.op(*arguments, **options))]
        returned = getattr(kw, op.name)(**keywords)
        ours = list(map(to_numpy, outputs_of(op, keywords, returned)))
        if next(iter(keywords.values())).shape != sample.input.shape and op.name != "gemm":
            theirs = [theirs[0].reshape(ours[0].shape)]  # the translation added or joined axes
        if op.name in ("sort", "topk"):  # PyTorch's may have equal elements in any order
            order = arguments[0].argsort(descending=keywords.get("descending", True), stable=True)
            theirs[1] = order[..., : keywords.get("k")].numpy()
        for expectation, got in zip(expectations(op, keywords, theirs), ours, strict=False):
            fault = expectation.fault_in(got)
            assert fault is None, f"{fault} in {sample.summary()}"
        count += 1
    assert count > 0


@pytest.mark.parametrize(
    "name", [name for name, (op, _) in TRANSLATIONS.items() if OPS[op].declaration.backward]
)
def test_gradients_are_pytorchs(torch, torch_device, name):
    info, count = infos()[name], 0
    torch.manual_seed(0)
    samples = info.sample_inputs(torch_device, torch.float64, requires_grad=True)
    for sample, op, keywords in shared_calls(name, samples):
        values = (sample.input, *sample.args, *sample.kwargs.values())
        inputs = [value for value in values if torch.is_tensor(value)]
        theirs = info.op(sample.input, *sample.args, **sample.kwargs)
        ours, grad = getattr(kw, op.name)(**keywords).view_as(theirs), torch.randn_like(theirs)
        found, expected = (torch.autograd.grad(result, inputs, grad) for result in (ours, theirs))
        torch.testing.assert_close(found, expected, msg=lambda text, s=sample: f"{text} in {s}")
        count += 1
    assert count > 0


def test_only_ops_that_pytorch_lacks_have_no_samples():
    # PyTorch has upsample too, but none of its samples scales by a whole number.
    shared = {op for op, _ in TRANSLATIONS.values()} | {"batch_norm_training", "upsample", "swiglu"}
    shared.add("sample")  # whose random numbers are not PyTorch's
    shared |= {"paged_attention", "ragged_attention", "grouped_linear"}  # which OpInfo lacks
    families = {OPS[name].declaration.path.parent.name for name in set(OPS) - shared}
    assert families == {"gradients", "molecules", "position", "quantised", "random", "stencil"}
