"""An op's constants: arithmetic on its scalar parameters, which the host does in f64."""

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass

from ..errors import AuthorError
from .expressions import Scope
from .parameters import Kind, Parameter

_OPERATORS: dict[object, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_COMPARISONS: dict[object, str] = {
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.Eq: "==", ast.NotEq: "!="},
}
# Each function of <cmath> that a constant may call, with its number of arguments.
_FUNCTIONS = {
    **dict.fromkeys(("abs", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tan"), 1),
    "copysign": 2,
}


@dataclass(frozen=True)
class Constant:
    parameter: Parameter  # what a body sees: a float of this name
    cpp: str  # a double, from `call` and the earlier `constants`
    uses: frozenset[str]


def read_constants(texts: Mapping[str, str], scope: Scope) -> tuple[Constant, ...]:
    constants: list[Constant] = []
    for name, text in texts.items():
        earlier = [constant.parameter.name for constant in constants]
        if not name.isidentifier() or name in (*scope.symbols, *scope.parameters):
            raise AuthorError(f"constants: {name!r} is not a new name")
        node = scope.syntax(text)
        uses = frozenset(n.id for n in ast.walk(node) if isinstance(n, ast.Name))
        cpp = _Renderer(scope, earlier).real(node)
        constants.append(Constant(Parameter(name, Kind.real), cpp, uses))
    return tuple(constants)


@dataclass(frozen=True)
class _Renderer:
    scope: Scope
    earlier: list[str]

    def real(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=int(value) | float(value)):
                return repr(float(value)) if math.isfinite(value) else "HUGE_VAL"
            case ast.Name(id=name) if name in self.earlier:
                return f"constants[{self.earlier.index(name)}]"
            case ast.Name(id=name) if argument := self._argument(name, Kind.real):
                return f"{argument}.real"
            case ast.Subscript(ast.Name(id=name), ast.Constant(0 | 1 | 2 as axis)) if (
                argument := self._argument(name, Kind.triple)
            ):
                return f"({argument}.given ? {argument}.triple[{axis}] : 0)"
            case ast.UnaryOp(ast.USub(), operand):
                return f"(-{self.real(operand)})"
            case ast.BinOp(left, ast.Pow(), right):
                return f"std::pow({self.real(left)}, {self.real(right)})"
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return f"({self.real(left)} {_OPERATORS[type(operator)]} {self.real(right)})"
            case ast.Compare(left, [test], [right]) if type(test) in _COMPARISONS:
                return f"double({self.real(left)} {_COMPARISONS[type(test)]} {self.real(right)})"
            case ast.IfExp(test, body, orelse):
                return f"({self.real(test)} ? {self.real(body)} : {self.real(orelse)})"
            case ast.Call(ast.Name(id="min" | "max" as name), [_, _, *_] as arguments, []):
                return f"std::{name}({{{', '.join(map(self.real, arguments))}}})"
            case ast.Call(ast.Name(id=name), arguments, []) if len(arguments) == _FUNCTIONS.get(
                name
            ):
                return f"std::{name}({', '.join(map(self.real, arguments))})"
        try:
            return f"double({self.scope.parse(ast.unparse(node), 'number').cpp})"
        except AuthorError:
            raise AuthorError(
                f"constants: {ast.unparse(node)} is no number that is known"
            ) from None

    def _argument(self, name: str, kind: Kind) -> str | None:
        index, parameter = self.scope.parameters.get(name, (0, None))
        return f"call.arguments[{index}]" if parameter and parameter.kind is kind else None
