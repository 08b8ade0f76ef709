"""The values that the checker draws: extreme ones, and those of integer arrays."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from kernelwright_build import Indices, Lengths, Offsets, Tensor, op, resources
from kernelwright_build.check import check_op
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.errors import AuthorError
from kernelwright_build.library import load_ops

(HAND_WRITTEN,) = load_ops(resources.TEMPLATES / "ops", ["rope"])


def check(declaration, kernel, **options):
    """`kernel` stands for a built op, and works in f32."""

    def call(out=None, **arguments):
        with np.errstate(all="ignore"):
            result = np.array(kernel(**arguments), np.float32)
        out = result if out is None else out
        out[...] = result
        return out

    checked = replace(HAND_WRITTEN, declaration=declaration)
    package = SimpleNamespace(**{declaration.name: call})
    return check_op(package, checked, ELEMENTS["f32"], "cpu", **{"effort": "quick"} | options)


def rowwise(function, **options):
    def reference(x: Tensor) -> Tensor:
        return function(x)

    return op("T[m, n] -> T[m, n]", requires={"0 < n and n < 200": "width"}, **options)(reference)


def mean(x):
    return x.mean(-1, keepdims=True)


def softplus(x):
    return np.logaddexp(0, x)


def naive_softplus(x):
    return np.log1p(np.exp(x))


def standardised(x):
    return (x - mean(x)) / np.sqrt(mean((x - mean(x)) ** 2) + 0.5)


def over_rms(x):
    return x / np.sqrt(mean(x * x) + 0.5)


@pytest.mark.parametrize(
    ("reference", "kernel", "kind"),
    [
        (naive_softplus, naive_softplus, "large"),
        (np.tanh, lambda x: np.where((x > 3e4) & (x < np.inf), 0, np.tanh(x)), "huge"),
        (np.sinc, lambda x: np.where((abs(x) < 1e-7) & (x != 0), 0, np.sinc(x)), "tiny"),
        (
            standardised,
            lambda x: (x - mean(x)) / np.sqrt(mean(x * x) - mean(x) ** 2 + 0.5),
            "offset",
        ),
    ],
)
def test_extreme_values_find_what_ordinary_ones_hide(reference, kernel, kind):
    found = check(rowwise(reference), kernel)
    assert f"+{kind}" in found[0].case
    assert str(check(rowwise(reference), kernel, case=found[0].case)[0]) == str(found[0])
    assert check(rowwise(reference, domain=(-2, 2)), kernel) == []


@pytest.mark.parametrize(
    "function",
    [softplus, standardised, over_rms, lambda x: np.sin(x), lambda x: x * x[:, ::-1] - x],
)
def test_honest_cancellation_passes(function):
    assert check(rowwise(function), function) == []


def test_a_full_effort_has_squares_that_overflow():
    assert "+vast" in check(rowwise(over_rms), over_rms, effort="full")[0].case


def drawn(signature, kind, **options):
    """The integer array of each call, and the length of its other array."""
    calls = []

    def reference(x: Tensor, ids: Tensor, skip: int = -7) -> Tensor:
        return x

    def kernel(x, ids, skip=-7):
        calls.append((np.array(ids), len(x), skip))
        return x

    declaration = op(f"T[n], {signature} -> T[n]", domain={"ids": kind}, **options)(reference)
    assert check(declaration, kernel, effort="normal") == []
    return [call for call in calls if call[0].size]


def test_indices_reach_both_ends_of_their_size():
    calls = drawn("i64[m]", Indices("2 * n"))
    assert all(ids.min() >= 0 and ids.max() < 2 * n for ids, n, _ in calls)
    assert any(ids.min() == 0 and ids.max() == 2 * n - 1 > 20 for ids, n, _ in calls)


@pytest.mark.parametrize("special", [-7, "skip"])
def test_distinct_indices_repeat_only_their_special_value(special):
    calls = drawn("i32[m]", Indices("n", distinct=True, special=special))
    others = [ids[ids != (skip if special == "skip" else special)] for ids, _, skip in calls]
    assert all(len(set(ids)) == len(ids) and (ids >= 0).all() for ids in others)
    assert 0.5 < sum(map(len, others)) / sum(len(ids) for ids, _, _ in calls) < 0.9


def test_lengths_include_their_size():
    calls = drawn("i32[m]", Lengths("n", least=1))
    assert all(ids.min() >= 1 and ids.max() <= n for ids, n, _ in calls)
    assert any(ids.min() == 1 and ids.max() == n > 10 for ids, n, _ in calls)


@pytest.mark.parametrize("closed", [True, False])
def test_offsets_are_sorted_from_zero(closed):
    calls = drawn("i64[m]", Offsets("n", closed=closed))
    assert all(ids[0] == 0 and (np.diff([*ids, n]) >= 0).all() for ids, n, _ in calls)
    assert all(ids[-1] == n for ids, n, _ in calls) == closed


def test_a_stated_range_is_not_clipped_to_an_axis():
    assert max(ids.max() - n for ids, n, _ in drawn("i32[m]", (0, 9000))) > 8000


def gather(x: Tensor, ids: Tensor, ignore_index: int = -100) -> Tensor:
    return np.where(ids == ignore_index, 0, x[np.where(ids == ignore_index, 0, ids)])


def test_a_stated_range_yields_to_an_axis_that_the_reference_indexes():
    assert check(op("T[n], i64[m] -> T[m]", domain={"ids": (0, 9000)})(gather), gather) == []


def test_a_special_value_is_tried_though_it_is_not_declared():
    declaration = op("T[n], i64[m] -> T[m]")(gather)
    assert check(declaration, gather) == []
    found = check(declaration, lambda x, ids, ignore_index=0: x[np.maximum(ids, 0)])
    assert "ids=[-" in found[0].values


@pytest.mark.parametrize("kind", [Lengths("pages * page"), (0, 12)])
def test_a_paged_sum_has_to_read_its_whole_table(kind):
    @op(
        "T[blocks, page], i32[pages], i32[] -> T[]",
        domain={"table": Indices("blocks"), "length": kind},
    )
    def paged(cache: Tensor, table: Tensor, length: Tensor) -> Tensor:
        return cache[table].ravel()[:length].max(initial=0)

    assert check(paged, paged.reference) == []
    assert check(paged, lambda cache, table, length: paged(cache, table[:1], length))


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        ({"x": Indices("n")}, "Indices is for an array of i32 or i64"),
        ({"ids": Lengths("k")}, "k"),
        ({"ids": Indices("n", special="x")}, "special='x' is not an int parameter"),
        (Indices("n"), "or a dict by parameter"),
    ],
)
def test_a_wrong_description_is_refused(domain, message):
    with pytest.raises(AuthorError, match=message):
        op("T[n], i64[m] -> T[m]", domain=domain)(gather)
