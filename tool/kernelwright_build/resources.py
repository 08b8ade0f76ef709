"""Where the tool's CMake files, C++ sources, templates and run-time modules are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# An installed tool carries them as data; in a checkout they are the repository's own folders.
ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]

CMAKE = ROOT / "cmake"
CSRC = ROOT / "csrc"
TEMPLATES = ROOT / "templates"
RUNTIME = ROOT / "python" / "kernelwright"
