"""Compiles kernel text so that it tells the simulator of each access, and of the code that runs.

The compiler's sanitizer flags put the calls in, and csrc/sim/hooks.cpp answers them. On the way
through assembly, each basic block of an op's own lines gets a flag of its own to set.
"""

import ast
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from .. import resources
from ..render.source_map import c_string
from ..syntax import parse_expression
from .dialect import Target
from .places import Place
from .toolchain import compile_object, host_compiler, is_clang

_FLAGS = (
    *("-fsanitize=thread", "-fno-threadsafe-statics", "-gdwarf-4", "-g1"),
    *("-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"),
)
_PROBE = "__sanitizer_cov_trace_pc"
_STRING = r'"(?:\\.|[^"\\\n])*"'
_FILE = re.compile(rf"^(\s*\.file\s+(\d+)\s+)(?:({_STRING})\s+)?({_STRING})", re.MULTILINE)
_IDLE_CALL = re.compile(
    rf"^\s*(?:callq?|bl)\s+_?(?:__tsan_func_(?:entry|exit)|{_PROBE})\b.*", re.MULTILINE
)
_LOCATION = re.compile(r"\s*\.loc\s+(\d+)\s+(\d+)\s+(\d+)")
_BLOCK_END = re.compile(r"\.?L(?:\d+|BB\d+_\d+):|\s*(?:\.cfi_endproc|j\w+|b|b\.\w+|[ct]bn?z)\b")


def compile_kernels(
    text: str,
    flags: Sequence[str],
    target: Target,
    *,
    compiler: Sequence[str] = (),
    suffix: str = ".cpp",
    covers: bool = True,
) -> Path:
    """The object file for kernel text. `covers` says whether its blocks follow its lines."""
    if not target.watch:
        return compile_object(text, flags, compiler=compiler, suffix=suffix)

    def rewrite(assembly: str) -> tuple[str, str]:
        assembly, files = _with_whole_paths(assembly)
        named = set(map(_path, set(re.findall(rf"^#line \d+ ({_STRING})", text, re.MULTILINE))))
        own = {
            number: str(path) for number, path in files.items() if path in named and _is_own(path)
        }
        assembly, blocks = _with_flags(assembly, own)
        return _IDLE_CALL.sub("", assembly), _flags_text(blocks)

    # GCC has to be told that a struct's last array has bounds too.
    bounds = "array-bounds" if is_clang(compiler or host_compiler()) else "bounds-strict"
    flags = [*flags, *_FLAGS, f"-fsanitize={bounds}", *["-fsanitize-coverage=trace-pc"] * covers]
    return compile_object(text, flags, compiler=compiler, suffix=suffix, rewrite=rewrite)


def _path(*literals: str) -> Path:
    """The file that C strings name. A template of the tool's has a short name."""
    strings = (ast.literal_eval(parse_expression(f"b{text}")) for text in literals if text)
    *folder, name = map(os.fsdecode, strings)
    template = resources.TEMPLATES / name
    return template if template.is_file() else Path(*folder, name)


def _is_own(path: Path) -> bool:
    library = resources.TEMPLATES / "ops"
    return path.is_relative_to(library) or not path.is_relative_to(resources.TEMPLATES)


def _with_whole_paths(assembly: str) -> tuple[str, dict[str, Path]]:
    files = {}

    def rename(match: re.Match[str]) -> str:
        files[match[2]] = _path(match[3], match[4])
        return match[1] + c_string(str(files[match[2]]))

    return _FILE.sub(rename, assembly), files


def _with_flags(assembly: str, own: dict[str, str]) -> tuple[str, list[frozenset[Place]]]:
    """Has the blocks with code from `own` files call `kw_sim_ran_N`; and gives each N's places."""
    lines = assembly.split("\n")
    places: dict[int, set[Place]] = {}  # by the line of the block's probe
    probe, place = None, None
    for index, line in enumerate(lines):
        if location := _LOCATION.match(line):
            is_own = location[1] in own and location[2] != "0"
            place = Place(own[location[1]], int(location[2]), int(location[3])) if is_own else None
            continue
        probe = index if _PROBE in line and line.split()[0][0] != "." else probe
        if probe is not None and place and line[:1] == "\t" and line[1:2].isalpha():
            places.setdefault(probe, set()).add(place)
        if _BLOCK_END.match(line):
            probe = None
    numbers: dict[frozenset[Place], int] = {}
    for index, found in places.items():
        number = numbers.setdefault(frozenset(found), len(numbers))
        lines[index] = lines[index].replace(_PROBE, f"kw_sim_ran_{number}")
    return "\n".join(lines), list(numbers)


def _flags_text(blocks: list[frozenset[Place]]) -> str:
    table = c_string(json.dumps([sorted(places) for places in blocks]))
    setters = "".join(
        f"void kw_sim_ran_{n}() {{ kw_sim_ran[{n}] = 1; }}\n" for n in range(len(blocks))
    )
    return (
        f'extern "C" {{\nconst char* kw_sim_blocks = {table};\n'
        f"char kw_sim_ran[{len(blocks) + 1}];\n{setters}}}\n"
    )
