"""Runs the backward that a declaration names, on the arrays of any framework."""

import importlib
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from ._errors import NotCovered
from ._tracing import Rule, Spec

_OPS = importlib.import_module(".ops", __package__)


def why_none(rule: Rule) -> str | None:
    """Why an op has no gradient, if it has none."""
    if rule.backward is None:
        return f"{rule.name} has no gradient: its declaration names no backward"
    missing = [name for name in rule.backward.calls if not hasattr(_OPS, name)]
    if missing:
        return f"{rule.name}'s gradient needs ops that this build lacks: {', '.join(missing)}"
    return None


def to_keep(
    rule: Rule, arguments: Sequence[Any], specs: Sequence[Any], results: Sequence[Any]
) -> dict[str, Any]:
    """What the backward takes of a call. `specs` is `arguments` with a Spec for each array."""
    kept = {}
    if rule.backward:
        names = [parameter.name for parameter in (*rule.parameters, *rule.results)]
        values = dict(zip(names, (*arguments, *results), strict=True))
        kept = {name: values[name] for name in rule.backward.takes if name in values}
        if any(name not in kept and name != "needed" for name in rule.backward.takes):
            sizes = rule.sizes(specs)
            kept |= {n: sizes[n] for n in rule.backward.takes if n in sizes and n not in kept}
    return kept


def gradients(
    rule: Rule,
    library: ModuleType,
    grads: Sequence[Any],
    kept: Mapping[str, Any],
    needed: Mapping[str, Spec],
) -> dict[str, Any]:
    """The gradient of each input in `needed`, in its shape and in a dtype at least as wide.

    library: the framework's array functions, such as `torch` or `jax.numpy`.
    grads: the gradient of each result.
    """
    if reason := why_none(rule):
        raise NotCovered(reason)
    assert rule.backward
    offered = {"needed": frozenset(needed), **kept}
    grad = grads[0] if len(grads) == 1 else tuple(grads)
    found = rule.backward.function(_OPS, grad, *(offered[n] for n in rule.backward.takes))

    inputs = [parameter.name for parameter in rule.parameters if parameter.kind == "array"]
    found = found if isinstance(found, tuple) else (found,)
    if len(found) != len(inputs):
        raise TypeError(
            f"{rule.name}: its backward gave {len(found)} gradient(s) for {', '.join(inputs)}"
        )
    by_name = dict(zip(inputs, found, strict=True))
    for name in needed:
        if by_name[name] is None:
            raise NotCovered(f"{rule.name} has no gradient for {name}")
    return {name: _fitted(library, by_name[name], spec) for name, spec in needed.items()}


def _fitted(library: ModuleType, gradient: Any, spec: Spec) -> Any:
    """Summed over the axes along which the input was broadcast, and repeated along its own."""
    extra = max(gradient.ndim - len(spec.shape), 0)
    pairs = zip(range(gradient.ndim - 1, -1, -1), spec.shape[::-1], strict=False)
    stretched = [axis for axis, size in pairs if size == 1 and gradient.shape[axis] != 1]
    if extra or stretched:
        dtype = library.promote_types(gradient.dtype, getattr(library, spec.dtype))
        total = library.sum(gradient, (*range(extra), *stretched), keepdims=True, dtype=dtype)
        gradient = total.reshape(total.shape[extra:])
    return gradient if gradient.shape == spec.shape else library.broadcast_to(gradient, spec.shape)
