"""ONNX's node cases for Conv."""

import kernelwright as kw
import numpy as np
from harness.installed import for_instances, place
from harness.onnx_cases import node_cases
from kernelwright_build.check.buffers import to_numpy
from kernelwright_build.check.numbers import rounded, widened


def padding_of(attributes, space, taps, strides):
    if attributes.get("auto_pad", "NOTSET") == "NOTSET":
        pads = attributes.get("pads", [0] * 2 * len(space))
        return list(zip(pads[: len(space)], pads[len(space) :], strict=True))
    axes = zip(space, taps, strides, strict=True)
    totals = [max((size - 1) // step * step + length - size, 0) for size, length, step in axes]
    sides = [(total // 2, total - total // 2) for total in totals]
    return {"SAME_UPPER": sides, "SAME_LOWER": [pair[::-1] for pair in sides]}[
        attributes["auto_pad"]
    ]


@for_instances(["conv"])
def test_every_case_of_onnx_gives_its_result(op, dtype, device):
    """Their numbers are small integers, so each result is exact but for its last rounding."""
    for case in node_cases("Conv"):
        x, weight = case.inputs[:2]
        strides = case.attributes.get("strides", [1] * (x.ndim - 2))
        got = kw.conv(
            *(place(rounded(array, dtype), device) for array in case.inputs),
            stride=strides,
            padding=padding_of(case.attributes, x.shape[2:], weight.shape[2:], strides),
            dilation=case.attributes.get("dilations", 1),
            groups=case.attributes.get("group", 1),
        )
        wanted = widened(rounded(case.outputs[0], dtype))
        np.testing.assert_array_equal(widened(to_numpy(got)), wanted, case.name, strict=True)
