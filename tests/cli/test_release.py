"""`make release`, for one op: every architecture, and device code that serves every Python."""

import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys

import prerequisites
import pytest
from cli.shell import ROOT, TOOL, emptied, run

pytestmark = [
    pytest.mark.xdist_group("release"),
    pytest.mark.skipif(sys.platform != "linux", reason="the CUDA and HIP release is for Linux"),
]

FOLDER = ROOT / "build" / "tests" / "release"
DEVICE_CODE = ("*.fatbin", "*.co")


def release(python, venv):
    flags = ["--ops", "relu", "--dtypes", "f32", "--build-dir", FOLDER, "-o", FOLDER / "wheels"]
    settings = [f"PYTHON={python}", f"VENV={venv}", f"FLAGS={shlex.join(map(str, flags))}"]
    # `env` stands in for a compiler cache; test_caches.py has real ones.
    launchers = {f"CMAKE_{language}_COMPILER_LAUNCHER": "env" for language in ("CUDA", "HIP")}
    return run("make", "release", *settings, cwd=ROOT, MAKEFLAGS="", **launchers)


@pytest.fixture(scope="module")
def wheel():
    for program in ("nvcc", "clang++-20", "auditwheel"):
        if not shutil.which(program):
            prerequisites.missing(f"{program} is not on the path")
    emptied(FOLDER.name)
    release(sys.executable, "")
    return next((FOLDER / "wheels").glob("*.whl"))


@pytest.fixture(scope="module")
def backends(wheel):
    return json.loads(run(*TOOL, "inspect", "--json", wheel).stdout)["backends"]


def images(pattern):
    return list((FOLDER / "dist" / "cmake" / "images").rglob(pattern))


def test_the_wheel_is_repaired_and_has_every_architecture(wheel, backends):
    built = {name: " ".join(backend["architectures"]) for name, backend in backends.items()}
    assert "manylinux" in wheel.name
    assert built["cuda"] == "sm_80 sm_90a sm_100 sm_120 compute_80"
    assert built["hip"] == "gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201"
    assert built["cpu"] == ("sse2 avx2 avx512" if "x86_64" in wheel.name else "neon")


def test_inspect_accounts_for_every_byte_of_device_code(backends):
    sizes = {
        name: [summary["bytes"] for summary in backend["architectures"].values()]
        for name, backend in backends.items()
    }
    assert all(size > 0 for own in sizes.values() for size in own)
    assert sum(sizes["cuda"]) == images("*.fatbin")[0].stat().st_size - 16  # its header
    assert sum(sizes["hip"]) == sum(path.stat().st_size for path in images("*.co"))


def test_inspect_has_the_registers_of_each_kernel_in_machine_code(backends):
    machine_code = {**backends["cuda"]["architectures"], **backends["hip"]["architectures"]}
    assert machine_code.pop("compute_80")["kernels"] == []
    names = [{kernel["name"] for kernel in own["kernels"]} for own in machine_code.values()]
    assert "relu_dense_f32" in names[0]
    assert all(own == names[0] for own in names)
    notes = run("llvm-readelf", "--notes", images("*.gfx942.co")[0]).stdout.splitlines()
    assert [kernel["registers"] for kernel in machine_code["gfx942"]["kernels"]] == [
        int(line.split()[-1]) for line in notes if ".vgpr_count:" in line
    ]


def test_launchers_in_the_environment_are_used(wheel):
    rules = (FOLDER / "dist" / "cmake" / "build.ninja").read_text()
    assert f" env {shutil.which('nvcc')} " in rules
    assert f" env {shutil.which('clang++-20')} " in rules


def other_python():
    """Its path and minor version. A version manager's shim may be on the path and yet not run."""
    for minor, folder in itertools.product((13, 12, 11), os.get_exec_path()):
        path = shutil.which(f"python3.{minor}", path=folder)
        runs = path and subprocess.run([path, "-V"], capture_output=True).returncode == 0
        if runs and minor != sys.version_info.minor:
            return path, minor
    return prerequisites.missing("there is no second version of Python on the path")


def test_a_second_python_recompiles_no_device_code(wheel):
    other, minor = other_python()
    prerequisites.package_index()
    before = {path: path.stat().st_mtime_ns for pattern in DEVICE_CODE for path in images(pattern)}
    release(other, (FOLDER / "venv").relative_to(ROOT))
    assert len(before) == 7
    assert {path: path.stat().st_mtime_ns for path in before} == before

    python = FOLDER / "venv" / "bin" / "python"
    (second,) = (FOLDER / "wheels").glob(f"*-cp3{minor}-*")
    run(python, "-m", "pip", "install", "--no-index", second)
    script = "import kernelwright as kw, numpy as np; print(kw.relu(np.float32([-1, 2])))"
    assert run(python, "-c", script, cwd=FOLDER).stdout == "[0. 2.]\n"


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("linux", "cp313-manylinux_"),
        ("macos", "cp313-macosx_arm64"),
        ("ios", "cp313-ios_arm64_iphoneos"),
    ],
)
def test_cibuildwheel_accepts_the_configuration(project, platform, expected):
    if not shutil.which("cibuildwheel"):
        prerequisites.missing("cibuildwheel is not installed")
    for folder in (project, ROOT):
        command = ["cibuildwheel", "--platform", platform, "--print-build-identifiers"]
        assert expected in run(*command, cwd=folder).stdout


def test_the_library_is_released_as_a_new_project_is(project):
    starter = (project / "pyproject.toml").read_text().replace("my_ops", "kernelwright")
    assert starter[starter.index("[tool.cibuildwheel]") :] in (ROOT / "pyproject.toml").read_text()
