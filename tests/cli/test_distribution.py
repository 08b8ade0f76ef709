"""The tool installs from its folder, its wheel, its sdist and git, and knows where it came from."""

import sys
import zipfile

import pytest
from cli.shell import copy_checkout, emptied, run

pytestmark = pytest.mark.xdist_group("distribution")


@pytest.fixture(scope="module")
def clone():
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
