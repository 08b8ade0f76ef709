"""Make a project with one working op."""

import argparse
import json
import re
import shutil
import string
import sys
from importlib import metadata
from pathlib import Path
from urllib.parse import quote

from .. import resources
from ..declare.names import check_package_name
from ..errors import AuthorError
from ..render.templating import make_environment, read_text

DISTRIBUTION = "kernelwright-build"
# A file here that ends in .in is a Jinja template, and any other is copied.
_STARTER = Path(__file__).parent / "starter"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the project is named after it")
    parser.add_argument(
        "--tool-url",
        metavar="URL",
        help="where builds get this tool (default: where it was installed from)",
    )


def run(options: argparse.Namespace) -> int:
    folder: Path = options.folder.resolve()
    package = re.sub(r"[-. ]+", "_", folder.name).lower()
    check_package_name(package)
    url = _checked_url(options.tool_url) if options.tool_url else _own_origin()
    files = _starter_files(package, url)
    for path in (folder / name for name in files):
        if path.exists() or path.is_symlink():
            raise AuthorError("this exists already, and nothing was written", path)
    _write_all(folder, files)
    print(f"Made {folder}, which builds the package {package}. Next, in that folder:")
    print("  kernelwright check\n  kernelwright build")
    if url.startswith(("file:", "git+file:")):
        print(
            f"note: pyproject.toml takes the tool from {url}. "
            "To build on another machine, put a URL there that it can reach.",
            file=sys.stderr,
        )
    return 0


def _checked_url(text: str) -> str:
    if Path(text).exists():
        return Path(text).resolve().as_uri()
    if not re.fullmatch(r"[a-z][a-z0-9+]*://[!-~]+", text):
        raise AuthorError(f"--tool-url: {text!r} is neither a URL nor a path that exists")
    return text


def _own_origin() -> str:
    """The URL that this tool was installed from, which installers record as PEP 610 says."""
    if (resources.ROOT / "tool" / "pyproject.toml").is_file():
        return (resources.ROOT / "tool").as_uri()
    try:
        record = metadata.distribution(DISTRIBUTION).read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        record = None
    if not record:
        raise AuthorError("there is no record of where this tool came from; give --tool-url")
    origin = json.loads(record)
    url = quote(origin["url"], safe=string.punctuation)  # pip leaves the spaces in a git URL
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{url}#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else url


def _starter_files(package: str, url: str) -> dict[str, str]:
    environment = make_environment([], mark_origins=False)
    context = {
        "package": package,
        "name": package.replace("_", "-").strip("-"),
        "requirement": json.dumps(f"{DISTRIBUTION} @ {url}"),  # also a TOML string
    }
    files = {}
    for path in sorted(_STARTER.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            text = read_text(path)
            if path.suffix == ".in":
                text = environment.from_string(text).render(context)
            files[path.relative_to(_STARTER).as_posix().removesuffix(".in")] = text
    return files


def _write_all(folder: Path, files: dict[str, str]) -> None:
    """Writes every file, or leaves none."""
    made: list[Path] = []
    try:
        for name, text in files.items():
            path = folder / name
            for parent in (parent for parent in reversed(path.parents) if not parent.is_dir()):
                parent.mkdir()
                made.append(parent)
            with path.open("x", encoding="utf-8") as file:
                made.append(path)
                file.write(text)
    except BaseException:
        for path in reversed(made):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise
