"""Keeps true what JAX's types say of how arrays lie across devices. An op takes them whole."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec


def as_operands(arrays: Sequence[Any]) -> list[Any]:
    """Gathered along a mesh's explicit axes, and varying alike along its manual ones."""
    return varying_like(arrays, list(map(_gathered, arrays)))


def _gathered(array: Any) -> Any:
    sharding = jax.typeof(array).sharding
    if not any(sharding.spec):
        return array
    home = (
        jax.sharding
        if hasattr(jax.sharding, "reshard")
        else import_module("jax.experimental.shard")
    )
    return home.reshard(array, NamedSharding(sharding.mesh, PartitionSpec()))


def varying_like(models: Sequence[Any], arrays: Sequence[Any]) -> list[Any]:
    """Under jax.shard_map, marks each array as differing between devices wherever a model does."""
    axes = frozenset[Any]().union(*map(_varying_axes, models))
    return [_vary(array, tuple(axes - _varying_axes(array))) for array in arrays]


def _varying_axes(array: Any) -> frozenset[Any]:
    kind = jax.typeof(array)
    return frozenset(kind.mat.varying if hasattr(kind, "mat") else kind.vma)


def _vary(array: Any, axes: tuple[Any, ...]) -> Any:
    if not axes:
        return array
    lax: Any = jax.lax  # pcast replaced pvary in JAX 0.8
    return lax.pcast(array, axes, to="varying") if hasattr(lax, "pcast") else lax.pvary(array, axes)
