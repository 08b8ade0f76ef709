"""CUDA: its built-in names come from csrc/sim/cuda/, and the dialect's PTX is replaced."""

from pathlib import Path

from ... import resources
from ...render.sources import Source
from ..dialect import Dialect, Target
from ..lowering import declare_shared, kernel_table, replace_file, with_checks
from ..toolchain import kernel_flags
from ..watching import compile_kernels


def _compile(source: Source, target: Target) -> list[Path]:
    text = replace_file(source.text, "dialects/cuda/instructions.h", "sim/cuda/instructions.h")
    text = replace_file(
        text, "dialects/cuda/matrix_instructions.h", "sim/cuda/matrix_instructions.h"
    )
    text = with_checks(declare_shared(text), "sim/cuda/sites.h")
    headers = ["prelude.h"] if source.kernels else ["prelude.h", "native.h"]
    prelude = "".join(f'#include "sim/cuda/{header}"\n' for header in headers)
    flags = [*kernel_flags(target.sanitize), f"-I{resources.CSRC / 'sim/cuda/include'}"]
    flags.append(f"-D__CUDA_ARCH__={target.architecture.removeprefix('sm_')}0")
    return [compile_kernels(prelude + text + kernel_table(source), flags, target)]


# sm_90 has the shared memory of an A100, and lacks what only sm_90a has.
_SHARED_BYTES = {"sm_80": 163 << 10, "sm_90": 163 << 10, "sm_75": 64 << 10}
DIALECT = Dialect(dict.fromkeys(_SHARED_BYTES, 32), _SHARED_BYTES, compile=_compile)
