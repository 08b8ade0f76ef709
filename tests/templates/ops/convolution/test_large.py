"""Offsets past 2^32 elements."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import OPS, assert_expected, on_every_device, on_every_gpu, place
from harness.sparse_memory import fetch, random_halves, reserve, whole
from kernelwright_build.declare.dtypes import ELEMENTS

pytestmark = pytest.mark.large

# Channels, filters and groups: depthwise, small groups, a stem, and a dense layer.
LAYERS = [(64, 64, 64), (64, 64, 8), (3, 64, 1), (64, 64, 1)]


def assert_convolved(x, weight, groups, got):
    arguments = {"x": x, "weight": weight, "padding": 1, "groups": groups}
    assert_expected(OPS["conv"], ELEMENTS["f16"], arguments, got)


@on_every_device
@pytest.mark.parametrize(("channels", "filters", "groups"), LAYERS)
@pytest.mark.parametrize("far", [0, 2], ids=["images", "rows"])
def test_elements_may_lie_more_than_2_to_the_32_apart(device, channels, filters, groups, far):
    memory = reserve((3, 2**19 + 1, 8, 512), device)
    axes = (0, 3, 1, 2) if far == 0 else (1, 3, 0, 2)
    x, out = memory[:, :3, :, :channels], memory[:, 3:6, :, :filters]
    x, out = x.transpose(axes), out.transpose(axes)
    values, weight = random_halves(*x.shape), random_halves(filters, channels // groups, 3, 3)
    kw.copy(place(values, device), out=x)
    kw.conv(x, place(weight, device), padding=1, groups=groups, out=out)
    assert_convolved(values, weight, groups, fetch(out))


@on_every_gpu
@pytest.mark.parametrize(("channels", "filters", "groups"), LAYERS)
@pytest.mark.parametrize("channels_last", [False, True])
def test_the_images_past_2_to_the_32_elements_are_done_too(
    device, channels, filters, groups, channels_last
):
    def as_images(rows, depth):
        if channels_last:
            return rows.reshape((rows.shape[0], 32, 32, depth)).transpose((0, 3, 1, 2))
        return rows.reshape((rows.shape[0], depth, 32, 32))

    images = 2**32 // (filters * 32 * 32) + 4
    x, last = whole(device, images, channels * 32 * 32)
    out = as_images(reserve((images, filters * 32 * 32), device), filters)
    kw.copy(place(np.full((3, *out.shape[1:]), 999, np.float16), device), out=out[-3:])
    weight = random_halves(filters, channels // groups, 3, 3)
    kw.conv(as_images(x, channels), place(weight, device), padding=1, groups=groups, out=out)
    assert_convolved(as_images(last, channels), weight, groups, fetch(out[-3:]))
