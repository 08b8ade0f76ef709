"""Registers the ops with XLA, and makes the JAX functions that call them."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from .. import _core
from .._backends import device_count
from .._errors import BackendUnavailable
from .._manifest import manifest
from .._sizes import Sizes
from ._sharding import varying_like

# The first whose foreign function interface tells a handler which GPU it is on.
OLDEST_JAX = "0.6"
IS_SUPPORTED = jax.__version_info__ >= tuple(map(int, OLDEST_JAX.split(".")))

HOST = 1  # DLPack's number for the CPU
_PACKAGE = __name__.rsplit(".", 3)[0]
_XLA_PLATFORMS = {"cpu": "cpu", "cuda": "CUDA"}  # by the name that we and JAX give the backend


def _register(backend: str) -> dict[str, int]:
    """Gives DLPack's number for the `platform` of JAX's devices of this backend, if it has any."""
    try:
        platform = jax.local_devices(backend=backend)[0].platform
    except RuntimeError:
        return {}
    try:
        count, why_not = device_count(backend), f"XLA chose a device that {backend} does not have"
    except BackendUnavailable as error:
        count, why_not = 0, str(error)
    dlpack_device = manifest()["backends"][backend]["dlpack_devices"][0]
    handler = _core.xla_handler(dlpack_device, count, why_not)
    for name in _core.ops:
        jax.ffi.register_ffi_target(f"{_PACKAGE}.{name}", handler, _XLA_PLATFORMS[backend])
    return {platform: dlpack_device}


_DLPACK_DEVICES = _register("cpu") | _register("cuda") if IS_SUPPORTED else {}


def device_of(array: Any) -> tuple[int, int] | None:
    """One of a concrete array's devices, as DLPack numbers it; None if XLA runs no ops there."""
    device = next(iter(array.sharding.addressable_devices))
    if device.platform not in _DLPACK_DEVICES:
        return None
    return _DLPACK_DEVICES[device.platform], device.local_hardware_id or 0


@lru_cache(maxsize=256)
def compiled(name: str, words: bytes, results: tuple[tuple[Sizes, str], ...]) -> Callable[..., Any]:
    """A function from an op's arrays to a list of its results. `words` has its other arguments."""

    def call(*arrays: Any) -> list[Any]:
        shapes = [jax.ShapeDtypeStruct(shape, jax.numpy.dtype(dtype)) for shape, dtype in results]
        # The handler takes the axes that jax.vmap adds for a batch.
        target = jax.ffi.ffi_call(f"{_PACKAGE}.{name}", shapes, vmap_method="expand_dims")
        return varying_like(arrays, target(*arrays, op=name, words=np.frombuffer(words, np.int64)))

    call.__name__ = call.__qualname__ = name
    jitted: Callable[..., Any] = jax.jit(call, inline=True)
    return jitted
