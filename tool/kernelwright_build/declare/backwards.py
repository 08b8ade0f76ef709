"""A declaration's backward, and the source of it that a wheel carries.

A wheel has neither the declarations nor the tool. So the backward is copied into it as text, with
the functions and constants that it uses.
"""

import ast
import builtins
import dis
import inspect
import math
import textwrap
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from ..errors import AuthorError
from ..syntax import parse_expression, parse_module

Ops: TypeAlias = Any  # the package that holds the op

NEEDED = "needed"
_UNDEFINED = object()


@dataclass(frozen=True)
class Backward:
    function: Callable[..., Any]
    takes: tuple[str, ...]  # by name, after the package and the results' gradient
    calls: tuple[str, ...]  # the ops
    source: str  # defines the function, and what it uses

    @property
    def name(self) -> str:
        return self.function.__name__


def read_backward(function: object, offered: Collection[str]) -> Backward:
    """Checks a backward, which may take what is `offered` by name."""
    if not isinstance(function, FunctionType):
        raise AuthorError(f"backward is a function, not {function!r}")
    parameters = list(inspect.signature(function).parameters.values())
    kinds = {parameter.kind for parameter in parameters}
    if len(parameters) < 2 or kinds != {inspect.Parameter.POSITIONAL_OR_KEYWORD}:
        raise AuthorError(f"a backward starts {function.__name__}(ops, grad, ...), with no * or /")
    package, _, *takes = (parameter.name for parameter in parameters)
    for name in takes:
        if name not in (*offered, NEEDED):
            known = ", ".join(dict.fromkeys([*offered, NEEDED]))
            raise AuthorError(f"{function.__name__} takes {name}, which is none of {known}")

    used: dict[str, object] = {}
    _gather(function.__name__, function, used)
    source = "\n".join(_definition(name, value) for name, value in used.items())
    calls = {
        node.attr
        for node in ast.walk(parse_module(source))
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == package
    }
    return Backward(function, tuple(takes), tuple(sorted(calls)), source)


def _gather(name: str, value: object, used: dict[str, object]) -> None:
    """Adds a global name to `used`, and those that it needs in turn."""
    if name in used:
        if used[name] is not value and used[name] != value:
            raise AuthorError(f"a backward uses two things named {name}; rename one")
        return
    used[name] = value
    if _is_own_function(value):
        assert isinstance(value, FunctionType)
        for other in _globals_of(value.__code__):
            if other in value.__globals__ or not hasattr(builtins, other):
                _gather(other, value.__globals__.get(other, _UNDEFINED), used)
    elif value is not math and not _is_constant(value):
        raise AuthorError(
            f"a backward cannot use {name}. It is copied into the wheel, so it may use `math`, "
            "constants, and undecorated functions that its project has defined by a top-level def"
        )


def _is_own_function(value: object) -> bool:
    """Of a declaration's file, or of a module that it may import, whose name starts with _."""
    if not isinstance(value, FunctionType) or hasattr(value, "__wrapped__"):
        return False
    is_top_level = value.__qualname__.isidentifier()
    module = value.__globals__
    is_importable = module["__name__"].startswith("_") and not module.get("__package__")
    return is_top_level and (module.get("__spec__") is None or is_importable)


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return type(value) is tuple and all(map(_is_constant, value))
    return value is None or type(value) in (bool, int, float, str)


def _globals_of(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME":
            raise AuthorError(f"a backward cannot import {step.argval}: a wheel needs only NumPy")
        if step.opname == "LOAD_GLOBAL":
            yield step.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_of(constant)


def _definition(name: str, value: object) -> str:
    if value is math:
        return f"import math as {name}"
    if not isinstance(value, FunctionType):
        return f"{name} = {_literal(value)}"
    tree = parse_module(textwrap.dedent(inspect.getsource(value))).body[0]
    assert isinstance(tree, ast.FunctionDef)
    defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    if tree.decorator_list or not all(map(_is_constant, defaults)):
        raise AuthorError(
            f"a backward cannot use {name}, which has a decorator or a default that is no constant",
            Path(value.__code__.co_filename),
            value.__code__.co_firstlineno,
        )
    spelt = iter([parse_expression(_literal(default)) for default in defaults])
    tree.name = name
    tree.args.defaults = [next(spelt) for _ in tree.args.defaults]
    tree.args.kw_defaults = [default and next(spelt) for default in tree.args.kw_defaults]
    for node in ast.walk(tree):  # the wheel lacks the names in annotations
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    if ast.get_docstring(tree) is not None:  # it is the one string that may span lines
        tree.body[0] = ast.Pass()
    return ast.unparse(tree)


def _literal(value: Any) -> str:
    return ast.unparse(ast.Constant(value))  # which, unlike repr(), can spell inf and NaN
