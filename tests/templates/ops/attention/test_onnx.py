"""ONNX's cases of Attention. docs/internals/conformance.md lists those that are left out."""

import kernelwright as kw
import numpy as np
from harness.installed import on_every_device, place
from harness.onnx_cases import node_cases
from kernelwright_build.check.buffers import to_numpy
from ml_dtypes import finfo


def inputs_of(case):
    """q, k, v, the mask, past keys, past values, and the lengths without padding."""
    return case.inputs + [None] * (7 - len(case.inputs))


def can_be_said(case):
    *_, past, _, lengths = inputs_of(case)
    window = max(case.attributes.get(f"{side}_window_size", -1) for side in ("left", "right"))
    shifts_diagonal = past is not None and case.attributes.get("is_causal")
    return lengths is None and window < 0 and not (shifts_diagonal or "softcap" in case.attributes)


def result_of(case, device):
    q, k, v, mask, past_k, past_v, _ = inputs_of(case)
    is_packed = q.ndim == 3

    def by_head(x, past, heads):
        if is_packed:
            x = x.reshape(*x.shape[:2], case.attributes[heads], -1).transpose(0, 2, 1, 3)
        return place(x if past is None else np.concatenate([past, x], 2), device)

    if mask is not None and mask.dtype == bool:
        mask = np.where(mask, 0, -np.inf).astype(q.dtype)
    result = kw.attention(
        by_head(q, None, "q_num_heads"),
        by_head(k, past_k, "kv_num_heads"),
        by_head(v, past_v, "kv_num_heads"),
        place(mask, device),
        bool(case.attributes.get("is_causal")),
        case.attributes.get("scale"),
    )
    y = to_numpy(result)
    return y.transpose(0, 2, 1, 3).reshape(*q.shape[:2], -1) if is_packed else y


@on_every_device
def test_attention_gives_the_results_of_onnxs_cases(device):
    cases = list(filter(can_be_said, node_cases("Attention")))
    assert len(cases) >= 60
    for case in cases:
        got, wanted = result_of(case, device), case.outputs[0]
        assert got.dtype == wanted.dtype
        # In 16 bits, ONNX's own answer has rounded its scores, its weights and their sum.
        rtol = max(case.rtol, 2 * float(finfo(got.dtype).eps))
        wide = got.astype(np.float64), wanted.astype(np.float64)
        np.testing.assert_allclose(*wide, rtol, case.atol, err_msg=case.name)
