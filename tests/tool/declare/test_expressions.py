"""What shape expressions may say. test_shapes.py runs both of their renderings."""

import pytest
from kernelwright_build import Axes, Axis, Padding, PerAxis, Tensor, op
from kernelwright_build.declare.expressions import Scope
from kernelwright_build.errors import AuthorError


@op("T[n, *space], T[n] -> T[n]")
def example(
    x: Tensor, bias: Tensor | None, axis: Axis, axes: Axes, step: PerAxis, pad: Padding, eps: float
): ...


SCOPE = Scope(example.parameters, example.symbols)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("n * 2 - 1", "number"),
        ("(space + pad.before + pad.after) // step", "sizes"),
        ("[n, *space[1:], x.shape[-1]]", "sizes"),
        ("prod(space) if bias is None else len(space)", "number"),
        ("all(space > 0) and not n % 2", "number"),
        ("reduced(x.shape, axis, 1)", "sizes"),
        ("max(picked(space, axes), 1)", "sizes"),
        ("axes", "axes"),
    ],
)
def test_an_expression_has_a_type_and_is_valid_python(text, kind):
    expression = SCOPE.parse(text)
    assert expression.type == kind
    compile(expression.python, "<expression>", "eval")


def test_greater_is_less_turned_round():
    assert SCOPE.parse("n > 2") == SCOPE.parse("2 < n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m + 1", "unknown shape name 'm'.*n, space"),
        ("eps", "unknown shape name 'eps'"),
        ("n +", "cannot read"),
        ("n / 2", "not allowed"),
        ("1.5", "not allowed"),
        ("0 < n < 4", "not allowed"),
        ("space[::2]", "not allowed|is wanted"),
        ("axes + 1", "not allowed"),
        ("open('file')", "not allowed"),
        ("x.dtype", "has no 'dtype'"),
        ("[space]", "space is sizes, where number is wanted"),
        ("prod(n)", "n is number, where sizes is wanted"),
        ("n if n else space", "where number is wanted"),
        ("len(space, 1)", r"len takes \(sizes\)"),
        ("x is None", "x is never None"),
    ],
)
def test_an_expression_outside_the_language_is_explained(text, message):
    with pytest.raises(AuthorError, match=message):
        SCOPE.parse(text)
