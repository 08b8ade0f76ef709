"""Builds the manual as a site in build/docs/site, and fails on a broken link or anchor.

The pages are staged at their paths in the repository, so the same links work here and on GitHub.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build" / "docs"
PAGES = ("*.md", "docs/**/*.md", "examples/README.md", "examples/*/README.md")
OP_REFERENCE = "docs/using/ops.md"
_RELATIVE_LINK = re.compile(r"\]\(([\w./-]+)(?:#[^)]*)?\)")


def op_reference() -> str:
    """What `kernelwright docs` prints for the library, less its title."""
    command = [sys.executable, "-m", "kernelwright_build", "docs", "-C", str(ROOT)]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tool"), "PYTHONUTF8": "1"}
    return subprocess.check_output(command, env=environment, encoding="utf-8").partition("\n")[2]


def stage(folder: Path) -> list[str]:
    """Copies the pages and the source files that they link to. Returns the links to no file."""
    pages = sorted(page for pattern in PAGES for page in ROOT.glob(pattern))
    files, broken = set(pages), []
    for page in pages:
        for link in _RELATIVE_LINK.findall(page.read_text(encoding="utf-8")):
            target = (page.parent / link).resolve()
            if target.is_file() and target.is_relative_to(ROOT):
                files.add(target)
            else:
                broken.append(f"{page.relative_to(ROOT)}: {link} is no file of the repository")
    for file in files:
        copy = folder / file.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    with (folder / OP_REFERENCE).open("a", encoding="utf-8") as reference:
        reference.write(op_reference())
    return broken


def main() -> None:
    shutil.rmtree(BUILD, ignore_errors=True)
    # Zensical checks links to pages and their anchors, but not links to source files.
    if broken := stage(BUILD / "pages"):
        sys.exit("\n".join(broken))
    shutil.copy(ROOT / "docs" / "zensical.toml", BUILD)
    sys.exit(subprocess.call([sys.executable, "-m", "zensical", "build", "--strict"], cwd=BUILD))


if __name__ == "__main__":
    main()
