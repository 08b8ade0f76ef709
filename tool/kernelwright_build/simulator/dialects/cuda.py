"""CUDA: its built-in names come from csrc/sim/cuda/, and the dialect's PTX is replaced."""

from pathlib import Path

from ... import resources
from ...render import Source
from ..dialect import Dialect, Target
from ..lowering import declare_shared, kernel_table, replace_file, with_checks
from ..toolchain import compile_object, kernel_flags


def _compile(source: Source, target: Target) -> list[Path]:
    text = replace_file(source.text, "dialects/cuda/instructions.h", "sim/cuda/instructions.h")
    text = with_checks(declare_shared(text), "sim/cuda/sites.h")
    headers = ["prelude.h"] if source.kernels else ["prelude.h", "native.h"]
    prelude = "".join(f'#include "sim/cuda/{header}"\n' for header in headers)
    flags = [*kernel_flags(target.sanitize), f"-I{resources.CSRC / 'sim/cuda/include'}"]
    return [compile_object(prelude + text + kernel_table(source), flags)]


DIALECT = Dialect(warps=(32,), shared_bytes=163 << 10, compile=_compile)  # as sm_80
