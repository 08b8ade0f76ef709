"""Builds wheels for several platforms and Pythons with zig, and compiles nothing twice.

The device images are compiled by a build for this machine. Then each platform has one build, which
embeds them and has a core for every Python. Its wheel is split into one for each.
"""

import importlib.util
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from ..backends import BACKENDS, Backend
from ..build.own_python import read_pyproject
from ..errors import AuthorError
from .compiling import cmake_files, compile_images, compile_wheel
from .folders import Claim, plain_path
from .platforms import Platform
from .project import Project
from .python_headers import python_headers
from .wheel_files import repack

_INSTALL = "pip install './tool[cross]', in a clone of kernelwright"


def refuse_impossible(
    project: Project,
    platforms: Sequence[Platform],
    minors: Sequence[int],
    backends: Collection[Backend],
) -> None:
    """Raises unless these wheels can be built here. It fetches the headers that they need."""
    for backend in backends:
        if not any(platform.system in backend.platforms for platform in platforms):
            tags = " or ".join(platform.tag for platform in platforms)
            raise AuthorError(f"there is no {backend.name} backend for {tags}")
    allowed = str(read_pyproject(project.root).get("project", {}).get("requires-python", ""))
    for minor in minors:
        if not _allows(allowed, minor):
            message = f"requires-python is {allowed!r}, which rules out 3.{minor}"
            raise AuthorError(message, project.root / "pyproject.toml")
    for module, package in (("ziglang", "ziglang"), ("rattler", "py-rattler")):
        if not importlib.util.find_spec(module):
            raise AuthorError(f"a cross build needs {package}: {_INSTALL}")
    for platform in platforms:
        for minor in minors:
            python_headers(platform, minor)


def _allows(specifiers: str, minor: int) -> bool:
    try:
        return any(f"3.{minor}.{patch}" in SpecifierSet(specifiers) for patch in range(100))
    except InvalidSpecifier:
        return True  # the build says what is wrong with it


def cross_wheels(
    project: Project,
    claim: Claim,
    platforms: Sequence[Platform],
    minors: Sequence[int],
    variables: Mapping[str, str],
    *,
    verbose: bool,
) -> list[Path]:
    """The wheels, which lie in the claimed folder until the next build there."""
    systems = [platform.system for platform in platforms]
    images = compile_images(project, claim, {**variables, **_lacked_by(systems)}, verbose=verbose)
    wheels = []
    for platform in platforms:
        print(f"Building for {platform.tag}", file=sys.stderr, flush=True)
        own = Claim(claim.folder / platform.tag, claim.lock)
        own.folder.mkdir(exist_ok=True)
        settings = {**variables, **_lacked_by([platform.system]), **_toolchain(platform, minors)}
        settings["KW_IMAGES_FROM"] = str(images)
        whole = compile_wheel(project, own, settings, verbose=verbose)

        cores = {
            minor: f"{project.package}/runtime/_core{platform.core_suffix.format(minor=minor)}"
            for minor in minors
        }
        shutil.rmtree(own.folder / "split", ignore_errors=True)
        for minor in minors:
            tag, others = (
                f"cp3{minor}-cp3{minor}-{platform.tag}",
                {*cores.values()} - {cores[minor]},
            )
            wheels.append(repack(whole, own.folder / "split", tag=tag, without=others))
    return wheels


def _lacked_by(systems: Collection[str]) -> dict[str, str]:
    """Turns off each backend that none of them can have."""
    return {
        f"KERNELWRIGHT_{backend.name.upper()}": "OFF"
        for backend in BACKENDS.values()
        if not {*systems} & {*backend.platforms}
    }


def _toolchain(platform: Platform, minors: Sequence[int]) -> dict[str, str]:
    """What cmake/zig.cmake and cmake/cross.cmake read."""
    ziglang = importlib.util.find_spec("ziglang")
    assert ziglang and ziglang.origin
    variables = {
        "CMAKE_TOOLCHAIN_FILE": str(cmake_files() / "zig.cmake"),
        "Python_EXECUTABLE": sys.executable,
        "KW_ZIG": str(Path(ziglang.origin).with_name("zig")),
        "KW_ZIG_TARGET": platform.zig_target,
        "KW_PYTHONS": ";".join(f"cp3{minor}" for minor in minors),
    }
    pythons = {f"cp3{m}": (m, platform.core_suffix.format(minor=m)) for m in minors}
    pythons["abi3"] = min(minors), platform.abi3_suffix
    for name, (minor, suffix) in pythons.items():
        variables[f"KW_HEADERS_{name}"] = str(plain_path(python_headers(platform, minor)))
        variables[f"KW_SUFFIX_{name}"] = suffix
    return variables
