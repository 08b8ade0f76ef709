"""Everything in this package that is not an op."""

import importlib as _importlib

from . import _core, _hooks
from ._array import Array
from ._backends import Backend, backend, backends
from ._errors import BackendUnavailable, NotCovered
from ._manifest import Coverage, coverage
from ._memory import asarray, empty, empty_cache, synchronize
from ._neighbours import neighbour_list

__all__ = [
    "Array",
    "Backend",
    "BackendUnavailable",
    "Coverage",
    "NotCovered",
    "asarray",
    "backend",
    "backends",
    "coverage",
    "empty",
    "empty_cache",
    "neighbour_list",
    "register_torch_ops",
    "synchronize",
]


def register_torch_ops() -> None:
    """Import PyTorch and define `torch.ops.PACKAGE`, which a saved program needs to be loaded."""
    _importlib.import_module(f"{__name__}.torch._operators")


_core.set_hooks(_hooks)
