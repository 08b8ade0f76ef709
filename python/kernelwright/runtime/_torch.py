"""Registers the ops with PyTorch. An op imports this when torch.compile first traces it.

Operators take an op's name, its arrays and its floats in lists, and every other argument as the
text of a literal. So three serve every declaration: `call` gives new results, `write` updates
arrays, and `allocate` makes the results of an op that does both.
"""

import ast
import importlib
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from . import _core
from ._tracing import Parameter, Rule, Spec

_PACKAGE = __name__.rsplit(".", 2)[0]
_RULES: dict[str, Rule] = importlib.import_module(f"{_PACKAGE}._rules").RULES
_NAMESPACE = _PACKAGE.replace(".", "_")
_NUMBER_TYPES = (int, float, torch.SymInt, torch.SymFloat)
_NUMPY_TYPES = (np.ndarray, np.generic)


def _literal(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "[" + ", ".join([_literal(entry) for entry in value]) + "]"
    if isinstance(value, torch.dtype):
        return '"' + str(value).removeprefix("torch.") + '"'
    if isinstance(value, type):
        return '"' + value.__name__ + '"'
    if isinstance(value, np.dtype):
        return '"' + value.name + '"'
    if value is None or isinstance(value, bool | str):
        return repr(value)
    return str(operator.index(value))


@torch.compiler.disable  # type: ignore[untyped-decorator, misc, unused-ignore]
def _untraced(name: str, arguments: Sequence[Any], out: Any) -> Any:
    return _core.ops[name](*arguments, out)


def _is_numpy_scalar(value: Any) -> bool:
    """The tracer takes one for an array with no axes."""
    return isinstance(value, _NUMPY_TYPES) and value.ndim == 0


def _can_pack(parameter: Parameter, value: Any) -> bool:
    """Whether an operator can carry this. Other libraries' arrays and wrong kinds it cannot."""
    if isinstance(value, torch.Tensor):
        return parameter.kind == "array"
    if value is None:
        return parameter.optional or parameter.kind == "axes"
    if parameter.kind == "triple":
        is_three = isinstance(value, list | tuple) and len(value) == 3
        return is_three and all(isinstance(entry, _NUMBER_TYPES) for entry in value)
    if parameter.kind == "real" or parameter.or_number:
        return isinstance(value, _NUMBER_TYPES) or _is_numpy_scalar(value)
    return parameter.kind != "array" and not _is_numpy_scalar(value)


def traced(name: str, arguments: Sequence[Any], out: Any) -> Any:
    """A call of an op, as a call of its operator, or else as a break in the graph."""
    rule = _RULES[name]
    several = isinstance(out, tuple) and len(rule.results) != 1
    results = [] if out is None else list(out) if several else [out]
    if not (
        all(_can_pack(*pair) for pair in zip(rule.parameters, arguments, strict=True))
        and all(isinstance(result, torch.Tensor) for result in results)
    ):
        return _untraced(name, arguments, out)

    read: list[Any] = []
    written: list[Any] = []
    numbers, rest = [], []
    for parameter, value in zip(rule.parameters, arguments, strict=True):
        if isinstance(value, torch.Tensor):
            if value.requires_grad and torch.is_grad_enabled():
                raise TypeError(
                    f"{name}: {parameter.name} requires a gradient, which it cannot give"
                )
            (written if parameter.written else read).append(value)
            rest.append('{"written"}' if parameter.written else '{"read"}')
        elif value is not None and (parameter.kind == "real" or parameter.or_number):
            numbers.append(float(value) if _is_numpy_scalar(value) else value)
            rest.append('{"numbers"}')
        elif value is not None and parameter.kind == "triple":
            numbers += list(value)
            rest.append('{"triples"}')
        else:
            rest.append(_literal(value))
    text = "[" + ", ".join(rest) + "]"
    operators = getattr(torch.ops, _NAMESPACE)
    if out is None and rule.results:
        make = operators.allocate if written else operators.call
        results = make(name, read, written, numbers, text)
    if written or out is not None:
        operators.write(name, read, written + results, numbers, text)
    return results[0] if len(results) == 1 else tuple(results) or None


def _arguments(read: Any, written: Any, numbers: Any, rest: str) -> tuple[list[Any], list[Any]]:
    """The arguments as they were, and the written arrays that are left. A set names a list."""
    lists = {"read": iter(read), "written": iter(written), "numbers": iter(numbers)}
    lists["triples"] = zip(*[lists["numbers"]] * 3, strict=True)
    values = [next(lists[v.pop()]) if isinstance(v, set) else v for v in ast.literal_eval(rest)]
    return values, list(lists["written"])


def _call(name: str, *packed: Any) -> list[Any]:
    results = _core.ops[name](*_arguments(*packed)[0], None)
    return list(results) if isinstance(results, tuple) else [results]


def _write(name: str, *packed: Any) -> None:
    values, outs = _arguments(*packed)
    _core.ops[name](*values, outs[0] if len(outs) == 1 else tuple(outs) or None)


def _allocate(name: str, *packed: Any) -> list[Any]:
    values = _arguments(*packed)[0]
    like = next(value for value in values if isinstance(value, torch.Tensor))
    specs = [
        Spec(tuple(v.shape), v.stride(), _core.dtype_name(v.dtype)) if torch.is_tensor(v) else v
        for v in values
    ]
    return [
        like.new_empty_strided(spec.shape, spec.strides, dtype=getattr(torch, spec.dtype))
        for spec in _RULES[name].trace(specs)
    ]


def _register(name: str, function: Any, fake: Any, *, writes: bool = False) -> None:
    written, results = ("Tensor(a!)[]", "()") if writes else ("Tensor[]", "Tensor[]")
    parameters = f"str op, Tensor[] read, {written} written, Scalar[] numbers, str rest"
    torch.library.custom_op(
        f"{_NAMESPACE}::{name}",
        function,
        mutates_args=["written"] if writes else [],
        schema=f"({parameters}) -> {results}",
    ).register_fake(fake)


_register("call", _call, _allocate)
_register("allocate", _allocate, _allocate)
_register("write", _write, lambda *packed: None, writes=True)
