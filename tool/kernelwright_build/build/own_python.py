"""The Python that a project ships beside its ops: helpers, modules and its own `__init__.py`."""

import ast
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ..errors import AuthorError
from ..render.templating import read_text
from ..syntax import parse_module
from .package import MANIFEST

_IMPORT_OPS = "from .runtime.ops import *  # added by kernelwright"


def own_files(root: Path, package: str, ops_dir: Path, taken: Collection[str]) -> dict[str, bytes]:
    """The files of the project in `root`, by their paths in the package.

    taken: the names in the package, of ops and generated modules, that a module would hide.
    """
    folder = _own_folder(root, package, ops_dir)
    files = {}
    for path in _walk(folder, ops_dir) if folder else ():
        assert folder
        name = path.relative_to(folder)
        module = name.parts[0].partition(".")[0]
        if module in taken and (len(name.parts) > 1 or path.suffix in (".py", ".pyi")):
            raise AuthorError(f"this would hide {package}.{module}; rename it", path)
        is_init = str(name) in ("__init__.py", "__init__.pyi")
        files[name.as_posix()] = _with_ops(path).encode() if is_init else path.read_bytes()
    return files


def _own_folder(root: Path, package: str, ops_dir: Path) -> Path | None:
    """Where pyproject.toml says it is, or else where scikit-build-core would look."""
    usual = [f"{parent}/{package}" for parent in ("src", "python", ".")]
    found = [
        folder
        for folder in ((root / name).resolve() for name in _listed(root, package) or usual)
        if any(folder.glob("*.py"))
        and folder != ops_dir
        and not (folder / MANIFEST).exists()  # a package that was installed here
        and not (folder / "runtime" / "_core.pyi").exists()  # the source of the run time itself
    ]
    if len(found) > 1:
        raise AuthorError(f"the package's own Python is here and in {found[1]}; keep one", found[0])
    return found[0] if found else None


def read_pyproject(root: Path) -> dict[str, Any]:
    """The settings of the project in `root`."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    path = root / "pyproject.toml"
    try:
        return tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise AuthorError(str(error), path) from None


def _listed(root: Path, package: str) -> list[str]:
    settings = read_pyproject(root)
    listed = settings.get("tool", {}).get("scikit-build", {}).get("wheel", {}).get("packages", [])
    by_name = listed if isinstance(listed, dict) else {Path(entry).name: entry for entry in listed}
    return [by_name[package]] if package in by_name else []


def _walk(folder: Path, ops_dir: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__" or path == ops_dir:
            continue
        yield from _walk(path, ops_dir) if path.is_dir() else [path]


def _with_ops(path: Path) -> str:
    """The module, importing the ops as early as Python allows."""
    text = read_text(path)
    try:
        tree = parse_module(text)
    except SyntaxError as error:
        raise AuthorError(error.msg, path, error.lineno) from None
    first = tree.body[: int(ast.get_docstring(tree) is not None)]
    first += [s for s in tree.body if isinstance(s, ast.ImportFrom) and s.module == "__future__"]
    lines = text.split("\n")
    lines.insert(max((statement.end_lineno or 0 for statement in first), default=0), _IMPORT_OPS)
    return "\n".join(lines)
