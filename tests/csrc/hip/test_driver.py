"""Finding the HIP runtime, and each reason why it cannot be used."""

import ctypes.util
import json
import os
import shutil
import subprocess
import sys

import pytest
from fakes.driver import require_backend
from fakes.hip_runtime import fake_runtime
from harness.rocm import real_runtime
from harness.shell import ROOT, run

pytestmark = pytest.mark.xdist_group("hip_runtime")


def state(before="", **settings):
    """HIP's reason and detail in a new process, which first runs `before`."""
    require_backend("hip")
    script = f"import ctypes, json, kernelwright as kw\n{before}\n"
    script += "hip = kw.backends()['hip']; print(json.dumps([hip.reason, hip.detail]))"
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def fake_state(before="", **settings):
    return state(before, **fake_runtime().environment | settings)


def install_fake(rocm, name):
    (rocm / "lib").mkdir(exist_ok=True)
    return str(shutil.copy(fake_runtime().environment["KW_FAKE_LIBRARY"], rocm / "lib" / name))


@pytest.fixture
def rocm(tmp_path):
    """An empty installation, on a machine whose loader knows no other."""
    if ctypes.util.find_library("amdhip64"):
        pytest.skip("this machine's own ROCm would be found first")
    return tmp_path


def test_the_real_runtime_loads_and_sees_no_device():
    rocm = real_runtime().parents[1]
    newer_cxx = "".join(map(str, rocm.glob("lib/libstdc++.so.6")))  # which conda-forge's needs
    reason, detail = state(ROCM_PATH=rocm, HIP_VISIBLE_DEVICES=-1, LD_PRELOAD=newer_cxx)
    assert reason == "no_device", detail
    assert "HIP_VISIBLE_DEVICES" in detail


def test_without_a_runtime_the_detail_says_what_to_install(rocm):
    reason, detail = state(ROCM_PATH=rocm, LD_LIBRARY_PATH="")
    assert reason == "no_driver"
    assert "install ROCm 6 or 7" in detail


def test_a_runtime_that_will_not_load_is_named(rocm):
    (rocm / "lib").mkdir()
    (rocm / "lib/libamdhip64.so.6").write_text("cut short")
    reason, detail = state(ROCM_PATH=rocm, LD_LIBRARY_PATH="")
    assert reason == "no_driver"
    assert str(rocm / "lib/libamdhip64.so.6") in detail


@pytest.mark.parametrize(("major", "reason"), [(5, "driver_too_old"), (6, None), (7, None)])
def test_rocm_6_and_7_are_used_and_5_is_too_old(rocm, major, reason):
    install_fake(rocm, f"libamdhip64.so.{major}")
    version = major * 10_000_000 + 200_000
    assert fake_state(ROCM_PATH=rocm, LD_LIBRARY_PATH="", KW_FAKE_HIP_VERSION=version)[0] == reason


@pytest.mark.parametrize("name", ["libamdhip64.so", "libamdhip64-1a2b3c4d.so.6"])
def test_a_copy_that_another_library_has_loaded_is_preferred(tmp_path, name):
    theirs = install_fake(tmp_path, name)
    before = f"ctypes.CDLL({theirs!r}); kw.backends()\n"
    before += "assert 'libamdhip64.so.7' not in open('/proc/self/maps').read()"
    assert fake_state(before)[0] is None


@pytest.mark.parametrize(
    ("package", "name"), [("torch", "libamdhip64.so"), ("_rocm_sdk_core", "libamdhip64.so.7")]
)
def test_the_copy_in_a_package_that_is_not_yet_imported_is_preferred(tmp_path, package, name):
    (tmp_path / package).mkdir()
    theirs = install_fake(tmp_path / package, name)
    before = f"import sys; sys.path[:0] = [None, {str(tmp_path)!r}]; kw.backends()\n"
    before += f"assert {theirs!r} in open('/proc/self/maps').read() and 'torch' not in sys.modules"
    assert fake_state(before)[0] is None


def test_a_runtime_that_another_library_loads_later_is_used(rocm):
    theirs = install_fake(rocm, "libamdhip64-1a2b3c4d.so.6")
    before = "assert kw.backends()['hip'].reason == 'no_driver'\n"
    before += f"ctypes.CDLL({theirs!r}); assert kw.empty(1, 'f32', 'hip').device == 'hip:0'"
    assert fake_state(before, ROCM_PATH=rocm, LD_LIBRARY_PATH="")[0] is None


def test_the_doctor_finds_the_runtime_of_amds_python_package(rocm):
    (rocm / "_rocm_sdk_core").mkdir()
    install_fake(rocm / "_rocm_sdk_core", "libamdhip64.so.7")
    script = "from kernelwright_build.cli.drivers import survey; print(survey('hip').driver)"
    path = f"{rocm}{os.pathsep}{ROOT / 'tool'}"
    assert run(sys.executable, "-c", script, PYTHONPATH=path, ROCM_PATH=rocm).stdout == "HIP 7.1\n"


def test_neither_importing_nor_a_cpu_op_opens_the_runtime():
    before = "import numpy; kw.exp(numpy.ones(3))\n"
    before += "assert 'libamdhip64' not in open('/proc/self/maps').read()"
    assert fake_state(before, KERNELWRIGHT_BACKEND="")[0] is None


def test_a_gpu_of_another_target_says_what_to_build():
    reason, detail = fake_state(KW_FAKE_TARGETS="gfx906:sramecc+:xnack-")
    assert reason == "arch_not_built"
    assert detail.endswith("CMAKE_HIP_ARCHITECTURES=gfx906")


@pytest.mark.parametrize(
    ("function", "code", "reason"),
    [
        ("hipGetDeviceCount", 100, "no_device"),
        ("hipGetDeviceCount", 35, "driver_too_old"),
        ("hipGetDeviceCount", 999, "failed"),
        ("hipRuntimeGetVersion", 999, "failed"),
        ("hipGetDevicePropertiesR0600", 999, "failed"),
    ],
)
def test_a_failure_while_starting_is_a_reason(function, code, reason):
    before = f"from fakes.control import Control; Control().fail({function!r}, {code})"
    assert fake_state(before)[0] == reason
