"""Which of a project's Python goes into its package, and what is refused."""

import pytest
from kernelwright_build.build.own_python import own_files
from kernelwright_build.errors import AuthorError

IMPORT = "from .runtime.ops import *  # added by kernelwright\n"


def shipped(root, files, package="mine"):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    found = own_files(root, package, root / "ops", ["runtime", "axpy"])
    return {name: content.decode() for name, content in found.items()}


@pytest.mark.parametrize(
    ("folder", "packages"),
    [
        ("src/mine", "[]"),
        ("python/mine", "[]"),
        ("mine", '["other"]'),
        ("lib/mine", '["lib/mine"]'),
        ("lib", '{ mine = "lib" }'),
    ],
)
def test_a_projects_python_is_found_where_scikit_build_core_would_find_it(
    tmp_path, folder, packages
):
    names = ("nn.py", "axpy.txt", "more/axpy.py", "__pycache__/nn.pyc", ".nn.py.swp")
    files = {f"{folder}/{name}": "" for name in names}
    files["pyproject.toml"] = f"[tool.scikit-build]\nwheel.packages = {packages}"
    assert shipped(tmp_path, files).keys() == set(names[:3])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("", "@decorated\ndef f(): ...\n"),
        ('# A comment\n"""Two\nlines é."""\n', "x = 1\n"),
        ('"""Words."""\nfrom __future__ import (\n  annotations,\n)\n', "import os\n"),
    ],
)
def test_a_projects_init_imports_the_ops_as_early_as_python_allows(tmp_path, before, after):
    files = {"mine/__init__.py": before + after, "mine/__init__.pyi": before + after}
    assert list(shipped(tmp_path, files).values()) == [before + IMPORT + after] * 2


def test_neither_the_ops_nor_an_installed_copy_is_taken_for_a_projects_python(tmp_path):
    assert shipped(tmp_path, {"ops/axpy.py": ""}, package="ops") == {}
    assert shipped(tmp_path, {"mine/__init__.py": "", "mine/runtime/manifest.json": ""}) == {}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"mine/axpy.py": ""}, "axpy.py: error: this would hide mine.axpy"),
        ({"mine/a.py": "", "mine/runtime/b.py": ""}, "b.py: error: this would hide mine.runtime"),
        ({"mine/a.py": "", "src/mine/b.py": ""}, "keep one"),
        ({"mine/__init__.py": "\ndef"}, "__init__.py:2: error: invalid syntax"),
    ],
)
def test_what_cannot_be_shipped_is_refused(tmp_path, files, message):
    with pytest.raises(AuthorError, match=message):
        shipped(tmp_path, files)
