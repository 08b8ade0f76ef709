"""Makes a failing case as small and as plain as it can be while it still fails."""

from collections.abc import Iterator
from dataclasses import replace

from ..declare.declaration import Declaration
from ..declare.parameters import Kind
from .case import Case, Operand
from .difference import Difference
from .trial import Trial

_MOST_TRIALS = 200


def shrink(trial: Trial, case: Case, difference: Difference) -> Difference:
    tried = {str(case)}
    candidates = _simpler(trial.declaration, case)
    while len(tried) < _MOST_TRIALS and (candidate := next(candidates, None)):
        if str(candidate) in tried:
            continue
        tried.add(str(candidate))
        smaller = trial.run(candidate)
        # A sample's own offsets or lengths may be a fault at another size.
        if smaller and _is_refusal(smaller) <= _is_refusal(difference):
            difference, candidates = smaller, _simpler(trial.declaration, candidate)
    return difference


def _is_refusal(difference: Difference) -> bool:
    return difference.fault.problem.startswith(("the op raised ValueError", "the op raised Index"))


def _simpler(op: Declaration, case: Case) -> Iterator[Case]:
    """Cases one step from this one. Big steps come first, since they make later trials cheap."""
    yield from _resized(case, (1, 2))
    yield replace(case, special=False, extreme=None)
    # An out stays: without its poison, an element that is never written holds anything.
    yield replace(case, out=case.out and "dense")
    for name, operand in case.operands.items():
        for plainer in (Operand(), replace(operand, view="dense"), replace(operand, wide=False)):
            yield replace(case, arguments={**case.arguments, name: plainer})
    for name in (p.name for p in op.parameters if not p.required and p.kind is not Kind.dtype):
        yield replace(case, arguments={k: v for k, v in case.arguments.items() if k != name})
    yield from _resized(case, (4, 16, 128, 2048, 1 << 62))


def _resized(case: Case, divisors: tuple[int, ...]) -> Iterator[Case]:
    """With an axis less, or with a size cut by one part in each of `divisors`, or by at least 1."""
    for name, size in case.sizes.items():
        run = size if isinstance(size, tuple) else (size,)
        for axis, length in enumerate(run):
            shorter = [(max(length - max(length // d, 1), 1),) for d in divisors if length > 1]
            for entry in [(), *shorter] if isinstance(size, tuple) else shorter:
                smaller = (*run[:axis], *entry, *run[axis + 1 :])
                chosen = smaller if isinstance(size, tuple) else smaller[0]
                yield replace(case, sizes={**case.sizes, name: chosen})
