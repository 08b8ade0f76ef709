"""Metal: clang compiles the text as C++ for OpenCL, against a stand-in <metal_stdlib>."""

import os
import shutil
import subprocess
from pathlib import Path

from ... import resources
from ...errors import AuthorError, MissingProgram
from ...render.source_map import c_string
from ...render.sources import Source
from ..dialect import Dialect, Target
from ..lowering import with_checks
from ..metal import front_end
from ..metal.lint import lint
from ..metal.lowering import lower
from ..metal.syntax import SIMULATOR, spell, statements, tokenize
from ..toolchain import HOST_FLAGS, compile_object, kernel_flags
from ..watching import compile_kernels

_LANGUAGE = (
    *("-x", "clcpp", "-cl-std=clc++2021", "-cl-no-stdinc", "-nostdinc"),
    *("-Xclang", "-cl-ext=-cl_khr_fp64,-__opencl_c_fp64", "-cl-single-precision-constant"),
)
_STAND_IN = resources.CSRC / "sim" / "metal"


def find_clang() -> str | None:
    """KERNELWRIGHT_SIM_CLANG, or else the newest clang on the path."""
    names = [*(f"clang++-{version}" for version in range(30, 17, -1)), "clang++"]
    if named := os.environ.get("KERNELWRIGHT_SIM_CLANG"):
        names = [named]
    return next(filter(None, map(shutil.which, names)), None)


def _preprocess(clang: str, text: str, target: Target) -> str:
    command = [clang, *_LANGUAGE, "-E", "-w", f"-I{resources.CSRC}", f"-I{_STAND_IN / 'include'}"]
    command += ["-DKW_NO_MATRICES"] * (target.architecture != "macosx")
    command += ["-include", "sim/metal/prelude.h", *["-DKW_NO_SHUFFLES"] * (target.warp == 1), "-"]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise AuthorError(f"this does not compile for the simulator:\n{done.stderr.rstrip()}")
    return done.stdout


def _compile(source: Source, target: Target) -> list[Path]:
    clang = find_clang()
    if not clang:
        raise MissingProgram(
            "simulating Metal needs clang: install it, or set KERNELWRIGHT_SIM_CLANG"
        )
    parsed = list(statements(tokenize(_preprocess(clang, with_checks(source.text), target))))
    for mistake in lint([s for s in parsed if not s.tokens[-1].file.startswith(SIMULATOR)]):
        raise mistake

    lowered = lower(parsed)
    flags = [flag for flag in kernel_flags(target.sanitize) if not flag.startswith("-std=")]
    kernels = '#include "sim/metal/threadgroup.h"\n' + spell(lowered.tokens)
    front_end.check(kernels, clang, _LANGUAGE)
    # C++ for OpenCL has no pointers to functions, so the table is plain C++.
    table = '#include "sim/metal/table.h"\n'
    table += "".join(f"KW_SIM_DECLARE({k});\n" for k in range(len(lowered.symbols)))
    rows = (f"kw_sim_row<kw_sim_metal_{k}>({c_string(s)}), " for k, s in enumerate(lowered.symbols))
    table += f'extern "C" const KwSimKernel kw_sim_kernels[] = {{{"".join(rows)}{{}}}};\n'
    return [
        compile_kernels(
            kernels, [*_LANGUAGE, *flags], target, compiler=[clang], suffix=".clcpp", covers=False
        ),
        compile_object(table, HOST_FLAGS),
    ]


# A warp of 1 is the text for the iOS simulator, whose GPU is of the family Apple2.
_WARPS = {"macosx": 32, "iphoneos": 32, "iphonesimulator": 1}
_SHARED_BYTES = {"macosx": 32 << 10, "iphoneos": 32 << 10, "iphonesimulator": 16352}
DIALECT = Dialect(_WARPS, _SHARED_BYTES, compile=_compile)
