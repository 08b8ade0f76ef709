"""Long axes, empty axes and views of single arguments, for every op."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import OPS, for_instances, on_every_device, on_skeleton, place
from harness.prerequisites import SANITIZED
from harness.sample_calls import outputs_of, takes_one_block
from kernelwright_build.check import check_op
from kernelwright_build.check.buffers import to_numpy
from kernelwright_build.check.case import Case, Operand
from kernelwright_build.check.shapes import resolve
from kernelwright_build.check.views import VIEWS, WRITABLE_VIEWS
from kernelwright_build.declare.parameters import Kind

LOOPS = on_skeleton("map", "rows", "reduce")


def cases_of(op, shape, views=None, out="dense"):
    """Calls with every array given and a first input of this shape: one along each axis."""
    declaration = op.declaration
    terms, left = declaration.inputs[0].pattern.terms, list(shape)
    spare = len(shape) - len(terms) + 1
    sizes = {
        term.text: tuple(left.pop(0) for _ in range(spare)) if term.many else left.pop(0)
        for term in terms
    }
    arguments = {p.name: Operand((views or {}).get(p.name, "dense")) for p in declaration.inputs}
    other = "f8e4m3" if op.name == "quantize" else "f32"
    arguments |= {p.name: other for p in declaration.of_kind(Kind.dtype)}
    arguments |= {p.name: p.choices[0] for p in declaration.of_kind(Kind.choice) if p.required}
    arguments |= {p.name: 1 for p in declaration.of_kind(Kind.number)}
    arguments |= {p.name: 1 for p in declaration.of_kind(Kind.integer) if p.required}
    out = out if declaration.results else None
    names = [p.name for p in declaration.of_kind(Kind.axis, Kind.axes)]
    axes = [{name: axis} for name in names for axis in range(len(shape))] or [{}]
    cases = [Case(sizes, arguments | axis, out) for axis in axes]
    return [case for case in cases if resolve(declaration, case)]


def assert_pass(op, dtype, device, cases):
    assert cases
    for case in cases:
        differences = check_op(kw, op, dtype, device, case=str(case), guards=not SANITIZED)
        assert not differences, str(differences[0])


@for_instances(LOOPS, ["f16"])
@pytest.mark.parametrize("shape", [(65_537, 2, 2), (2, 65_537, 2), (2, 2, 65_537)], ids=str)
def test_any_axis_may_pass_a_grids_limit(op, dtype, device, shape):
    assert_pass(op, dtype, device, cases_of(op, shape, out="sliced"))


@for_instances(on_skeleton("rows", "reduce"), ["bf16", "f32"])
def test_lines_may_be_short_or_few_and_end_within_a_vector(op, dtype, device):
    for shape in (3, 11, 37), (1, 1031, 3), (9, 2, 256):
        assert_pass(op, dtype, device, cases_of(op, shape))


@for_instances(LOOPS, ["f16", "f32"])
def test_any_one_argument_may_be_any_view(op, dtype, device):
    shape = (2, 5, 24)
    for argument in op.declaration.inputs:
        for view in WRITABLE_VIEWS if argument.written else VIEWS:
            assert_pass(op, dtype, device, cases_of(op, shape, {argument.name: view}))
    for view in WRITABLE_VIEWS:
        assert_pass(op, dtype, device, cases_of(op, shape, out=view))


@for_instances(LOOPS, ["f32"])
def test_any_axis_may_be_empty(op, dtype, device):
    needs_classes = op.name == "cross_entropy"
    for shape in [(0, 3, 4), (3, 0, 4), (3, 4, 0)][: 2 if needs_classes else 3]:
        assert_pass(op, dtype, device, cases_of(op, shape) + cases_of(op, shape, out=None))


@on_every_device
def test_over_an_empty_axis_sum_is_zero_mean_is_nan_and_amax_is_refused(device):
    x = place(np.empty((3, 0), np.float32), device)
    np.testing.assert_array_equal(to_numpy(kw.sum(x, 1)), np.zeros(3, np.float32), strict=True)
    np.testing.assert_array_equal(to_numpy(kw.mean(x, 1)), [np.nan] * 3)
    assert kw.amax(x, 0).shape == (0,)
    with pytest.raises(ValueError, match=r"amax.*empty axis"):
        kw.amax(x, 1)


@on_every_device
def test_a_full_reduction_gives_a_0d_array(device):
    x = place(np.ones((3, 4), np.float32), device)
    total = kw.sum(x)
    assert (type(total), total.shape, to_numpy(total)[()]) == (type(x), (), 12)


@for_instances([n for n in on_skeleton("rows", "reduce") if takes_one_block(OPS[n])], ["f32"])
def test_the_same_call_gives_the_same_bits(op, dtype, device):
    x = place(np.random.default_rng(0).normal(size=(2, 300_000)).astype(np.float32), device)
    arguments = {p.name: x for p in op.declaration.inputs if p.required}
    arguments |= {p.name: "i8" for p in op.declaration.of_kind(Kind.dtype)}

    def bits():
        results = outputs_of(op, arguments, getattr(kw, op.name)(**arguments))
        return b"".join(to_numpy(result).tobytes() for result in results)

    assert len({bits() for _ in range(5)}) == 1
