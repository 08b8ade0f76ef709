"""The platforms that one Linux machine can build wheels for."""

from dataclasses import dataclass

from ..errors import AuthorError


@dataclass(frozen=True)
class Platform:
    tag: str  # as in a wheel's name
    system: str  # its sys.platform
    zig_target: str
    conda_subdir: str
    core_suffix: str  # of a module for the Python 3.{minor}
    abi3_suffix: str


PLATFORMS = {
    platform.tag: platform
    for platform in (
        Platform(
            "manylinux_2_28_x86_64",
            "linux",
            "x86_64-linux-gnu.2.28",
            "linux-64",
            ".cpython-3{minor}-x86_64-linux-gnu.so",
            ".abi3.so",
        ),
        Platform(
            "manylinux_2_28_aarch64",
            "linux",
            "aarch64-linux-gnu.2.28",
            "linux-aarch64",
            ".cpython-3{minor}-aarch64-linux-gnu.so",
            ".abi3.so",
        ),
        Platform(
            "win_amd64",
            "win32",
            "x86_64-windows-gnu",
            "win-64",
            ".cp3{minor}-win_amd64.pyd",
            ".pyd",
        ),
    )
}


def platform_named(tag: str) -> Platform:
    if tag in PLATFORMS:
        return PLATFORMS[tag]
    if tag.startswith(("macosx", "ios")):
        raise AuthorError(
            f"{tag} needs Apple's compilers: on a Mac, install Xcode and run `kernelwright build` "
            "or cibuildwheel"
        )
    raise AuthorError(f"unknown platform {tag!r}; the platforms are {', '.join(PLATFORMS)}")
