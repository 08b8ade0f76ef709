"""Has the C++ compiler hold the declarations in csrc/ to their makers' headers."""

import os
import subprocess
import sysconfig
from pathlib import Path

CSRC = Path(__file__).parents[2] / "csrc"

_PRELUDE = """
#include <cstddef>
#include <type_traits>
#define SAME_FIELD(Ours, Theirs, field)                             \\
  static_assert(offsetof(Ours, field) == offsetof(Theirs, field) && \\
                sizeof(Ours::field) == sizeof(Theirs::field), #Ours "::" #field);
"""


def assert_compiles(source, *includes):
    folders = [CSRC, sysconfig.get_paths()["include"], *includes]
    command = [os.environ.get("CXX", "c++"), "-std=c++17", "-fsyntax-only", "-w", "-xc++", "-"]
    done = subprocess.run(
        command + [f"-I{folder}" for folder in folders],
        input=_PRELUDE + source,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def same_fields(namespace: str, structs: dict[str, str]) -> str:
    """Assertions that each struct in `namespace` has these fields where the global one does."""
    return "".join(
        f"SAME_FIELD({namespace}::{name}, {name}, {field})\n"
        for name, fields in structs.items()
        for field in fields.split()
    )
