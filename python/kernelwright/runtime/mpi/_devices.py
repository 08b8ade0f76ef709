"""Which device a rank takes, and whether MPI can read its memory."""

import ctypes
import os

from mpi4py import MPI

from .._backends import _require, backend

# MPICH has the first two of these, and Open MPI the first and the last.
_QUERIES = {
    "cuda": ("MPIX_Query_cuda_support",),
    "hip": ("MPIX_Query_hip_support", "MPIX_Query_rocm_support"),
}


def device_for(rank_on_node: int) -> str:
    """The ranks of a machine take its devices in turn."""
    name = backend()
    usable = [index for index, can_run in enumerate(_require(name).usable) if can_run]
    return name if name == "cpu" else f"{name}:{usable[rank_on_node % len(usable)]}"


def is_gpu_aware(device: str) -> bool:
    queries = _QUERIES.get(device.partition(":")[0], ())
    if queries and "CRAY" in MPI.Get_library_version():
        return os.environ.get("MPICH_GPU_SUPPORT_ENABLED") == "1"
    library = ctypes.CDLL(MPI.__file__)  # a symbol is looked for in what it links, too
    return any(getattr(library, query)() for query in queries if hasattr(library, query))
