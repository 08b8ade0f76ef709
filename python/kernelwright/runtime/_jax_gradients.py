"""Tells JAX how to differentiate a call."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from ._errors import NotCovered
from ._tracing import Rule, Spec
from ._xla import varying_like


def spec_of(value: Any) -> Any:
    """An array's Spec, or any other argument as it is. XLA chooses the layout: no strides count."""
    if isinstance(value, jax.Array | np.ndarray):
        return Spec(value.shape, (0,) * value.ndim, value.dtype.name)
    return value


def differentiable(rule: Rule, function: Callable[..., Any], arguments: Sequence[Any]) -> list[Any]:
    """Calls `function` on the arrays among `arguments`."""
    arrays = [
        jnp.asarray(value)
        for parameter, value in zip(rule.parameters, arguments, strict=True)
        if parameter.kind == "array" and isinstance(value, jax.Array | np.ndarray)
    ]
    call = _without_gradient(function, f"{rule.name} has no gradient")
    # Marked outside the call, so that JAX sums the gradient of an array that devices share.
    return list(call(*varying_like(arrays, arrays)))


def _without_gradient(function: Callable[..., Any], reason: str) -> Any:
    def refuse(*_: Any) -> NoReturn:
        raise NotCovered(reason)

    call = jax.custom_jvp(function)
    call.defjvp(refuse)
    return call
