"""The expressions of a launch: shape expressions that may also ask about the device."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...declare.declaration import Declaration
from ...declare.expressions import Expression, Scope
from ...declare.parameters import Kind
from ...errors import AuthorError

MOST_THREADS = 1024

_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}
_DEVICE = {
    "warp": "launcher.warp",
    "processors": "call.device_info().processors",
    "shared_limit": "shared_limit(call)",
}


@dataclass(frozen=True)
class BlockShape:
    cpp: str
    constant: tuple[int, ...] | None  # its three sizes, if they are known when it is compiled
    is_flexible: bool  # its body is right for any number of threads, as up_to() says

    @property
    def most_threads(self) -> int:
        return math.prod(self.constant) if self.constant else MOST_THREADS


class LaunchScope(Scope):
    """The op's own names hide those that this adds."""

    def __init__(self, op: Declaration, constants: Mapping[str, int], is_gpu: bool) -> None:
        super().__init__((*op.parameters, *op.results), op.symbols)
        self._own = {*op.symbols, *(p.name for p in op.parameters if not p.variants)}
        self._constants = {k: v for k, v in constants.items() if k not in self._own}
        self._is_gpu = is_gpu
        self.variables: dict[str, str] = {}  # further names, each with its C++

    def number(self, text: str) -> str:
        return self.parse(text, "number").cpp

    def sizes(self, what: str, text: str) -> str:
        return self._launch_sizes(what, self._entries(what, text))

    def block(self, text: str) -> BlockShape:
        written = self._entries("threads", text)
        entries = [self._threads(entry) for entry in written]
        cpp = self._launch_sizes("threads", entries)
        sizes = [size for size in map(self._constant, entries) if size is not None]
        is_flexible = any(a is not b for a, b in zip(written, entries, strict=True))
        if len(sizes) < len(entries):
            return BlockShape(cpp, None, is_flexible)
        if min(sizes) < 1 or math.prod(sizes) > MOST_THREADS:
            raise AuthorError(f"threads: a block has from 1 to {MOST_THREADS}, not {sizes}")
        return BlockShape(cpp, (*sizes, 1, 1)[:3], is_flexible)

    def _entries(self, what: str, text: str) -> list[ast.expr]:
        try:
            entries = self.syntax(f"[{text.strip()}\n]")
        except AuthorError as mistake:
            raise AuthorError(f"{what}: {mistake.message}") from None
        if not isinstance(entries, ast.List) or not 1 <= len(entries.elts) <= 3:
            raise AuthorError(f"{what} is up to three sizes: x, y and z")
        return entries.elts

    def _launch_sizes(self, what: str, entries: list[ast.expr]) -> str:
        try:
            return self._visit(ast.List(entries)).cpp
        except AuthorError as mistake:
            raise AuthorError(f"{what}: {mistake.message}") from None

    def _threads(self, entry: ast.expr) -> ast.expr:
        match entry:
            case ast.Call(ast.Name(id="up_to"), [most], []):
                return most if self._is_gpu else ast.Constant(1)
        return entry

    def _constant(self, node: ast.expr) -> int | None:
        match node:
            case ast.Constant(value=int(value)):
                return int(value)
            case ast.Name(id=name) if name not in self.variables:
                return self._constants.get(name)
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                a, b = self._constant(left), self._constant(right)
                return None if a is None or not b else _ARITHMETIC[type(sign)](a, b)
        return None

    def _visit(self, node: ast.expr) -> Expression:
        match node:
            case ast.Name(id=name) if name not in self._own:
                known = _DEVICE | self._constants | self.variables
                if name in known:
                    return Expression("number", f"i64{{{known[name]}}}", "")
            case ast.Attribute(ast.Name(id=name), "strides" | "alignment" as fact):
                index, parameter = self.parameters.get(name, (0, None))
                array = f"call.arguments[{index}]"
                if parameter and parameter.kind is Kind.array and fact == "strides":
                    return Expression("sizes", f"strides_of({array})", "")
                if parameter and parameter.kind is Kind.array:
                    return Expression("number", f"alignment_of(call, {array})", "")
            case ast.Call(ast.Name(id="ceil_div"), [a, b], []):
                floor = ast.BinOp(ast.UnaryOp(ast.USub(), a), ast.FloorDiv(), b)
                return self._visit(ast.UnaryOp(ast.USub(), floor))
            case ast.Call(ast.Name(id="ceil_log2" | "ceil_pow2" as name), [size], []):
                bits = f"ceiling_log2({self._typed(size, 'number').cpp})"
                cpp = bits if name == "ceil_log2" else f"i64{{1}} << std::min({bits}, 62)"
                return Expression("number", f"i64{{{cpp}}}", "")
        return super()._visit(node)
