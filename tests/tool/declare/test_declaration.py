from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from kernelwright_build import Bound, DType, InPlace, PerAxis, Tensor, op
from kernelwright_build.declare.parameters import Kind
from kernelwright_build.errors import AuthorError


def unary(x: Tensor):
    """Negate."""
    return -x


def test_a_declaration_is_its_own_reference():
    declared = op("T[...] -> T[...]")(unary)
    assert (declared.name, declared.doc, declared(np.float64(2))) == ("unary", "Negate.", -2)


def test_annotations_give_the_kinds_of_parameters():
    @op("T[n], T[n], T[n] -> low: T[n], high: T[n]")
    def example(
        x: InPlace,
        y: Tensor | float,
        z: Tensor | None = None,
        *,
        mode: Literal["a", "b"] | None = None,
        limit: float | None = 1,
    ): ...

    x, y, z, mode, limit = example.parameters
    assert (x.written, y.or_number, z.optional) == (True, True, True)
    assert (mode.choices, mode.keyword_only) == ((None, "a", "b"), True)
    assert (limit.kind, limit.optional, limit.default) == (Kind.real, True, 1)
    assert [output.name for output in example.outputs] == ["x", "low", "high"]


def test_dtypes_take_any_spelling_and_come_in_one_order():
    declared = op("T[n] -> T[n]", dtypes=(np.float64, "float16", "f32", np.dtype("f4")))(unary)
    assert [dtype.name for dtype in declared.dtypes] == ["f16", "f32", "f64"]


def test_an_exact_op_has_no_error_unless_it_states_one():
    assert op("T[n] -> T[n]", fidelity="exact")(unary).error == Bound(0, 0)


def test_one_domain_is_every_arrays():
    assert op("T[n] -> T[n]", domain=(0, 1))(unary).domain == {"x": (0, 1)}


def unannotated(x): ...
def variadic(x: Tensor, *rest: float): ...
def bad_default(x: Tensor, count: int = 0.5): ...
def bad_choice(x: Tensor, mode: Literal["two words"]): ...
def only_optional(x: Tensor | None): ...
def strided(x: Tensor, stride: PerAxis): ...
def counted(x: Tensor, n: int): ...
def two_dtypes(x: Tensor, a: DType, b: DType): ...


@pytest.mark.parametrize(
    ("function", "signature", "options", "message"),
    [
        (unary, "T[n], T[n] -> T[n]", {}, "2 input.*1 Tensor"),
        (unary, "T[n] -> T[m]", {}, "unknown shape name 'm'"),
        (unary, "T[n] -> f8[n]", {}, "unknown dtype 'f8'"),
        (unary, "T[n] -> x: T[n]", {}, "name of a parameter"),
        (unary, "T[n] -> None", {}, "needs a result"),
        (unary, "T[n, *n] -> T[n]", {}, "one size in one place"),
        (unary, "T[n] -> T[n]", {"dtypes": ("i16",)}, "unknown dtype 'i16'"),
        (unary, "T[n] -> T[n]", {"dtypes": ()}, "dtypes is empty"),
        (unary, "T[n] -> T[n]", {"dtypes": {"S": "all"}}, "'S' is neither"),
        (unary, "u8[n] -> T[n]", {}, "nothing in a call would say what T is"),
        (unary, "T[n] -> acc[n]", {"moves_data": True}, "only moves data has no acc"),
        (unary, "T[n] -> i32[n]", {"out_may_be": "x"}, "'x' is no Tensor that has the type"),
        (unary, "T[n] -> T[n]", {"float_atomics": True, "fidelity": "exact"}, "cannot be exact"),
        (unary, "T[n] -> T[n]", {"sizes": {"n": "2"}}, "not a new name"),
        (unary, "T[n] -> T[n]", {"requires": {"k > 0": ""}}, "unknown shape name 'k'"),
        (unary, "T[n] -> T[n]", {"order": "F"}, "order is"),
        (unary, "T[n] -> T[n]", {"fidelity": "close"}, "fidelity is"),
        (unary, "T[n] -> T[n]", {"domain": {"y": (0, 1)}}, "'y'.*no parameter"),
        (unary, "T[n] -> T[n]", {"samples": [{"m": 1}]}, "'m'.*no size"),
        (unannotated, "T[n] -> T[n]", {}, "x needs one of these annotations"),
        (variadic, "T[n] -> T[n]", {}, r"\*args"),
        (bad_default, "T[n] -> T[n]", {}, "count cannot have the default 0.5"),
        (bad_choice, "T[n] -> T[n]", {}, "a choice is None or a word"),
        (only_optional, "T[n] -> T[n]", {}, "always an array"),
        (strided, "T[n] -> T[n]", {}, "need a run of axes"),
        (counted, "T[n] -> T[n]", {}, "both a size and a parameter"),
        (two_dtypes, "T[n] -> a[n]", {}, "at most one DType"),
    ],
)
def test_a_mistake_is_explained_at_the_authors_line(function, signature, options, message):
    with pytest.raises(AuthorError, match=message) as raised:
        op(signature, **options)(function)
    assert raised.value.path == Path(__file__)
    assert "op(signature" in Path(__file__).read_text().splitlines()[raised.value.line - 1]


@pytest.mark.parametrize(
    ("constants", "message"),
    [
        ({"h": "h * h"}, "'h' is not a new name"),
        ({"result": "h"}, "a result has the name of a parameter, a constant"),
        ({"rate": "later", "later": "h"}, "later is no number that is known"),
        ({"rate": "x * h"}, "x is no number that is known"),
        ({"rate": "sqrt(h, h)"}, "is no number that is known"),
        ({"rate": "h *"}, "cannot read the expression"),
    ],
)
def test_a_constant_is_made_of_numbers_that_come_before_it(constants, message):
    def step(x: Tensor, h: float): ...

    with pytest.raises(AuthorError, match=message):
        op("T[n] -> T[n]", constants=constants)(step)


@pytest.mark.parametrize(
    ("overload", "message"),
    [
        ({"y": "f32"}, "overloads is a list of dicts"),
        ({"T": "i8", "y": "f32"}, "T is one of the op's floats"),
        ({"T": "f16", "x": "f32"}, "'x' is none of y, result"),
        ({"T": "f16", "y": "i32"}, "y may be T, acc"),
        ({"T": "f16", "y": "acc", "result": "T|acc"}, "result may be T, acc"),
        ({"T": "f16", "result": "acc"}, "gives some input a single type that is not T"),
        ({"T": "f32", "y": "acc"}, "gives some input a single type that is not T"),
    ],
)
def test_an_overload_that_no_call_could_choose_is_refused(overload, message):
    def binary(x: Tensor, y: Tensor): ...

    with pytest.raises(AuthorError, match=message):
        op("T[n], T[n] -> T[n]", overloads=[overload])(binary)
