"""Keeps `grad` of `vmap` from storing a shared input's gradient once for each member of the batch.

jax.vmap of a jax.custom_vjp does that, and adds them up afterwards. Only a primitive can see the
batch before it does, so this one stands for a function, and is that function to all else.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ._sharding import varying_like

_Function = Callable[..., list[Any]]
_MOST_GROWTH = 4  # of such a stack over the call's own arrays, up to which it is the quicker way

_call = Primitive(f"{__name__.rsplit('.', 3)[0]}_call")
_call.multiple_results = True


def batchable(function: _Function, *arrays: Any) -> list[Any]:
    results = tuple(jax.make_jaxpr(function)(*arrays).out_avals)
    return list(_call.bind(*arrays, function=function, results=results))


def _run(*arrays: Any, function: _Function, results: Sequence[Any]) -> list[Any]:
    return function(*arrays)


def _with_tangents(arrays: Sequence[Any], tangents: Sequence[Any], **call: Any) -> Any:
    moving = [k for k, tangent in enumerate(tangents) if not isinstance(tangent, ad.Zero)]
    function = partial(_with_some, call["function"], arrays, moving)
    return jax.jvp(function, [arrays[k] for k in moving], [tangents[k] for k in moving])


def _with_some(function: _Function, arrays: Sequence[Any], places: list[int], *some: Any) -> Any:
    changed = dict(zip(places, some, strict=True))
    return function(*(changed.get(k, array) for k, array in enumerate(arrays)))


def _is_real(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.floating))


def _batched(
    batch: Any, arrays: Sequence[Any], axes: Sequence[Any], function: _Function, results: Any
) -> Any:
    if all(axis is None for axis in axes):
        return batchable(function, *arrays), [None] * len(results)
    pairs = list(zip(arrays, axes, strict=True))
    arrays = [array if axis is None else jnp.moveaxis(array, axis, 0) for array, axis in pairs]
    mapped = jax.vmap(function, [None if axis is None else 0 for axis in axes])
    shared = [k for k, (array, axis) in enumerate(pairs) if axis is None and _is_real(array)]
    stack = batch.size * sum(arrays[k].size for k in shared)
    own = sum(a.size for a in arrays) + batch.size * sum(math.prod(r.shape) for r in results)
    if isinstance(stack + own, int) and stack <= _MOST_GROWTH * own:
        return batchable(mapped, *arrays), [0] * len(results)
    summing = jax.custom_vjp(mapped)
    in_batch = [k for k, axis in enumerate(axes) if axis is not None]
    summing.defvjp(
        lambda *arrays: (mapped(*arrays), arrays), partial(_pull_back, function, shared, in_batch)
    )
    return batchable(summing, *arrays), [0] * len(results)


def _pull_back(
    function: _Function, shared: list[int], in_batch: list[int], arrays: Any, grads: Any
) -> tuple[Any, ...]:
    """One member after another, with the shared inputs' gradients summed in at least f32."""

    def add_member(totals: list[Any], member: Any) -> Any:
        whole = partial(_with_some, function, arrays, [*shared, *in_batch])
        found = jax.vjp(whole, *(arrays[k] for k in shared), *member[0])[1](member[1])
        own = [g if _is_real(g) else None for g in found[len(shared) :]]
        return [total + g.astype(total.dtype) for total, g in zip(totals, found, strict=False)], own

    zeros = [
        jnp.zeros(arrays[k].shape, jnp.promote_types(arrays[k].dtype, np.float32)) for k in shared
    ]
    members = [arrays[k] for k in in_batch], grads
    totals, stacks = jax.lax.scan(add_member, varying_like(arrays, zeros), members)
    found = {k: total.astype(arrays[k].dtype) for k, total in zip(shared, totals, strict=True)}
    return tuple(map((found | dict(zip(in_batch, stacks, strict=True))).get, range(len(arrays))))


_call.def_impl(_run)
_call.def_abstract_eval(lambda *arrays, function, results: list(results))
mlir.register_lowering(_call, mlir.lower_fun(_run, multiple_results=True))
ad.primitive_jvps[_call] = _with_tangents
batching.fancy_primitive_batchers[_call] = _batched
