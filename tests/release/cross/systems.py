"""Runs a wheel on the system that it is for: Windows under Wine, and aarch64 under qemu."""

import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import prerequisites
from harness.shell import ROOT, run

WINDOWS, ARM, X86 = "win_amd64", "manylinux_2_28_aarch64", "manylinux_2_28_x86_64"
# zig takes a minute to build its C++ library for each.
PLATFORMS = (WINDOWS, ARM, X86) if prerequisites.FULL else (WINDOWS, ARM)


@dataclass(frozen=True)
class System:
    python: list
    environment: dict

    def run(self, *arguments, **variables):
        """What its Python prints. That must succeed, and say nothing on standard error."""
        environment = os.environ | self.environment | variables
        done = subprocess.run(
            [*self.python, *map(str, arguments)],
            env={name: str(value) for name, value in environment.items()},
            input="",
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
        return done.stdout


def with_wheel(tag, wheel, folder):
    """That system's Python 3.12, which can import the wheel, the tool and the tests' modules."""
    if platform.machine() != "x86_64":
        prerequisites.missing("these emulators are set up for x86-64")
    pythons = Path(os.environ.get("KERNELWRIGHT_TEST_PYTHONS", ""), tag)
    if not pythons.is_dir():
        prerequisites.missing("KERNELWRIGHT_TEST_PYTHONS has no Python: see .ci/setup/cross.sh")
    target = ["--platform", tag, "--python-version", "3.12", "--target", folder / "site"]
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", *target, wheel)
    paths = [str(path) for path in (folder / "site", ROOT / "tool", ROOT / "tests")]
    if tag == WINDOWS:
        return System([_program("wine"), pythons / "python.exe"], _wine(folder, paths))
    emulator = [_program("qemu-aarch64-static"), "-L", "/usr/aarch64-linux-gnu"] * (tag == ARM)
    return System([*emulator, pythons / "bin" / "python3.12"], {"PYTHONPATH": ":".join(paths)})


def _wine(folder, paths):
    # Without the overrides, Wine offers to download its .NET and its browser, and starts a host for
    # device drivers, which sometimes crashes as it stops.
    wine = {"WINEPREFIX": folder / "wine", "WINEDEBUG": "-all"}
    wine["WINEDLLOVERRIDES"] = "mscoree,mshtml,winedevice.exe="
    run(_program("wineboot"), "--init", **wine)
    return wine | {"PYTHONPATH": ";".join(paths)}


def _program(name):
    return shutil.which(name) or prerequisites.missing(f"{name} is not installed")
