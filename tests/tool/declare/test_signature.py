import pytest
from kernelwright_build.declare.signature import Pattern, Term, parse_signature
from kernelwright_build.errors import AuthorError


def test_a_signature_gives_each_arrays_element_and_terms():
    inputs, results = parse_signature("T[..., n], T | acc[*space, 3], i32[] -> total: acc[n // 2]")
    assert inputs == [
        Pattern("T", (Term("...", many=True), Term("n"))),
        Pattern("T|acc", (Term("space", many=True), Term("3"))),
        Pattern("i32", ()),
    ]
    assert results == [Pattern("acc", (Term("n // 2"),), "total")]


def test_commas_inside_an_expression_do_not_part_results():
    _, results = parse_signature("T[*s] -> T[*reduced(s, axis, 0)], T[min(2, 3), 1]")
    assert [result.shape for result in results] == ["[*reduced(s, axis, 0)]", "[min(2, 3), 1]"]


def test_none_stands_for_no_results():
    assert parse_signature("T[n] -> None")[1] == []


@pytest.mark.parametrize(
    ("signature", "message"),
    [
        ("T[n]", 'one "->"'),
        ("T[n] -> T[n] -> T[n]", 'one "->"'),
        ("T[n -> T[n]", "cannot read"),
        ("T -> T", "cannot read 'T'"),
        ("T[n], -> T[n]", "cannot read ''"),
        ("T[m n] -> T[n]", "cannot read"),
        ("x: T[n] -> T[n]", "only results are named"),
        ("T[..., *s] -> T[...]", "at most one"),
        ("T[n + 1] -> T[n]", "requires="),
    ],
)
def test_a_malformed_signature_is_explained(signature, message):
    with pytest.raises(AuthorError, match=message):
        parse_signature(signature)
