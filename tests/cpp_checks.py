"""Has the C++ compiler hold the declarations in csrc/ to their makers' headers."""

import os
import subprocess
import sysconfig
from pathlib import Path

CSRC = Path(__file__).parents[1] / "csrc"

_PRELUDE = """
#include <cstddef>
#include <type_traits>
#define SAME_FIELD(Ours, ours, Theirs, theirs)                                \\
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) &&           \\
                sizeof(Ours::ours) == sizeof(((Theirs*)nullptr)->theirs), #Ours "::" #ours);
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


def same_fields(ours, theirs, fields):
    """Assertions that two structs agree on each field in "our_name=their_name shared_name ..."."""
    pairs = (field.split("=") for field in fields.split())
    return "".join(f"SAME_FIELD({ours}, {pair[0]}, {theirs}, {pair[-1]})\n" for pair in pairs)
