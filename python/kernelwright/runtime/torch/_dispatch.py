"""A call of an op as a call of its PyTorch operator, for torch.compile and other recorders."""

from collections.abc import Sequence
from typing import Any

import torch

from .. import _core
from .._tracing import Rule, rules
from ._arguments import is_unfit, packed
from ._autograd import foreign_array, refuse_writes
from ._operators import NAMESPACE, REVISION, parameters_of

_RULES = rules()
_OPERATORS = getattr(torch.ops, NAMESPACE)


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


def _takes_gradient(rule: Rule, values: dict[str, Any], out: Any) -> bool:
    """Whether autograd follows the call. If it would have to follow a write, that is an error."""
    tensors = [v for v in (*values.values(), *_outs(rule, out)) if isinstance(v, torch.Tensor)]
    is_needed = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    if is_needed:
        refuse_writes(rule, list(values.values()), out)
    return bool(is_needed)


def _call_operator(rule: Rule, values: dict[str, Any], outs: list[Any]) -> Any:
    updates = any(p.written and p.optional and values[p.name] is not None for p in rule.parameters)
    overload = "out" if outs else "update" if updates else "default"
    listed = list(outs)
    for parameter in parameters_of(rule, overload):
        value = values[parameter.name]
        if parameter.or_number:
            listed += [value, None] if isinstance(value, torch.Tensor) else [None, value]
        else:
            listed.append(value)
    return getattr(getattr(_OPERATORS, rule.name), overload)(*listed)


# Under fullgraph=True, this function's name is all that PyTorch's error has to say.
@torch.compiler.disable  # type: ignore[untyped-decorator, misc, unused-ignore]
def _call_whose_arguments_are_not_all_tensors_or_plain_values(
    name: str, arguments: Sequence[Any], out: Any
) -> Any:
    return _core.ops[name](*arguments, out)


def traced(name: str, arguments: Sequence[Any], out: Any) -> Any:
    """Under torch.compile. What no operator can take is a break in the graph."""
    rule = _RULES[name]
    values = _packed(rule, arguments, out)
    if values is None:
        return _call_whose_arguments_are_not_all_tensors_or_plain_values(name, arguments, out)
    if _takes_gradient(rule, values, out):
        _OPERATORS._revision(REVISION)
    returned = _call_operator(rule, values, _outs(rule, out))
    return returned if out is None else out


def dispatch(name: str, arguments: Sequence[Any], out: Any) -> Any:
    """Under torch.jit.trace or a dispatch mode, which would not see a plain call."""
    rule = _RULES[name]
    values = _packed(rule, arguments, out)
    if values is not None:
        _takes_gradient(rule, values, out)
        returned = _call_operator(rule, values, _outs(rule, out))
        return returned if out is None else out
    reason = foreign_array(rule, arguments)
    if not reason:
        _core.direct_ops[name](*arguments, out)  # which says what is wrong, if anything is
    raise TypeError(
        f"{name}: PyTorch is recording calls, so "
        + (reason or "its arguments must be tensors and plain Python values")
    )
