"""Rewrites each `fault("message")` of a body as a call that records the message's code."""

import ast
import re
from collections.abc import Callable

from ..syntax import parse_expression
from .literals import OPAQUE
from .source_map import MARK, mistake_in, strip_marks

_MESSAGE = rf'(?P<message>(?:\s|{MARK.pattern}|"(?:\\.|[^"\\\n])*")*)'
_FAULT = re.compile(rf"{OPAQUE}|(?P<call>\bfault\s*\()(?:{_MESSAGE}(?P<end>[,)]))?|\w+", re.DOTALL)


def _is_fault(match: re.Match[str], is_reserved: bool) -> bool:
    """Where the name is not reserved, a call with no message is of the author's own function."""
    return bool(match["call"] and (is_reserved or '"' in strip_marks(match["message"] or "")))


def refuse_faults(text: str, problem: str, *, is_reserved: bool = False) -> None:
    for match in _FAULT.finditer(text) if re.search(r"\bfault\s*\(", text) else ():
        if _is_fault(match, is_reserved):
            raise mistake_in(problem, text[: match.start()], last=True)


def number_faults(
    body: str,
    declare: Callable[[str, bool], str],
    *,
    moves_data: bool,
    is_reserved: bool = False,
) -> str:
    """`declare` is Notes.declare_fault. The body must have `kw_faults`, the record, in scope."""

    def number(match: re.Match[str]) -> str:
        if not _is_fault(match, is_reserved):
            return match[0]
        try:
            literal = parse_expression(f"({strip_marks(match['message'] or '')})")
            problem = "" + ast.literal_eval(literal)
        except (SyntaxError, TypeError):
            wanted = 'fault takes a message, as in fault("an index is out of range")'
            raise mistake_in(wanted, body[: match.start()], last=True) from None
        has_number = match["end"] == ","
        if has_number and problem.count("{}") != 1:
            wanted = 'a fault\'s number needs one {} to stand in, as in fault("no row {}", row)'
            raise mistake_in(wanted, body[: match.start()], last=True)
        missing = "acc(kw_missing_bits)" if moves_data else "kw_missing()"
        code, line_ends = declare(problem, has_number), "\n" * match[0].count("\n")
        return f"kw_report_fault({missing}, kw_faults, {code}{match['end']}{line_ends}"

    return _FAULT.sub(number, body)
