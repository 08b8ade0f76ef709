"""Tells JAX how to differentiate a call: by the backward that its declaration names, or not."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from . import _gradients
from ._errors import NotCovered
from ._tracing import Parameter, Rule, Spec
from ._xla import varying_like


def spec_of(parameter: Parameter, value: Any) -> Any:
    """An array's Spec, or any other argument as it is. Layouts are XLA's, so strides are left 0."""
    if parameter.kind == "array" and isinstance(value, jax.Array | np.ndarray):
        return Spec(value.shape, (0,) * value.ndim, value.dtype.name)
    return value


def differentiable(rule: Rule, function: Callable[..., Any], arguments: Sequence[Any]) -> list[Any]:
    """Calls `function` on the arrays among `arguments`."""
    specs = list(map(spec_of, rule.parameters, arguments))
    arrays = [jnp.asarray(a) for a, s in zip(arguments, specs, strict=True) if isinstance(s, Spec)]
    reason = _gradients.why_none(rule)
    call = _refusing(function, reason) if reason else _with_backward(function, rule, specs)
    # Marked outside the call, so that JAX sums the gradient of an array that devices share.
    return list(call(*varying_like(arrays, arrays)))


def _refusing(function: Callable[..., Any], reason: str) -> Any:
    def refuse(*_: Any) -> NoReturn:
        raise NotCovered(reason)

    call = jax.custom_jvp(function)
    call.defjvp(refuse)
    return call


def _with_backward(function: Callable[..., Any], rule: Rule, specs: Sequence[Any]) -> Any:
    inputs = {p.name: s for p, s in zip(rule.parameters, specs, strict=True) if isinstance(s, Spec)}

    def forward(*primals: Any) -> tuple[list[Any], Any]:
        results = call(*(primal.value for primal in primals))
        values = (primal.value for primal in primals)
        arguments = [next(values) if isinstance(spec, Spec) else spec for spec in specs]
        kept = _gradients.to_keep(rule, arguments, specs, results)
        names = [*inputs, *(result.name for result in rule.results)]
        arrays = {name: kept.pop(name) for name in names if name in kept}
        needed = [name for name, primal in zip(inputs, primals, strict=True) if primal.perturbed]
        # JAX takes a Partial's arguments for the arrays to save, and leaves its function alone.
        return results, jax.tree_util.Partial(partial(backward, needed, kept), arrays)

    def backward(
        needed: Sequence[str], rest: Mapping[str, Any], arrays: Mapping[str, Any], grads: Any
    ) -> tuple[Any, ...]:
        flowing = [grad for grad in grads if not isinstance(grad, SymbolicZero)]
        if not flowing:
            return (None,) * len(inputs)
        grads = [jnp.zeros(g.shape, g.dtype) if isinstance(g, SymbolicZero) else g for g in grads]
        wanted = {name: inputs[name] for name in needed}
        kept = {**rest, **{name: jnp.asarray(array) for name, array in arrays.items()}}
        grads = varying_like(flowing, list(map(jnp.asarray, grads)))
        found = _gradients.gradients(rule, jnp, grads, kept, wanted)
        return tuple(found[n].astype(s.dtype) if n in found else None for n, s in inputs.items())

    call = jax.custom_vjp(function)
    call.defvjp(forward, lambda saved, grads: saved(grads), symbolic_zeros=True)
    return call
