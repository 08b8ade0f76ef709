"""attention gives what PyTorch gives in f64, on every device."""

from dataclasses import replace

import kernelwright as kw
import numpy as np
import pytest
from harness.extremes import largest
from harness.installed import assert_expected, for_instances
from harness.prerequisites import FULL
from kernelwright_build.check.numbers import rounded, widened
from kernelwright_build.declare.dtypes import ELEMENTS
from ml_dtypes import finfo
from templates.ops.attention.problems import (
    ATTENTION,
    Problem,
    assert_near_pytorch,
    attend,
    pytorchs_result,
    random_problem,
)

everywhere = for_instances(["attention"])

# Whole tiles and a ragged one, and few queries whose keys are cut among processors.
TILED = Problem(1, 2, 1, 140, 264, 64, mask=(140, 264))
DECODING = Problem(1, 2, 1, 2, 1304, 128, mask=(2, 1304))
on_both = pytest.mark.parametrize("problem", [TILED, DECODING], ids=["tiled", "decoding"])


def assert_agrees(dtype, device, arguments, **options):
    got = attend(device, arguments, **options)
    assert_near_pytorch(got, dtype, arguments)
    return got


@pytest.mark.parametrize("seed", range(8))
def test_the_reference_means_what_pytorch_means(seed):
    arguments = random_problem(seed).arguments(ELEMENTS["f64"])
    ours = ATTENTION(**arguments)
    np.testing.assert_allclose(ours, pytorchs_result(arguments), rtol=1e-11, atol=1e-13)


@everywhere
def test_attention_agrees_with_pytorch_on_random_problems(op, dtype, device):
    count = 100 if FULL else 10 if device == "cpu" else 25
    first = list(ELEMENTS).index(dtype.name) * count
    for seed in range(first, first + count):
        order = [(0, 1, 2, 3), (0, 2, 1, 3), (0, 2, 1, 3), (0, 1, 3, 2)][seed % 4]
        print(seed, problem := random_problem(seed))
        assert_agrees(dtype, device, problem.arguments(dtype, seed), order=order)


@everywhere
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3)], ids=["dense", "transposed"])
@pytest.mark.parametrize("queries", [1, 3])
def test_few_queries_against_many_keys_give_the_same_bits_each_time(
    op, dtype, device, order, queries
):
    arguments = Problem(1, 4, 1, queries, 2051, 72, 40).arguments(dtype)
    first = assert_agrees(dtype, device, arguments, order=order)
    assert attend(device, arguments, order).tobytes() == first.tobytes()


@everywhere
@on_both
def test_a_row_that_sees_no_key_is_zero(op, dtype, device, problem):
    arguments = problem.arguments(dtype)
    arguments["mask"][0] = -np.inf
    arguments["mask"][1, :-1] = -np.inf
    arguments["mask"][1, -1] = 0
    got = assert_agrees(dtype, device, arguments)
    assert (got[:, :, 0] == 0).all()
    assert (got[0, :, 1] == arguments["v"][0, 0, -1]).all()


@everywhere
@on_both
def test_a_row_masked_with_the_lowest_number_is_a_mean(op, dtype, device, problem):
    arguments = problem.arguments(dtype)
    arguments["q"][:] = 0
    arguments["mask"][:] = finfo(arguments["mask"].dtype).min
    mean = arguments["v"].astype(np.float64).mean(2, keepdims=True)
    got = attend(device, arguments).astype(np.float64)
    assert abs(got - mean).max() < 2 * dtype.epsilon


@everywhere
@on_both
def test_nan_and_infinities_reach_the_rows_that_they_do_in_pytorch(op, dtype, device, problem):
    for name, index, value in [
        ("q", (0, 0, 1, 3), np.nan),
        ("k", (0, 0, -2, 3), np.inf),
        ("v", (0, 0, 200, 5), np.nan),
        ("v", (0, 0, 200, 5), -np.inf),
        ("mask", (1, -1), np.inf),
        ("mask", (0, 0), np.nan),
    ]:
        arguments = problem.arguments(dtype)
        arguments["mask"][:, [200, -2]] = 0
        arguments[name][index] = value
        got = assert_agrees(dtype, device, arguments).astype(np.float64)
        assert not np.isfinite(got).all()


@everywhere
def test_a_later_key_that_is_nan_stays_hidden_from_a_causal_query(op, dtype, device):
    arguments = Problem(1, 1, 1, 70, 70, 64, causal=True).arguments(dtype)
    before = attend(device, arguments)
    arguments["k"][0, 0, 50] = np.nan
    after = attend(device, arguments)
    assert (after[:, :, :50] == before[:, :, :50]).all()
    assert np.isnan(after[:, :, 50:].astype(np.float64)).all()


@everywhere
@pytest.mark.parametrize("junk", [np.nan, np.inf])
def test_a_later_value_reaches_only_the_causal_queries_that_see_it(op, dtype, device, junk):
    arguments = Problem(1, 2, 1, 70, 70, 64, causal=True).arguments(dtype)
    before = attend(device, arguments)
    arguments["v"][0, 0, 50, 3] = junk
    after = attend(device, arguments)
    assert_expected(op, dtype, arguments, after)
    assert (~np.isfinite(widened(after))).sum() == 2 * 20
    assert device != "cpu" or (after[:, :, :50] == before[:, :, :50]).all()


@everywhere
@on_both
def test_unfilled_slots_of_a_cache_have_no_effect(op, dtype, device, problem):
    arguments = problem.arguments(dtype)
    arguments["mask"][:, 200:] = arguments["mask"][0] = -np.inf
    clean = attend(device, arguments)
    for junk in np.nan, -np.inf, largest(dtype):
        dirty = arguments | {name: arguments[name].copy() for name in "kv"}
        dirty["k"][:, :, 200:] = dirty["v"][:, :, 200:] = junk
        got = attend(device, dirty)
        assert_near_pytorch(got, dtype, arguments)
        assert device != "cpu" or got.tobytes() == clean.tobytes()


@for_instances(["attention"], ["bf16", "f32"])
@on_both
@pytest.mark.parametrize("masked", [False, True])
def test_scores_and_sums_may_overflow_on_the_way(op, dtype, device, problem, masked):
    plain = replace(problem, mask=problem.mask if masked else None).arguments(dtype)
    q, k, v = (widened(plain[name]) for name in "qkv")
    for changed, scale in [
        ({"v": largest(dtype) * np.minimum(abs(v), 1)}, None),
        ({"q": q * 1e20, "k": k * 1e19}, 1e-37 / 400),
    ]:
        arguments = plain | {name: rounded(x, dtype) for name, x in changed.items()}
        assert np.isfinite(
            widened(assert_agrees(dtype, device, arguments | {"scale": scale}))
        ).all()

    # Scores near 1e50, and then near -1e50: all the weight goes to key 7.
    arguments = plain | {"q": rounded(np.full_like(q, 1e25), dtype)}
    if masked:
        arguments["mask"][:, 7] = 0
    for others, best in (1e25, 2e25), (-2e25, -1e25):
        k[:], k[:, :, 7] = others, best
        got = attend(device, arguments | {"k": rounded(k, dtype)})
        assert (got == plain["v"][0, 0, 7]).all()


@for_instances(["attention"], ["f32"])
def test_a_weight_near_the_least_normal_number_still_counts(op, dtype, device):
    arguments = Problem(1, 1, 1, 40, 2, 8, mask=(2,)).arguments(dtype)
    arguments["q"][:], arguments["mask"][:] = 0, [0, -80]
    arguments["v"][0, 0] = [[0], [1e30]]
    np.testing.assert_allclose(attend(device, arguments), 1e30 * np.exp(-80), rtol=2e-5)


@everywhere
@pytest.mark.parametrize("size", [8, 60_000])
@pytest.mark.parametrize("queries", [2, 140])
def test_scores_that_keep_growing_do_not_overflow(op, dtype, device, size, queries):
    arguments = Problem(1, 1, 1, queries, 1304, 64).arguments(dtype)
    arguments["q"][:] = size
    arguments["k"][:] = rounded(np.linspace(-size, size / 2, 1304)[:, None], dtype)
    arguments["k"][0, 0, 1000] = size
    got = attend(device, arguments).astype(np.float64)
    wanted = arguments["v"][0, 0, 1000].astype(np.float64)
    np.testing.assert_allclose(got[0, 0], np.tile(wanted, (queries, 1)), rtol=2 * dtype.epsilon)


@everywhere
def test_no_keys_give_zeros_and_no_width_gives_a_mean(op, dtype, device):
    assert (attend(device, Problem(1, 2, 2, 5, 0, 8).arguments(dtype)) == 0).all()
    arguments = Problem(1, 1, 1, 5, 2, 0, 8).arguments(dtype)
    mean = rounded(arguments["v"].astype(np.float64).mean(2, keepdims=True), dtype)
    assert (attend(device, arguments) == mean).all()


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (Problem(1, 3, 2, 4, 5, 8), "q's heads must be a multiple of k's"),
        (Problem(1, 3, 0, 4, 5, 8), "q's heads must be a multiple of k's"),
        (Problem(1, 1, 1, 4, 5, 513, 8), "widths must be at most 512"),
        (Problem(1, 1, 1, 4, 5, 8, 513), "widths must be at most 512"),
        (Problem(1, 1, 1, 4, 5, 8, mask=(5, 4)), "mask must broadcast"),
        (Problem(1, 1, 1, 4, 5, 8, mask=(2, 4, 5)), "mask must broadcast"),
        (Problem(1, 1, 1, 4, 5, 8, mask=(1, 1, 1, 4, 5)), "mask must broadcast"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(problem, message):
    with pytest.raises(ValueError, match=f"attention: {message}"):
        kw.attention(**problem.arguments(ELEMENTS["f32"]))


@everywhere
@on_both
def test_a_mask_of_bool_is_one_of_zeros_and_minus_infinity(op, dtype, device, problem):
    arguments = problem.arguments(dtype)
    keep = np.random.default_rng(0).random(problem.mask) < 0.7
    added = attend(device, arguments | {"mask": rounded(np.where(keep, 0, -np.inf), dtype)})
    assert attend(device, arguments | {"mask": keep}).tobytes() == added.tobytes()


def test_a_mask_of_integers_is_refused_rather_than_added():
    arguments = Problem(1, 1, 1, 4, 5, 8).arguments(ELEMENTS["f32"])
    with pytest.raises(TypeError, match="mask"):
        kw.attention(**arguments, mask=np.ones((4, 5), np.uint8))
