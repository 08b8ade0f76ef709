"""Results are dense. A map's keep the order of its first unbroadcast input; the rest are in C's."""

import itertools

import kernelwright as kw
import numpy as np
import pytest

C = np.ones((2, 3, 4), np.float32)
FORTRAN = np.asfortranarray(C)


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))), ids=str)
def test_a_map_keeps_its_inputs_order(axes):
    x = C.transpose(axes)
    assert kw.relu(x).strides == x.strides
    assert kw.cast(x, "f64").strides == tuple(2 * stride for stride in x.strides)


def test_gaps_and_reversals_are_not_kept():
    assert kw.relu(FORTRAN[::-1, :, ::2]).strides == (4, 8, 24)


def test_the_first_input_that_is_not_broadcast_decides():
    assert kw.add(FORTRAN, C).flags.f_contiguous
    assert kw.add(C, FORTRAN).flags.c_contiguous
    assert kw.add(C[0], FORTRAN).flags.f_contiguous
    assert kw.add(np.broadcast_to(C[0], C.shape), FORTRAN).flags.f_contiguous


def test_where_every_input_is_broadcast_the_order_is_cs():
    assert kw.add(FORTRAN[:1], FORTRAN[:, :1]).flags.c_contiguous


@pytest.mark.parametrize("name", ["copy", "softmax", "layer_norm", "rms_norm"])
def test_copies_and_row_ops_are_in_cs_order(name):
    assert getattr(kw, name)(FORTRAN).flags.c_contiguous


def test_reductions_are_in_cs_order():
    assert kw.sum(FORTRAN, 1).flags.c_contiguous


def test_a_result_is_a_plain_array_that_owns_its_memory():
    result = kw.copy(C.view(np.recarray))
    assert type(result) is np.ndarray
    assert result.flags.owndata and result.flags.writeable
