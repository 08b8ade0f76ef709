"""A plain `kernelwright build` of one op, for every architecture."""

import json
import shutil
import sys
import zipfile

import pytest
from fakes.driver import FakeDriver
from harness import prerequisites
from harness.code_objects import WAVES, read
from harness.shell import ROOT, TOOL, emptied, run
from kernelwright_build.declare.dtypes import float_named
from kernelwright_build.library import load_ops

pytestmark = [
    pytest.mark.xdist_group("release"),
    pytest.mark.skipif(sys.platform != "linux", reason="the CUDA and HIP release is for Linux"),
]

FOLDER = ROOT / "build" / "tests" / "release"


@pytest.fixture(scope="module")
def wheel():
    for program in ("nvcc", "clang++-20", "auditwheel"):
        if not shutil.which(program):
            prerequisites.missing(f"{program} is not on the path")
    emptied(FOLDER.name)
    flags = ["--ops", "relu", "--dtypes", "f32", "--build-dir", FOLDER, "-o", FOLDER / "wheels"]
    # `env` stands in for a compiler cache; test_caches.py has real ones.
    launchers = {f"CMAKE_{language}_COMPILER_LAUNCHER": "env" for language in ("CUDA", "HIP")}
    run(*TOOL, "build", "--backends", "cuda,hip", *flags, cwd=ROOT, **launchers)
    return next((FOLDER / "wheels").glob("*.whl"))


@pytest.fixture(scope="module")
def backends(wheel):
    return json.loads(run(*TOOL, "inspect", "--json", wheel).stdout)["backends"]


def images(pattern):
    return list((FOLDER / "dist" / "cmake" / "images").rglob(pattern))


def test_the_wheel_is_repaired_and_has_every_architecture(wheel, backends):
    built = {name: " ".join(backend["architectures"]) for name, backend in backends.items()}
    assert "manylinux" in wheel.name
    assert built["cuda"] == "sm_75 sm_80 sm_90a sm_100 sm_120 compute_80"
    assert built["hip"] == " ".join(WAVES)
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


def test_no_path_of_this_machine_is_in_the_wheel(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    folders = [str(ROOT).encode(), sys.prefix.encode() + b"/"]
    assert [name for name, data in files.items() if any(f in data for f in folders)] == []


def test_only_a_generic_target_has_a_code_object_that_rocm_6_0_cannot_load(wheel):
    versions = {read(path).target: path.read_bytes()[8] + 2 for path in images("*.co")}
    assert versions == {target: 6 if "generic" in target else 5 for target in WAVES}


LAUNCH = """
import kernelwright as kw, numpy as np
for index in range({count}):
    try:
        print(kw.relu(kw.empty(4, "f32", f"{{kw.backend()}}:{{index}}")).shape)
    except kw.BackendUnavailable as error:
        print(error)
"""


def launch_on(wheel, driver, count, **settings):
    """What a call on each of a fake driver's devices gives. The kernels are not run."""
    zipfile.ZipFile(wheel).extractall(FOLDER / "site")
    environment = driver.environment | {"PYTHONPATH": FOLDER / "site", "KW_FAKE_DRY": 1} | settings
    return run(sys.executable, "-c", LAUNCH.format(count=count), **environment).stdout.splitlines()


def test_each_amd_gpu_that_people_own_finds_a_code_object(wheel):
    ops = load_ops(ROOT / "templates" / "ops", ["relu"], [float_named("f32")])
    driver = FakeDriver.build("hip", "libamdhip64.cpp", "libamdhip64.so.7", ops, name="release")
    owned = ["gfx908", "gfx1030", "gfx1100", "gfx1031", "gfx1101", "gfx1102", "gfx1103"]
    owned += ["gfx1150", "gfx1151", "gfx1200", "gfx1201"]
    *served, unknown = launch_on(wheel, driver, 12, KW_FAKE_TARGETS=" ".join([*owned, "gfx1250"]))
    assert served == ["(4,)"] * len(owned)
    assert "rebuild it with CMAKE_HIP_ARCHITECTURES=gfx1250" in unknown

    older = {"KW_FAKE_TARGETS": "gfx1100 gfx1101", "KW_FAKE_HIP_VERSION": 60300000}
    own, generic = launch_on(wheel, driver, 2, **older)
    assert own == "(4,)"
    assert "install ROCm 6.4 or later" in generic
