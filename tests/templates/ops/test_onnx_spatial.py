"""ONNX's node cases for the pools, the norms, rope, softmax and gelu, in both memory orders."""

from importlib.metadata import version

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import on_every_device, place
from harness.onnx_cases import node_cases
from kernelwright_build.check.buffers import to_numpy
from packaging.version import Version

pytestmark = pytest.mark.xdist_group("onnx")

# docs/internals/conformance.md says why.
LEFT_OUT = {
    "test_maxpool_2d_uint8",
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
}
WHOLE_RESIZES = {
    f"test_resize_upsample_scales_nearest{axes}" for axes in ("", "_axes_2_3", "_axes_3_2")
}


def window(x, kernel_shape, strides=None, dilations=None, pads=None, auto_pad="", ceil_mode=0):
    rank = len(kernel_shape)
    taps, steps, gaps = (np.array(v or [1] * rank) for v in (kernel_shape, strides, dilations))
    sides = np.reshape(pads or [0] * 2 * rank, (2, rank))
    if auto_pad.startswith("SAME"):
        space = np.array(x.shape[2:])
        total = np.maximum((-(-space // steps) - 1) * steps + (taps - 1) * gaps + 1 - space, 0)
        sides = np.array([total // 2, total - total // 2])[:: 1 if "UPPER" in auto_pad else -1]
    padding = list(map(tuple, sides.T.tolist()))
    return taps.tolist(), steps.tolist(), padding, gaps.tolist(), bool(ceil_mode)


def max_pool(x, storage_order=0, **attributes):
    return kw.max_pool(x, *window(x, **attributes))


def avg_pool(x, count_include_pad=0, **attributes):
    return kw.avg_pool(x, *window(x, **attributes), bool(count_include_pad))


def resize(x, roi, scales, mode, axes=range(4)):
    by_axis = dict(zip(axes, to_numpy(scales).astype(int).tolist(), strict=True))
    return kw.upsample(x, (by_axis[2], by_axis[3]))


def batch_norm(x, weight, bias, mean, var, epsilon=1e-5, training_mode=0, momentum=0.9):
    if not training_mode:
        return kw.batch_norm(x, mean, var, weight, bias, epsilon)
    y, *found = kw.batch_norm_training(x, weight, bias, epsilon)
    pairs = zip((mean, var), found, strict=True)
    return y, *(kw.add(kw.mul(old, momentum), kw.mul(new, 1 - momentum)) for old, new in pairs)


def group_norm(x, weight, bias, num_groups, epsilon=1e-5):
    return kw.group_norm(x, num_groups, weight, bias, epsilon)


def over_last_axes(norm):
    def run(x, *parameters, axis=-1, epsilon=1e-5):
        rows = kw.copy(x).reshape((*x.shape[:axis], -1))
        return norm(rows, *(kw.copy(p).reshape(-1) for p in parameters), epsilon).reshape(x.shape)

    return run


def rope(x, cos, sin, ids=None, interleaved=0, rotary_embedding_dim=None, num_heads=None):
    if ids is not None:
        device = str(x.device)
        cos, sin = (place(to_numpy(table)[to_numpy(ids)], device) for table in (cos, sin))
    whole = kw.copy(x)  # what lies past rotary_embedding_dim stays as it is
    source, target = (
        (a.reshape((*a.shape[:2], num_heads, -1)).transpose(0, 2, 1, 3) if num_heads else a)
        for a in (kw.copy(x), whole)
    )
    turned = (..., slice(rotary_embedding_dim))
    kw.rope(source[turned], cos[:, None], sin[:, None], bool(interleaved), out=target[turned])
    return whole


OPERATORS = {
    "MaxPool": max_pool,
    "AveragePool": avg_pool,
    "GlobalMaxPool": lambda x: kw.max_pool(x, x.shape[2:]),
    "GlobalAveragePool": lambda x: kw.avg_pool(x, x.shape[2:]),
    "Upsample": lambda x, scales, mode: resize(x, None, scales, mode),
    "Resize": resize,
    "BatchNormalization": batch_norm,
    "GroupNormalization": group_norm,
    "InstanceNormalization": lambda *arrays, epsilon=1e-5: kw.instance_norm(*arrays, epsilon),
    "LayerNormalization": over_last_axes(kw.layer_norm),
    "RMSNormalization": over_last_axes(kw.rms_norm),
    "RotaryEmbedding": rope,
    "Softmax": kw.softmax,
    "Gelu": kw.gelu,
}
MODULES = {
    f"{kind}Normalization": f"{kind.lower()}_normalization" for kind in ("Batch", "Instance")
}


def outputs_of(operator, case, device, channels_last=False):
    inputs = [None if a is None else kw.asarray(a, device) for a in case.inputs]
    if channels_last and (rank := inputs[0].ndim) > 2:
        stored = kw.copy(inputs[0].transpose(0, *range(2, rank), 1))
        inputs[0] = stored.transpose(0, rank - 1, *range(1, rank - 1))
    outputs = OPERATORS[operator](*inputs, **case.attributes)
    return [to_numpy(output) for output in (outputs if isinstance(outputs, tuple) else [outputs])]


@on_every_device
@pytest.mark.parametrize("operator", OPERATORS)
def test_an_operators_node_cases_pass(operator, device):
    cases = [
        case
        for case in node_cases(operator, MODULES.get(operator))
        if (case.name in WHOLE_RESIZES if operator == "Resize" else case.name not in LEFT_OUT)
    ]
    assert cases
    for case in cases:
        for channels_last in (False, True):
            outputs = outputs_of(operator, case, device, channels_last)
            for got, expected in zip(outputs, case.outputs, strict=False):
                assert (got.shape, got.dtype) == (expected.shape, expected.dtype), case.name
                np.testing.assert_allclose(got, expected, case.rtol, case.atol, err_msg=case.name)


@on_every_device
def test_the_average_that_is_left_out_differs_only_where_a_window_overhangs(device):
    (case,) = (case for case in node_cases("AveragePool") if case.name in LEFT_OUT)
    (got,), (expected,) = outputs_of("AveragePool", case, device), case.outputs
    inside = (..., *[slice(-1)] * 3)
    np.testing.assert_allclose(got[inside], expected[inside], case.rtol, case.atol)
    # Up to onnx 1.23 the case's values were PyTorch's throughout.
    is_newer = Version(version("onnx")) >= Version("1.24")
    assert np.allclose(got, expected, case.rtol, case.atol) != is_newer
