"""Writes the wheels that are given out: alike for the same contents, and all of them or none."""

import base64
import csv
import hashlib
import io
import re
import shutil
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path

from ..errors import AuthorError


def repack(wheel: Path, folder: Path, *, tag: str = "", without: Collection[str] = ()) -> Path:
    """A copy in `folder` whose bytes depend on no clock, umask or order of files.

    tag: in place of its own, as in "cp313-cp313-win_amd64".
    without: the paths of files to leave out.
    """
    with zipfile.ZipFile(wheel) as archive:
        entries = [e for e in archive.infolist() if not e.is_dir() and e.filename not in without]
        files = {entry.filename: archive.read(entry) for entry in entries}
        programs = {entry.filename for entry in entries if entry.external_attr >> 16 & 0o100}
    (info,) = (name[:-6] for name in files if re.fullmatch(r"[^/]+\.dist-info/WHEEL", name))
    name = wheel.name
    if tag:
        name = f"{name.rsplit('-', 3)[0]}-{tag}.whl"
        fields = files[f"{info}/WHEEL"].decode().splitlines()
        fields = [field for field in fields if field and not field.startswith("Tag:")]
        files[f"{info}/WHEEL"] = "\n".join([*fields, f"Tag: {tag}", ""]).encode()
    del files[f"{info}/RECORD"]
    files = dict(sorted(files.items(), key=lambda file: (file[0].startswith(info), file[0])))
    files[f"{info}/RECORD"] = _record(files, f"{info}/RECORD")

    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / name, "w") as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)  # of 1980
            entry.external_attr = (0o100755 if path in programs else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return folder / name


def _record(files: dict[str, bytes], own_path: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        rows.writerow([path, f"sha256={digest.decode()}", len(content)])
    rows.writerow([own_path, "", ""])
    return text.getvalue().encode()


def deliver(wheels: Sequence[Path], folder: Path) -> list[Path]:
    """Copies them to `folder`. No wheel there is replaced until each of them has arrived."""
    targets = [folder.resolve() / wheel.name for wheel in wheels]
    for target in filter(Path.is_dir, targets):
        raise AuthorError("this is a folder, and nothing was written", target)
    folder.mkdir(parents=True, exist_ok=True)
    partials = [folder / f".{wheel.name}.partial" for wheel in wheels]
    try:
        for wheel, partial in zip(wheels, partials, strict=True):
            shutil.copyfile(wheel, partial)
        return [partial.replace(target) for partial, target in zip(partials, targets, strict=True)]
    finally:
        for partial in partials:
            partial.unlink(missing_ok=True)
