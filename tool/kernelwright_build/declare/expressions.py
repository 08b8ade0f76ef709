"""Shape expressions: a small part of Python, checked once and rendered to C++ and to Python.

Both renderings are calls of the same functions, which csrc/core/sizes.h defines on integers and
the run-time package's _sizes.py on integers or a framework's symbolic sizes.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..errors import AuthorError
from ..syntax import parse_expression
from .parameters import Kind, Parameter
from .signature import BROADCAST, Term

Type: TypeAlias = Literal["number", "sizes", "axes"]


@dataclass(frozen=True)
class Expression:
    type: Type
    cpp: str
    python: str


_ELEMENTWISE: dict[object, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "modulo",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    "min": "minimum",
    "max": "maximum",
}
_MIRRORED: dict[object, object] = {ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_FUNCTIONS: dict[str, tuple[str, tuple[Type, ...], Type]] = {
    "len": ("length", ("sizes",), "number"),
    "prod": ("product", ("sizes",), "number"),
    "all": ("all_of", ("sizes",), "number"),
    "broadcast": ("broadcast", ("sizes", "sizes"), "sizes"),
    "picked": ("picked", ("sizes", "axes"), "sizes"),
    "reduced": ("reduced", ("sizes", "axes", "number"), "sizes"),
}
_PARAMETER_TYPES: dict[Kind, tuple[Type, str]] = {
    Kind.integer: ("number", "integer"),
    Kind.variant: ("number", "integer"),
    Kind.flag: ("number", "integer"),
    Kind.axis: ("number", "integer"),
    Kind.axes: ("axes", "axes"),
    Kind.per_axis: ("sizes", "entries"),
}
_UNBOUNDED = 1 << 30


def _call(function: str, result: Type, *arguments: Expression) -> Expression:
    cpp = ", ".join(argument.cpp for argument in arguments)
    python = ", ".join(argument.python for argument in arguments)
    return Expression(result, f"sizes::{function}({cpp})", f"_sizes.{function}({python})")


def _number(value: int) -> Expression:
    return Expression("number", f"i64{{{int(value)}}}", str(int(value)))


class Scope:
    """The names that an op's expressions may use: its parameters and its named sizes."""

    def __init__(self, parameters: tuple[Parameter, ...], symbols: Mapping[str, bool]) -> None:
        self.parameters = {p.name: (index, p) for index, p in enumerate(parameters)}
        self.symbols = dict(symbols)  # name -> whether it is a run of sizes

    def shape(self, terms: tuple[Term, ...]) -> Expression:
        """The shape that a result's pattern spells."""
        return self.parse(f"[{', '.join(map(str, terms))}]", "sizes")

    @staticmethod
    def syntax(text: str) -> ast.expr:
        try:
            return parse_expression(text)
        except SyntaxError as error:
            raise AuthorError(f"cannot read the expression {text!r}: {error.msg}") from None

    def parse(self, text: str, wanted: Type | None = None) -> Expression:
        node = self.syntax(text)
        return self._typed(node, wanted) if wanted else self._visit(node)

    def _typed(self, node: ast.expr, wanted: Type) -> Expression:
        found = self._visit(node)
        if wanted == "axes" and self._kind_of(node) is Kind.axis:
            return _call("one_axis", "axes", found)
        if found.type != wanted:
            raise AuthorError(f"{ast.unparse(node)} is {found.type}, where {wanted} is wanted")
        return found

    def _kind_of(self, node: ast.expr) -> Kind | None:
        known = isinstance(node, ast.Name) and self.parameters.get(node.id)
        return known[1].kind if known else None

    def _visit(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(value=int(value)):
                return _number(value)
            case ast.Constant() if node.value is Ellipsis:
                return self._name(BROADCAST)
            case ast.Name(id=name):
                return self._name(name)
            case ast.Attribute(value=ast.Name(id=name), attr=part) if name in self.parameters:
                return self._attribute(name, part)
            case ast.Compare(ast.Name(id=name), [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
                return self._is_none(name, isinstance(node.ops[0], ast.Is))
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return self._elementwise(node, type(operator), left, right)
            case ast.UnaryOp(ast.USub(), operand):
                return self._elementwise(node, ast.Sub, ast.Constant(0), operand)
            case ast.UnaryOp(ast.Not(), operand):
                inner = self._typed(operand, "number")
                return Expression("number", f"i64{{!{inner.cpp}}}", f"(not {inner.python})")
            case ast.BoolOp(operator, values):
                cpp, python = (" && ", " and ") if type(operator) is ast.And else (" || ", " or ")
                parts = [self._typed(value, "number") for value in values]
                return Expression(
                    "number",
                    f"i64{{{cpp.join(part.cpp for part in parts)}}}",
                    f"bool({python.join(part.python for part in parts)})",
                )
            case ast.IfExp(test, body, orelse):
                condition, yes = self._typed(test, "number"), self._visit(body)
                no = self._typed(orelse, yes.type)
                return Expression(
                    yes.type,
                    f"({condition.cpp} ? {yes.cpp} : {no.cpp})",
                    f"({yes.python} if {condition.python} else {no.python})",
                )
            case ast.List(elts=entries) | ast.Tuple(elts=entries):
                return _call("join", "sizes", *map(self._entry, entries))
            case ast.Subscript(value, ast.Slice(lower, upper, None)):
                start = self._typed(lower, "number") if lower else _number(0)
                stop = self._typed(upper, "number") if upper else _number(_UNBOUNDED)
                return _call("between", "sizes", self._typed(value, "sizes"), start, stop)
            case ast.Subscript(value, index):
                sizes = self._typed(value, "sizes")
                return _call("item", "number", sizes, self._typed(index, "number"))
            case ast.Call(ast.Name(id="min" | "max" as name), [left, right], []):
                return self._elementwise(node, name, left, right)
            case ast.Call(ast.Name(id=name), arguments, []) if name in _FUNCTIONS:
                function, wanted, result = _FUNCTIONS[name]
                if len(arguments) != len(wanted):
                    raise AuthorError(f"{name} takes ({', '.join(wanted)})")
                return _call(function, result, *map(self._typed, arguments, wanted))
        raise AuthorError(f"{ast.unparse(node)} is not allowed in a shape expression")

    def _entry(self, node: ast.expr) -> Expression:
        if isinstance(node, ast.Starred):
            return self._typed(node.value, "sizes")
        is_broadcast = isinstance(node, ast.Constant) and node.value is Ellipsis
        return self._typed(node, "sizes" if is_broadcast else "number")

    def _elementwise(self, node: ast.expr, key: object, a: ast.expr, b: ast.expr) -> Expression:
        if key in _MIRRORED:
            key, a, b = _MIRRORED[key], b, a
        left, right = self._visit(a), self._visit(b)
        types = {left.type, right.type}
        if key not in _ELEMENTWISE or "axes" in types:
            raise AuthorError(f"{ast.unparse(node)} is not allowed in a shape expression")
        return _call(_ELEMENTWISE[key], "sizes" if "sizes" in types else "number", left, right)

    def _name(self, name: str) -> Expression:
        if name in self.symbols:
            cpp, python = f"call.symbols[{list(self.symbols).index(name)}]", f"_bound[{name!r}]"
            if self.symbols[name]:
                return Expression("sizes", cpp, python)
            return Expression("number", f"{cpp}[0]", python)
        if name in self.parameters and self.parameters[name][1].kind in _PARAMETER_TYPES:
            index, parameter = self.parameters[name]
            found, field = _PARAMETER_TYPES[parameter.kind]
            return Expression(found, f"call.arguments[{index}].{field}", name)
        known = ", ".join(self.symbols) or "none"
        raise AuthorError(f"unknown shape name {name!r}; the inputs name these sizes: {known}")

    def _attribute(self, name: str, part: str) -> Expression:
        index, parameter = self.parameters[name]
        argument = f"call.arguments[{index}]"
        if parameter.kind is Kind.array and part == "shape":
            return Expression("sizes", f"{argument}.view.shape", f"({name} or ())")
        if parameter.kind is Kind.padding and part in ("before", "after"):
            field = "entries" if part == "before" else "after"
            return Expression("sizes", f"{argument}.{field}", f"{name}.{part}")
        raise AuthorError(f"{name} has no {part!r}; there are array.shape, padding.before, .after")

    def _is_none(self, name: str, wanted: bool) -> Expression:
        if name not in self.parameters or not self.parameters[name][1].may_be_absent:
            raise AuthorError(f"{name} is never None")
        given = f"call.arguments[{self.parameters[name][0]}].given"
        python = f"({name} is {'' if wanted else 'not '}None)"
        return Expression("number", f"i64{{{'!' * wanted}{given}}}", python)
