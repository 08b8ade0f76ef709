"""sort, topk, sample and index_add on long rows, ties and skewed data, and on ONNX's cases."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import for_instances, on_every_device
from harness.onnx_cases import node_cases
from kernelwright_build.declare.dtypes import ELEMENTS

from templates.ops.sorting import long_rows


@for_instances(["sort"], ELEMENTS)
def test_long_rows_are_sorted_stably_and_keep_their_bits(op, dtype, device):
    shapes = [(2, 8300), (140_001,), (9, 4096), (700, 33), (7, 3001), (2, 5003)]
    long_rows.check_sort(kw, device, dtype.name, shapes)


@for_instances(["sort"], ["i32", "i64"])
@pytest.mark.parametrize("descending", [False, True])
def test_keys_may_agree_in_some_digits(op, dtype, device, descending):
    x = np.random.default_rng(0).integers(0, 200, (5, 66_001)).astype(dtype.numpy)
    x[1] -= 100  # the upper digits follow from the sign
    x[2] = x[2] << 16 | 0x1234
    x[3, -1], x[4, 0] = 1 << 16, -(1 << 20)  # one key differs
    results = kw.sort(kw.asarray(x, device), descending)
    long_rows.assert_are_first(results, x, descending, None)


@for_instances(["topk"], ELEMENTS)
def test_topk_is_the_start_of_a_sort_for_any_k(op, dtype, device):
    problems = [(50_257, k) for k in (0, 1, 17, 50, 1000, 5000, 20_000)] + [(500, 16), (300, 99)]
    long_rows.check_topk(kw, device, dtype.name, problems)


@for_instances(["index_add"], ELEMENTS)
def test_index_add_sums_runs_of_any_length(op, dtype, device):
    problems = [(300_000, 1000, 1), (9000, 70, 40), (9000, 10**5, 3), (40, 9, 4100)]
    long_rows.check_index_add(kw, device, dtype.name, problems)


def index_added(device, table, index, values):
    arrays = [kw.asarray(np.array(array), device) for array in (table, index, values)]
    kw.index_add(*arrays)
    return arrays[0].numpy()


@on_every_device
@pytest.mark.parametrize("width", [1, 32])
def test_index_add_neither_overflows_on_the_way_nor_stalls(device, width):
    values = np.repeat(np.float16([32000, -32000]), 4)[:, None].repeat(width, 1)
    assert (index_added(device, np.ones((1, width), "f2"), [0] * 8, values) == 1).all()
    tenths = np.full((2**17, width), 0.1, "f4")
    total = index_added(device, np.zeros((2, width), "f4"), np.ones(2**17, "i4"), tenths)
    np.testing.assert_allclose(total[:, 0], [0, 2**17 / 10], rtol=2e-6)


@for_instances(["index_add"], ["f32", "f64"])
@pytest.mark.parametrize(("width", "rows"), [(1, 4), (32, 4), (3, 200)])
def test_index_add_redoes_only_the_sums_that_overflow(op, dtype, device, width, rows):
    big, tiny = np.finfo(dtype.numpy).max, np.finfo(dtype.numpy).tiny
    sums = [[-big, big, big, big, -big], [tiny] * 5, [0, big, big, 0, 0], [0, 1, np.nan, 1, 1]]
    sums = np.array(sums, dtype.numpy)[..., None].repeat(width, 2)
    table = np.pad(sums[:, 0], [(0, rows - 4), (0, 0)])
    got = index_added(device, table, np.arange(16).reshape(4, 4) // 4, sums[:, 1:])
    assert not got[4:].any()
    np.testing.assert_allclose(got[:4, -1], [big, 5 * tiny, np.inf, np.nan], rtol=1e-6)


@on_every_device
@pytest.mark.parametrize(("width", "rows"), [(1, 3), (32, 3), (1, 8191)])
@pytest.mark.parametrize("past_end", [0, 2, 2 - 2**14, 2**40 + 2])
def test_a_bad_index_is_skipped_even_among_those_that_share_its_low_bits(
    device, width, rows, past_end
):
    table, index = kw.asarray(np.zeros((rows, width), "f4"), device), np.ones(999, int)
    index[100:900:2] = rows + past_end
    with pytest.raises(ValueError, match=r"index_add: index -?\d+ .*is out of range"):
        kw.index_add(table, *(kw.asarray(a, device) for a in (index, np.ones((999, width), "f4"))))
        table.numpy()
    assert table.numpy()[:, -1].tolist() == [0, 599] + [0] * (rows - 2)


@on_every_device
@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, [0, 1, 2, 4, 5]),
        ({"temperature": 0.5}, [0, 1, 2, 4, 5]),
        ({"top_k": 3}, [0, 1, 4]),
        ({"top_p": 0.5}, [1, 4]),
        ({"top_p": 0.7}, [0, 1, 4]),
        ({"top_k": 3, "top_p": 0.7}, [1, 4]),
        ({"top_p": 0}, [4]),
        ({"temperature": 0}, [4]),
    ],
)
def test_tokens_are_drawn_as_often_as_they_are_likely(device, options, kept):
    odds, rows = np.array([0.15, 0.25, 0.15, 0, 0.4, 0.05]), 20_000
    with np.errstate(divide="ignore"):
        logits = np.tile(np.log(odds, dtype="f4"), (rows, 1))
    counts = np.bincount(kw.sample(kw.asarray(logits, device), 7, **options).numpy(), minlength=6)
    assert np.flatnonzero(counts).tolist() == kept
    weights = odds[kept] ** (1 / (options.get("temperature") or 1))
    expected = rows * weights / weights.sum()
    assert ((counts[kept] - expected) ** 2 / expected).sum() < 18.5  # chi-squared, at p = 0.001


@on_every_device
def test_a_rows_token_depends_only_on_the_seed_and_its_place_in_the_stream(device):
    logits = np.zeros((6, 50_257), "f4")
    tokens = kw.sample(logits, 3, offset=10)
    assert len(set(tokens)) == 6 and not set(tokens) & set(kw.sample(logits, 4, offset=10))
    later = kw.sample(kw.asarray(logits[2:], device), 3, kw.asarray(np.array(12), device))
    np.testing.assert_array_equal(later.numpy(), tokens[2:])


@pytest.mark.xdist_group("onnx")
@on_every_device
def test_onnxs_cases_of_topk_pass(device):
    cases = [c for c in node_cases("TopK") if c.inputs[0].dtype.name in ("float32", "int64")]
    assert len(cases) > 3
    for case in cases:
        (x, (k,)), axis = case.inputs, case.attributes.get("axis", -1)
        rows = kw.asarray(np.moveaxis(x, axis, -1), device)
        results = kw.topk(rows, int(k)) if case.attributes.get("largest", 1) else kw.sort(rows)
        for got, expected in zip(results, case.outputs, strict=True):
            got = np.moveaxis(got.numpy()[..., :k], -1, axis)
            np.testing.assert_array_equal(got, expected, case.name)


@pytest.mark.xdist_group("onnx")
@on_every_device
def test_onnxs_scatters_that_add_pass(device):
    nd, (elements, *_) = (
        [case for case in node_cases(name) if case.attributes.get("reduction") == "add"]
        for name in ("ScatterND", "ScatterElements")
    )
    assert nd
    for case in nd:
        table, index, values = case.inputs
        flat = np.ravel_multi_index(index.T, table.shape[: index.shape[1]], mode="wrap")
        got = index_added(device, table.reshape(-1, *values.shape[1:]), flat, values)
        np.testing.assert_allclose(got.reshape(table.shape), case.outputs[0], case.rtol)
    got = index_added(device, *(row for (row,) in elements.inputs))
    np.testing.assert_allclose(got, elements.outputs[0][0], elements.rtol)
