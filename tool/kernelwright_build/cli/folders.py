"""The folders in which builds are kept, at paths that CMake, Ninja and nvcc can all take."""

import fcntl
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..errors import AuthorError
from ..simulator.toolchain import cache_folder

# Each means something to CMake, Ninja, PYTHONPATH or the shell in which nvcc runs its steps.
_AWKWARD = re.compile(r"""[;:"\\$`|&<>()\[\]*?\0-\x1f]""")


@dataclass(frozen=True)
class Claim:
    folder: Path
    lock: int  # a process that inherits this descriptor holds the claim too


@contextmanager
def claimed(folder: Path) -> Iterator[Claim]:
    """A kept directory, which one command uses at a time.

    If its path is awkward it is a link to one in the cache.
    """
    if folder.is_symlink() and not folder.exists():  # the cache has been emptied
        folder.unlink()
    if _AWKWARD.search(str(folder.resolve())):
        stand_in = _in_cache(folder.resolve(), "builds")
        shutil.rmtree(stand_in, ignore_errors=True)
        stand_in.mkdir()
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        _link(folder, stand_in)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another command that is using {folder}", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield Claim(folder.resolve(), lock.fileno())


def plain_path(folder: Path) -> Path:
    """The folder, or a link to it if its own path is awkward."""
    if not _AWKWARD.search(str(folder)):
        return folder
    _link(link := _in_cache(folder, "links"), folder)
    return link


def _in_cache(path: Path, kind: str) -> Path:
    home = cache_folder() / kind
    if found := _AWKWARD.search(str(home)):
        raise AuthorError(
            f"the build tools cannot take the {found[0]!r} in {home}, nor the path {path}; "
            "set KERNELWRIGHT_SIM_CACHE to a folder with a plainer one"
        )
    home.mkdir(parents=True, exist_ok=True)
    return home / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def _link(link: Path, target: Path) -> None:
    try:
        link.symlink_to(target)
    except FileExistsError:
        if link.resolve() != target.resolve():
            raise
