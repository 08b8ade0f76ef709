"""A call of an op as a call of its PyTorch operator, for torch.compile and other recorders."""

from collections.abc import Sequence
from typing import Any

import torch

from . import _core
from ._torch_arguments import is_unfit, packed
from ._torch_autograd import foreign_array, refuse_writes
from ._torch_operators import NAMESPACE, parameters_of
from ._tracing import Rule, rules

_RULES = rules()


def _outs(rule: Rule, out: Any) -> list[Any]:
    is_several = isinstance(out, tuple) and len(rule.results) != 1
    return [] if out is None else list(out) if is_several else [out]


def _packed(rule: Rule, arguments: Sequence[Any], out: Any) -> dict[str, Any] | None:
    """The arguments by name, or None unless an operator can take them all."""
    outs = _outs(rule, out)
    values = {p.name: packed(p, value) for p, value in zip(rule.parameters, arguments, strict=True)}
    is_whole = out is None or 0 < len(outs) == len(rule.results)
    are_tensors = all(isinstance(result, torch.Tensor) for result in outs)
    return values if is_whole and are_tensors and not any(map(is_unfit, values.values())) else None


def _call_operator(rule: Rule, values: dict[str, Any], out: Any) -> Any:
    outs = _outs(rule, out)
    tensors = [value for value in (*values.values(), *outs) if isinstance(value, torch.Tensor)]
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        refuse_writes(rule, list(values.values()), out)
    updates = any(p.written and p.optional and values[p.name] is not None for p in rule.parameters)
    overload = "out" if outs else "update" if updates else "default"
    listed = list(outs)
    for parameter in parameters_of(rule, overload):
        value = values[parameter.name]
        if parameter.or_number:
            listed += [value, None] if isinstance(value, torch.Tensor) else [None, value]
        else:
            listed.append(value)
    operator = getattr(getattr(getattr(torch.ops, NAMESPACE), rule.name), overload)
    returned = operator(*listed)
    return out if outs else returned


@torch.compiler.disable  # type: ignore[untyped-decorator, misc, unused-ignore]
def _untraced(name: str, arguments: Sequence[Any], out: Any) -> Any:
    return _core.ops[name](*arguments, out)


def traced(name: str, arguments: Sequence[Any], out: Any) -> Any:
    """Under torch.compile. What no operator can take is a break in the graph."""
    values = _packed(_RULES[name], arguments, out)
    if values is None:
        return _untraced(name, arguments, out)
    return _call_operator(_RULES[name], values, out)


def take_over(name: str, arguments: Sequence[Any], out: Any) -> Any:
    """Under torch.jit.trace or a dispatch mode, which would not see a plain call."""
    rule = _RULES[name]
    values = _packed(rule, arguments, out)
    if values is not None:
        return _call_operator(rule, values, out)
    reason = foreign_array(rule, arguments)
    if not reason:
        _core.direct_ops[name](*arguments, out)  # which says what is wrong, if anything is
    raise TypeError(
        f"{name}: PyTorch is recording calls, so "
        + (reason or "its arguments must be tensors and plain Python values")
    )
