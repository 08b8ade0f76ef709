"""Ops of kinds that the library lacks are built and checked, and wrong kernels are caught."""

import kernelwright as kw
import numpy as np
import pytest
from harness import authored
from kernelwright_build.check import check_op
from kernelwright_build.declare.dtypes import ELEMENTS

pytestmark = authored.shares_the_build


@pytest.fixture
def ops():
    return authored.package()


def check(name, dtype, **options):
    return check_op(authored.package(), authored.OPS[name], ELEMENTS[dtype], "cpu", **options)


@pytest.mark.parametrize("name", ["centre", "axpy", "take_rows", "conv_outline", "l2_pool"])
def test_a_right_kernel_passes(name):
    for dtype in authored.OPS[name].declaration.dtypes:
        differences = check(name, dtype.name)
        assert not differences, str(differences[0])


def test_a_kernel_that_drops_its_last_element_fails_at_the_smallest_shape():
    difference = check("drops_last", "f32", effort="quick")[0]
    assert (difference.shapes, difference.fault.index) == ({"x": (33,)}, (32,))
    assert check("drops_last", "f32", case=difference.case) == [difference]


def test_a_kernel_that_accumulates_in_f16_fails():
    assert check("narrow_sum", "f32") == []
    difference = check("narrow_sum", "f16", effort="quick")[0]
    assert "differs from the reference" in difference.fault.problem
    assert difference.shapes["x"][-1] < 16


def test_several_results_come_as_a_tuple_and_go_to_one(ops):
    x = np.float16([[1, 2, 6], [0, 0, 3]])
    centred, middle, top = results = ops.centre(x)
    assert (centred.dtype, middle.dtype) == (np.float16, np.float32)
    assert (middle.tolist(), top.tolist()) == ([3, 1], [6, 3])
    assert ops.centre(x, out=results) is results
    with pytest.raises(TypeError, match="tuple of 3"):
        ops.centre(x, out=centred)
    with pytest.raises(ValueError, match="tuple of 3"):
        ops.centre(x, out=(centred, middle))
    with pytest.raises(ValueError, match=r"out\[0\] overlaps out\[2\]"):
        ops.centre(x, out=(centred, middle, centred[:, 0]))


def test_an_in_place_argument_is_updated_and_must_be_writable(ops):
    y, x = np.ones((2, 3), np.float32), np.float32([1, 2, 3])
    assert ops.axpy(y, x, 2) is None
    assert y.tolist() == [[3, 5, 7]] * 2
    with pytest.raises(ValueError, match="y is updated in place"):
        ops.axpy(x, y)
    with pytest.raises(ValueError, match="y is read-only"):
        ops.axpy(np.broadcast_to(x, (3,)), y[0])
    assert x.tolist() == [1, 2, 3]


def test_an_index_array_has_its_declared_dtype(ops):
    with pytest.raises(TypeError, match=r"rows has dtype int64.*int32"):
        ops.take_rows(np.ones((2, 2), np.float32), np.zeros(1, np.int64))


def test_a_dtype_that_is_not_declared_is_refused(ops):
    with pytest.raises(TypeError, match=r"float64.*float16, float32"):
        ops.centre(np.ones(3))


def test_a_backend_that_was_not_built_still_has_coverage(ops):
    assert ops.backends()["cuda"].reason == "not_compiled"
    assert set(ops.coverage("centre", "cuda").dtypes) == {"float16", "float32"}


def test_two_packages_take_each_others_arrays(ops):
    theirs = ops.asarray(np.float32([1, 2]))
    ours = kw.asarray(np.float32([10, 20]), device="cpu")
    ops.axpy(ours, theirs)
    kw.add(ours, theirs, out=theirs)
    assert theirs.numpy().tolist() == [12, 24]
    assert ops.Array is not kw.Array


def test_a_gradient_names_the_ops_that_the_build_lacks(ops):
    torch = pytest.importorskip("torch")
    result = ops.softmax(torch.ones(1, requires_grad=True))
    with pytest.raises(ops.NotCovered, match="this build lacks: softmax_backward"):
        result.backward()
