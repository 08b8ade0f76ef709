"""Runs stencils on a grid that is split over MPI's ranks.

Importing this starts MPI, and from then on a rank that fails ends the whole job.
"""

from importlib.util import find_spec

if find_spec("mpi4py") is None:
    raise ModuleNotFoundError(f"{__name__} needs mpi4py: pip install mpi4py", name="mpi4py")

from ._grid import Grid

__all__ = ["Grid"]
