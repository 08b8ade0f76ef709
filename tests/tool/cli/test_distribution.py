"""The tool installs from its folder, its wheel, its sdist and git, and knows where it came from."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from harness import prerequisites
from harness.shell import copy_checkout, emptied, run

pytestmark = pytest.mark.xdist_group("distribution")


@pytest.fixture(scope="module")
def clone():
    prerequisites.installed("build", "hatchling", "pip")
    if not shutil.which("git"):
        prerequisites.missing("git is not on the path")
    folder = copy_checkout(emptied("distribution") / "a clone")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *command, cwd=folder)
    run(sys.executable, "-m", "build", "--no-isolation", "-o", "../dist", "tool", cwd=folder)
    return folder


def test_the_wheel_is_pure_and_carries_everything_but_the_op_library(clone):
    (wheel,) = (clone.parent / "dist").glob("*-py3-none-any.whl")
    prefix = "kernelwright_build/data/"
    names = zipfile.ZipFile(wheel).namelist()
    carried = {name.removeprefix(prefix) for name in names if name.startswith(prefix)}
    tracked = run("git", "ls-files", cwd=clone).stdout.splitlines()
    assert carried == {name for name in tracked if not name.startswith(("tool/", "templates/ops/"))}


@pytest.mark.parametrize("origin", ["folder", "wheel", "sdist", "git"])
def test_a_new_project_requires_the_tool_from_where_it_was_installed(clone, origin, tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=clone).stdout.strip()
    url = {
        "folder": (clone / "tool").as_uri(),
        "wheel": next((clone.parent / "dist").glob("*.whl")).as_uri(),
        "sdist": next((clone.parent / "dist").glob("*.tar.gz")).as_uri(),
        "git": f"git+{clone.as_uri()}@{commit}#subdirectory=tool",
    }[origin]
    site = tmp_path / "site"
    install = ["install", "--no-deps", "--no-build-isolation", "--target", site]
    run(sys.executable, "-m", "pip", *install, url.replace(f"@{commit}", ""))

    project = tmp_path / "mine"
    run(site / "bin" / "kernelwright", "new", project, PYTHONPATH=site)
    assert f'["kernelwright-build @ {url}"]' in (project / "pyproject.toml").read_text()
    assert (project / ".github" / "workflows" / "wheels.yml").is_file()
    source = run(site / "bin" / "kernelwright", "render", "axpy", cwd=project, PYTHONPATH=site)
    assert "return a * x + y;" in source.stdout


@pytest.fixture(scope="module")
def cross_python(clone):
    """As cibuildwheel's for iOS: it runs here, says that it is iOS, and has binaries for iOS."""
    folder = clone.parent / "cross"
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    (site,) = folder.glob("lib/python*/site-packages")
    zipfile.ZipFile(next((clone.parent / "dist").glob("*.whl"))).extractall(site)
    for name in ("numpy", "markupsafe"):
        (site / f"{name}.py").write_text("raise ImportError('built for iOS')")
    (site / "cross.pth").write_text(
        f"{sysconfig.get_path('purelib')}\n"
        "import sys, sysconfig; sysconfig.get_config_vars(); sys.platform = 'ios'\n"
    )
    run(folder / "bin/python", "-c", "try: import numpy\nexcept ImportError: exit(3)", status=3)
    return folder / "bin/python"


def test_a_cross_build_renders_with_the_build_machines_python(cross_python, project, monkeypatch):
    def build():
        settings = {"build-dir": "cmake", "install.components": "none"}
        settings |= {f"cmake.define.KERNELWRIGHT_{name}": "OFF" for name in ("CUDA", "HIP")}
        settings |= {"cmake.define.KERNELWRIGHT_DTYPES": "f32", "build.tool-args": "-n"}
        script = f"import scikit_build_core.build as b; b.build_wheel('dist', {settings})"
        return subprocess.run([cross_python, "-c", script], capture_output=True, text=True)

    # pip's isolation puts the target's packages here.
    monkeypatch.setenv("PYTHONPATH", str(next(cross_python.parents[1].glob("lib/*/site-packages"))))
    assert "set KERNELWRIGHT_RENDER_PYTHON" in " ".join(build().stderr.split())
    monkeypatch.setenv("KERNELWRIGHT_RENDER_PYTHON", sys.executable)
    done = build()
    assert done.returncode == 0, done.stdout + done.stderr
    assert "return a * x + y;" in (project / "cmake/generated/my_ops/cpu/axpy.cpp").read_text()


def test_a_build_for_ios_refuses_cmake_3(cross_python, clone, tmp_path):
    (tmp_path / "old.cmake").write_text(
        f'set(CMAKE_VERSION 3.31.6)\ninclude("{clone}/cmake/python.cmake")\n'
        "kernelwright_render_python(tool python)\n"
    )
    command = ["cmake", f"-DPython_EXECUTABLE={cross_python}", "-P", tmp_path / "old.cmake"]
    assert "needs CMake 4" in run(*command, status=1).stderr
