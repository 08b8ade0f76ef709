"""The headers of other Pythons, from conda-forge's packages. Each is fetched once, and kept."""

import asyncio
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..errors import AuthorError
from ..simulator.toolchain import cache_folder
from .platforms import Platform


@dataclass(frozen=True)
class _Package:
    subdir: str
    version: str
    build: str
    sha256: str

    @property
    def minor(self) -> int:
        return int(self.version.split(".")[1])

    @property
    def name(self) -> str:
        return f"python-{self.version}-{self.build}"


_LINES = Path(__file__).with_name("python_packages.txt").read_text(encoding="utf-8").splitlines()
_PACKAGES = [_Package(*line.split()) for line in _LINES if not line.startswith("#")]
# Each Python that can be built for, as in "3.13", with its minor version.
PYTHONS = {f"3.{package.minor}": package.minor for package in _PACKAGES}


def python_named(version: str) -> int:
    """Its minor version."""
    if version not in PYTHONS:
        raise AuthorError(
            f"there are no headers for a Python {version!r}, only for {', '.join(PYTHONS)}. For "
            "another, install it and this tool, and run `kernelwright build` with neither "
            "--pythons nor --platforms"
        )
    return PYTHONS[version]


def python_headers(platform: Platform, minor: int) -> Path:
    """A folder with include/Python.h, and for Windows the import libraries in libs/."""
    (package,) = (p for p in _PACKAGES if (p.subdir, p.minor) == (platform.conda_subdir, minor))
    folder = cache_folder() / "pythons" / package.subdir / package.name
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            whole, kept = Path(scratch, "whole"), Path(scratch, "kept")
            _fetch(package, whole)
            kept.mkdir()
            next(whole.glob("include/**/Python.h")).parent.rename(kept / "include")
            if (whole / "libs").is_dir():
                (whole / "libs").rename(kept / "libs")
            try:
                kept.rename(folder)
            except OSError:
                if not folder.is_dir():  # or another build has just fetched it
                    raise
    return folder


def _fetch(package: _Package, folder: Path) -> None:
    from rattler import Channel, Client
    from rattler.package_streaming import download_and_extract, extract

    print(f"Fetching {package.subdir}/{package.name} for its headers", file=sys.stderr, flush=True)
    channel = os.environ.get("KERNELWRIGHT_CONDA_CHANNEL") or "conda-forge"
    file = f"{package.subdir}/{package.name}.conda"
    try:
        if Path(channel, package.subdir).is_dir():
            sha256, _ = extract(Path(channel, file), folder)
        else:
            url = f"{Channel(channel).base_url}{file}"
            sha256, _ = asyncio.run(download_and_extract(Client.default_client(), url, folder))
    except Exception as error:  # rattler's own have no other base
        raise AuthorError(
            f"cannot fetch {file} from {channel}: {error}. KERNELWRIGHT_CONDA_CHANNEL may name a "
            "mirror of conda-forge, or a folder that holds that file"
        ) from None
    if bytes(sha256).hex() != package.sha256:
        raise AuthorError(f"{file} from {channel} does not have the SHA-256 {package.sha256}")
