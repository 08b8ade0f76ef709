"""Finds the parts of ROCm and LLVM that these tests need."""

import os
import re
import shutil
from pathlib import Path

from harness import prerequisites

_ROCM = Path(os.environ.get("ROCM_PATH") or "/opt/rocm")


def llvm_tool(name):
    for candidate in (f"{name}-20", _ROCM / "llvm/bin" / name, name):
        if found := shutil.which(candidate):
            return Path(found)
    prerequisites.missing(f"{name} is not installed")


def hip_headers(major):
    """The include folder of that ROCm: an installed one, or one in KERNELWRIGHT_HIP_HEADERS."""
    listed = filter(None, os.environ.get("KERNELWRIGHT_HIP_HEADERS", "").split(os.pathsep))
    for folder in (*map(Path, listed), _ROCM / "include"):
        version = folder / "hip/hip_version.h"
        if version.is_file() and re.search(rf"HIP_VERSION_MAJOR {major}\b", version.read_text()):
            return folder
    prerequisites.missing(f"KERNELWRIGHT_HIP_HEADERS lists no headers of ROCm {major}")


def real_runtime():
    """libamdhip64, from an installed ROCm or from beside clang."""
    for prefix in (_ROCM, llvm_tool("clang++").resolve().parents[1]):
        for found in prefix.glob("lib/libamdhip64.so.[67]"):
            return found
    prerequisites.missing("libamdhip64 is not installed")
