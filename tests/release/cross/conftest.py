"""One project's wheels for other systems, built once."""

import shlex
import shutil
import sys

import pytest
from harness import prerequisites
from harness.shell import ROOT, TOOL, emptied, run
from release.cross.systems import PLATFORMS


def release(project, *options):
    """The project's wheels, by the ends of their names, from the library's own `make release`."""
    flags = ["-C", project, "--backends", "cuda", "--cuda-architectures", "75", *options]
    settings = [f"PYTHON={sys.executable}", "VENV=", f"FLAGS={shlex.join(map(str, flags))}"]
    # No cache may make two builds alike. The flags are for another compiler, and must be ignored.
    variables = {f"CMAKE_{language}_COMPILER_LAUNCHER": "" for language in ("CXX", "CUDA")}
    variables |= {"CXXFLAGS": "-march=nocona", "MAKEFLAGS": ""}
    run("make", "release", *settings, cwd=ROOT, **variables)
    return {path.stem.split("-", 3)[3]: path for path in (project / "dist").iterdir()}


def new_project(folder):
    """The starter, with an op whose threads wait at barriers, and that has indices and a fault."""
    run(*TOOL, "new", folder)
    for path in (ROOT / "tests" / "release" / "frozen" / "ops").glob("pick.*"):
        shutil.copy(path, folder / "ops")
    return folder


@pytest.fixture(scope="session")
def project():
    if sys.platform != "linux":
        pytest.skip("a cross build needs Linux")
    prerequisites.installed("ziglang", "rattler")
    if not shutil.which("nvcc"):
        prerequisites.missing("nvcc is not on the path")
    return new_project(emptied("cross") / "my-ops")


@pytest.fixture(scope="session")
def wheels(project):
    return release(project, "--platforms", ",".join(PLATFORMS), "--pythons", "3.12")


@pytest.fixture(scope="session")
def rebuilt(project, wheels):
    """From a copy in another folder, for one of the platforms and for a second Python too."""
    if not prerequisites.FULL:
        pytest.skip("a second cross build waits for a full run")
    copy = new_project(project.parent / "another folder" / project.name)
    return release(copy, "--platforms", "win_amd64", "--pythons", "3.13,3.12")
