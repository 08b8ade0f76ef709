"""Whether a stencil can run on the parts of a grid, as far as its package's manifest tells."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from ._split import Split


def require_fit(call: partial[Any], split: Split) -> None:
    """Refuses a call that would give other results on several ranks than on one."""
    facts = _facts_of(call.func)
    if facts is None:
        return
    name = call.func.__name__
    if facts["radius"] > split.halo:
        raise ValueError(f"step: {name} has radius {facts['radius']}, but the halo is {split.halo}")
    bound = inspect.signature(call.func).bind(*call.args, **call.keywords)
    bound.apply_defaults()
    for axis, (flag, wraps) in enumerate(zip(facts["periodic"], split.periodic, strict=False)):
        if bound.arguments.get(flag, flag) and not wraps:
            raise ValueError(f"step: {name} is periodic along axis {axis}, but the grid is not")


def _facts_of(op: Callable[..., Any]) -> Any:
    """The op may be another package's. Nothing is known of a function that wraps one."""
    module = sys.modules.get(f"{getattr(op, '__module__', '')}.runtime._manifest")
    return module and module.manifest().get("stencils", {}).get(op.__name__)
