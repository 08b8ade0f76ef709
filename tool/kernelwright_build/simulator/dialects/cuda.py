"""CUDA: its built-in names come from csrc/sim/cuda/, and the dialect's PTX is replaced."""

import re
from pathlib import Path

from ... import resources
from ...render.sources import Source
from ..dialect import Dialect, Target
from ..lowering import (
    Entry,
    declare_shared,
    defined_kernels,
    entries_of,
    kernel_table,
    replace_file,
    with_checks,
)
from ..toolchain import kernel_flags
from ..watching import compile_kernels

_PTX_FILES = (
    *("instructions.h", "matrix_instructions.h", "byte_instructions.h"),
    *("hopper/barriers.h", "hopper/copies.h", "hopper/warpgroups.h"),
)
# Kernels that only some architectures have, by the comment that ends their section.
_SECTIONS = {
    "sm_90a": r"defined\(__CUDA_ARCH_FEAT_SM90_ALL\)",  # as dialects/cuda/hopper.j2 wraps them
    "before sm_80": r"__CUDA_ARCH__ < 800  // before sm_80",
    "from sm_80": r"!\(__CUDA_ARCH__ < 800\)  // from sm_80",
}
# It has no instruction, and only steers nvcc, in terms of the GPU's registers.
_EMPTY_ASM = re.compile(r'\basm(?:\s+volatile)?\s*\(\s*""\s*:[^;#]*;')


def _kernels_in(section: str, text: str) -> set[str]:
    pattern = rf"^#if {_SECTIONS[section]}\n.*?^#endif  // {section}$"
    found = "".join(re.findall(pattern, text, re.DOTALL | re.MULTILINE))
    return {entry.symbol for entry in defined_kernels(found)}


def _entries(source: Source, architecture: str) -> list[Entry]:
    """The kernels of a Hopper section may be in a namespace of their own."""
    hoppers = _kernels_in("sm_90a", source.text)
    others = _kernels_in("from sm_80" if architecture == "sm_75" else "before sm_80", source.text)
    entries = [entry for entry in entries_of(source) if entry.symbol not in hoppers | others]
    if architecture == "sm_90a" and hoppers:
        entries += [entry for entry in defined_kernels(source.text) if entry.symbol in hoppers]
    return entries


def _compile(source: Source, target: Target) -> list[Path]:
    is_hopper = target.architecture == "sm_90a"
    text = _EMPTY_ASM.sub(lambda found: ";" + "\n" * found[0].count("\n"), source.text)
    for name in _PTX_FILES:
        text = replace_file(text, f"dialects/cuda/{name}", f"sim/cuda/{name}")
    text = with_checks(declare_shared(text), "sim/cuda/sites.h")
    headers = ["hopper/prelude.h" if is_hopper else "prelude.h"]
    headers += [] if source.kernels else ["native.h"]
    prelude = "".join(f'#include "sim/cuda/{header}"\n' for header in headers)
    flags = [*kernel_flags(target.sanitize), f"-I{resources.CSRC / 'sim/cuda/include'}"]
    flags.append(f"-D__CUDA_ARCH__={target.architecture[3:].removesuffix('a')}0")
    table = kernel_table(_entries(source, target.architecture))
    return [compile_kernels(prelude + text + table, flags, target)]


# sm_90 has the shared memory of an A100, and lacks what only sm_90a has.
_SHARED_BYTES = {"sm_80": 163 << 10, "sm_90": 163 << 10, "sm_90a": 227 << 10, "sm_75": 64 << 10}
DIALECT = Dialect(dict.fromkeys(_SHARED_BYTES, 32), _SHARED_BYTES, compile=_compile)
