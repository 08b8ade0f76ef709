"""The hosted builds of this repository and of a new project, which cannot be run here."""

import shutil

import pytest
from harness import prerequisites
from harness.shell import ROOT, run


def require(program):
    return shutil.which(program) or prerequisites.missing(f"{program} is not installed")


def test_actionlint_accepts_the_workflows(project):
    for folder in (project, ROOT):
        (workflow,) = folder.glob(".github/workflows/*.yml")
        run(require("actionlint"), workflow)
        assert all(system in workflow.read_text() for system in ("ubuntu-", "windows-", "macos-"))


@pytest.mark.parametrize(
    ("platform", "expected"),
    [("macos", "cp313-macosx_arm64"), ("ios", "cp313-ios_arm64_iphoneos")],
)
def test_cibuildwheel_accepts_the_configuration(project, platform, expected):
    for folder in (project, ROOT):
        command = [require("cibuildwheel"), "--platform", platform, "--print-build-identifiers"]
        assert expected in run(*command, cwd=folder).stdout


def test_the_library_is_released_as_a_new_project_is(project):
    starter = (project / "pyproject.toml").read_text().replace("my_ops", "kernelwright")
    assert starter[starter.index("[tool.cibuildwheel]") :] in (ROOT / "pyproject.toml").read_text()
