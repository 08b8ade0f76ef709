"""A wheel that cannot be built is refused before anything compiles."""

import importlib.util
import sys

import pytest
from harness import prerequisites
from kernelwright_build.cli.platforms import PLATFORMS
from kernelwright_build.cli.python_headers import _PACKAGES, PYTHONS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a cross build needs Linux")


@pytest.fixture
def refusal(command, project):
    def refused(arguments, status=1):
        ran = command("build", *arguments.split())
        assert (ran.status, ran.out) == (status, "")
        assert not (project / "build").exists() and not (project / "dist").exists()
        return " ".join(ran.err.split())

    return refused


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("--platforms win32", 2, "the platforms are manylinux_2_28_x86_64, "),
        ("--platforms win_amd64,macosx_14_0_arm64", 2, "install Xcode"),
        ("--pythons 3.11,3.9", 2, "'3.9', only for 3.10, 3.11"),
        ("--pythons 3.13t", 2, "install it and this tool"),
        ("--platforms win_amd64 --backends hip", 1, "no hip backend for win_amd64"),
        ("--pythons 3.12 --backends metal", 1, "no metal backend for manylinux"),
        ("--pythons 3.12 --native", 1, "takes no --platforms or --pythons"),
        ("--pythons 3.12 --cpu-architectures native", 1, "takes no --platforms or --pythons"),
    ],
)
def test_a_platform_or_python_that_does_not_exist_is_refused(refusal, arguments, status, said):
    assert said in refusal(arguments, status)


def test_a_python_that_the_project_rules_out_is_refused(refusal, project):
    settings = project / "pyproject.toml"
    settings.write_text(settings.read_text().replace(">=3.10", ">=3.11.2"))
    assert "rules out 3.10" in refusal("--pythons 3.11,3.10")


@pytest.mark.parametrize(("module", "package"), [("ziglang", "ziglang"), ("rattler", "py-rattler")])
def test_a_missing_extra_is_named_with_what_to_install(refusal, monkeypatch, module, package):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != module)
    assert f"needs {package}: pip install './tool[cross]'" in refusal("--platforms win_amd64")


@pytest.fixture
def channel(tmp_path, monkeypatch):
    """Where a local copy of conda-forge would have a package, with an empty cache."""
    prerequisites.installed("ziglang", "rattler")
    monkeypatch.setenv("KERNELWRIGHT_SIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("KERNELWRIGHT_CONDA_CHANNEL", str(tmp_path / "channel"))
    (tmp_path / "channel" / "win-64").mkdir(parents=True)
    (package,) = (p for p in _PACKAGES if (p.subdir, p.minor) == ("win-64", 12))
    yield tmp_path / "channel" / "win-64" / f"{package.name}.conda"
    assert list((tmp_path / "cache" / "pythons" / "win-64").iterdir()) == []


def test_headers_that_cannot_be_fetched_stop_a_cross_build(refusal, channel):
    assert f"cannot fetch win-64/{channel.name}" in refusal("--platforms win_amd64 --pythons 3.12")


def test_a_package_that_is_not_the_pinned_one_is_refused(refusal, channel):
    channel.write_bytes(b"PK\5\6" + bytes(18))  # an archive with nothing in it
    assert "does not have the SHA-256" in refusal("--platforms win_amd64 --pythons 3.12")


def test_each_python_is_pinned_for_each_platform():
    wanted = [(p.conda_subdir, minor) for p in PLATFORMS.values() for minor in PYTHONS.values()]
    assert sorted((package.subdir, package.minor) for package in _PACKAGES) == sorted(wanted)
