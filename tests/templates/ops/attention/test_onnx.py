"""ONNX's cases of Attention. docs/internals/conformance.md lists the outputs that are left out."""

import kernelwright as kw
import numpy as np
from harness.installed import on_every_device, place
from harness.onnx_cases import node_cases
from kernelwright_build.check.buffers import to_numpy
from ml_dtypes import finfo


def result_of(case, device):
    q, k, v, mask, past_k, past_v, lengths = case.inputs + [None] * (7 - len(case.inputs))
    given, is_packed = case.attributes.get, q.ndim == 3

    def by_head(x, past, heads):
        if is_packed:
            x = x.reshape(*x.shape[:2], given(heads), -1).transpose(0, 2, 1, 3)
        return x if past is None else np.concatenate([past, x], 2)

    q = by_head(q, None, "q_num_heads")
    k, v = by_head(k, past_k, "kv_num_heads"), by_head(v, past_v, "kv_num_heads")
    queries, keys, past = q.shape[2], k.shape[2], 0 if past_k is None else past_k.shape[2]
    causal, left = bool(given("is_causal")), given("left_window_size", -1)
    if mask is not None:  # it may stop at the longest sequence
        mask = np.pad(mask, [(0, 0)] * (mask.ndim - 1) + [(0, keys - mask.shape[-1])])
    if left >= 0 and (not causal or (past + queries > keys and past)):
        ahead = np.arange(keys) - np.arange(past, past + queries)[:, None]
        mask, causal, left = (ahead >= -left) & (ahead <= given("right_window_size", 0)), False, -1
    elif causal and past:
        lengths = np.full(len(q), past + queries)
    result = kw.attention(
        *(place(x, device) for x in (q, k, v, mask)),
        causal,
        given("scale"),
        window=left + 1 or None,
        softcap=given("softcap"),
        lengths=place(lengths, device),
    )
    y = to_numpy(result)
    return y.transpose(0, 2, 1, 3).reshape(len(q), queries, -1) if is_packed else y


@on_every_device
def test_attention_gives_the_results_of_onnxs_cases(device):
    cases = node_cases("Attention")
    assert len(cases) >= 75
    for case in cases:
        got, wanted = result_of(case, device), case.outputs[0]
        assert got.dtype == wanted.dtype
        # In 16 bits, ONNX's own answer has rounded its scores, its weights and their sum.
        rtol = max(case.rtol, 2 * float(finfo(got.dtype).eps))
        wide = got.astype(np.float64), wanted.astype(np.float64)
        np.testing.assert_allclose(*wide, rtol, case.atol, err_msg=case.name)
