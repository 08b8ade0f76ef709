"""Puts a state dict on a device, laid out as the networks run fastest."""

from collections.abc import Mapping
from typing import Any

import kernelwright as kw


def channels_last(x: kw.Array, dtype: Any) -> kw.Array:
    """A copy of [batch, channel, height, width] in which channels are the fastest axis."""
    batch, channels, height, width = x.shape
    copy = kw.empty((batch, height, width, channels), dtype, x.device).transpose(0, 3, 1, 2)
    return kw.cast(x, dtype, out=copy)


def load(state: Mapping[str, Any], dtype: Any, device: str | None) -> dict[str, kw.Array]:
    """`state` holds arrays of any library, on any device. Filters become channels-last."""
    arrays = ((name, kw.asarray(values, device)) for name, values in state.items())
    return {
        name: channels_last(array, dtype) if array.ndim == 4 else kw.cast(array, dtype)
        for name, array in arrays
    }
