"""Caches, pages and ragged batches give what one plain call for each sequence does in f64."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import assert_agrees, for_instances, place
from kernelwright_build.check.buffers import to_numpy
from kernelwright_build.check.numbers import rounded, widened

OPTIONS = [{}, {"causal": True}, {"causal": True, "window": 70, "softcap": 1.5}]
with_options = pytest.mark.parametrize("options", OPTIONS, ids=["all", "causal", "local"])


def drawn(dtype, *shapes):
    source = np.random.default_rng(shapes[0])
    return [rounded(source.normal(size=shape), dtype) for shape in shapes]


def one_sequence(q, k, v, causal=False, window=10**6, softcap=None):
    """Each is [head, token, width], and the queries are the last tokens."""
    q, k, v = (np.repeat(widened(x), len(q) // len(x), 0) for x in (q, k, v))
    scores = q @ k.swapaxes(1, 2) / np.sqrt(q.shape[-1])
    weights = np.exp(softcap * np.tanh(scores / softcap) if softcap else scores)
    diagonal = k.shape[1] - q.shape[1]
    weights = np.triu(np.tril(weights, diagonal), diagonal - window + 1) if causal else weights
    return weights @ v / np.maximum(weights.sum(-1, keepdims=True), 1e-300)


def assert_close(got, wanted, dtype):
    bound = 4 * dtype.epsilon + 64 * dtype.acc.epsilon  # for values up to 4, and for the scores
    np.testing.assert_allclose(widened(got), wanted, rtol=0, atol=bound)


@for_instances(["attention"])
@with_options
@pytest.mark.parametrize(("queries", "width"), [(1, 128), (3, 64), (150, 128), (140, 256)])
def test_new_tokens_stand_at_the_end_of_their_cache(op, dtype, device, options, queries, width):
    lengths = np.array([700, 0, 2, 333])
    q, k, v = drawn(dtype, (4, 4, queries, width), *[(4, 2, 704, width)] * 2)
    for b, length in enumerate(lengths):
        k[b, :, length:] = v[b, :, length:] = np.nan
    got = assert_agrees(op, dtype, device, q=q, k=k, v=v, lengths=lengths, **options)
    for b, n in enumerate(lengths):
        assert_close(got[b], one_sequence(q[b], k[b, :, :n], v[b, :, :n], **options), dtype)


@for_instances(["paged_attention"])
@with_options
@pytest.mark.parametrize(
    ("slots", "queries", "width"), [(1, 1, 128), (16, 2, 64), (37, 1, 200), (256, 40, 128)]
)
def test_pages_of_any_size_are_read_in_order(op, dtype, device, options, slots, queries, width):
    lengths, entries = np.array([700, 0, 333], np.int32), -(-700 // slots)
    q, k, v = drawn(dtype, (3, 4, queries, width), *[(3 * entries, slots, 2, width)] * 2)
    table = np.random.default_rng(0).permutation(3 * entries).reshape(3, entries)
    used = np.where(np.arange(entries) * slots < lengths[:, None], table, -1)
    arrays = {"q": q, "k_pages": k, "v_pages": v, "table": used, "lengths": lengths}
    got = assert_agrees(op, dtype, device, **arrays, **options)
    for b, n in enumerate(lengths):
        own = (x[table[b]].reshape(-1, 2, width)[:n].swapaxes(0, 1) for x in (k, v))
        assert_close(got[b], one_sequence(q[b], *own, **options), dtype)


@for_instances(["ragged_attention"])
@with_options
@pytest.mark.parametrize("width", [64, 128, 256])
def test_a_ragged_batchs_sequences_do_not_meet(op, dtype, device, options, width):
    offsets = np.cumsum([3, 1, 0, 300, 17, 0, 128, 1, 190])
    q, k, v = drawn(dtype, (650, 4, width), *[(650, 2, width)] * 2)
    got = assert_agrees(op, dtype, device, q=q, k=k, v=v, offsets=offsets, **options)
    wanted = np.zeros(q.shape)
    for own in map(slice, offsets[:-1], offsets[1:]):
        by_head = (x[own].swapaxes(0, 1) for x in (q, k, v))
        wanted[own] = one_sequence(*by_head, **options).swapaxes(0, 1)
    assert_close(got, wanted, dtype)


@for_instances(["paged_attention"], ["f16"])
def test_a_page_out_of_range_is_a_fault_that_spoils_only_its_sequence(op, dtype, device):
    q, pages = drawn(dtype, (2, 2, 1, 64), (4, 16, 1, 64))
    table, lengths = np.array([[0, 1], [2, 4]]), np.array([30, 30])
    out = place(np.zeros_like(q), device)
    with pytest.raises(ValueError, match="located outside"):
        kw.paged_attention(*(place(x, device) for x in (q, pages, pages, table, lengths)), out=out)
        kw.synchronize(device)
    assert np.isfinite(to_numpy(out)[0]).all() and np.isnan(to_numpy(out)[1]).all()
