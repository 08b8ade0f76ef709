"""Cross-compiled wheels pass their checks on their own systems, as far as those can be emulated."""

import os
import re
import sys
from pathlib import Path

import pytest
from fakes.driver import FakeDriver
from harness.shell import run
from kernelwright_build import resources
from kernelwright_build.library import load_ops
from kernelwright_build.simulator import toolchain
from release.cross.systems import ARM, PLATFORMS, WINDOWS, with_wheel

pytestmark = pytest.mark.xdist_group("cross")

CHECK = """
import sys, my_ops
from pathlib import Path
from kernelwright_build.check import check_op
from kernelwright_build.library import load_ops

for op in load_ops(Path(sys.argv[1])):
    for dtype in op.declaration.dtypes:
        print(op.name, dtype.name, *check_op(my_ops, op, dtype, sys.argv[2], effort="quick"))
"""
PASSED = "axpy f16\naxpy bf16\naxpy f32\naxpy f64\npick f32\n"
START = "import my_ops, numpy as np\n"


@pytest.fixture(scope="module")
def systems(project, wheels):
    found = {
        tag: with_wheel(tag, wheels[f"cp312-{tag}"], project.parent / tag) for tag in PLATFORMS
    }
    yield found
    run("wineserver", "--wait", **found[WINDOWS].environment)


@pytest.mark.parametrize("tag", PLATFORMS)
def test_each_op_agrees_with_its_reference_on_the_cpu(systems, project, tag):
    assert systems[tag].run("-c", CHECK, project / "ops", "cpu") == PASSED


@pytest.mark.parametrize("tag", PLATFORMS)
def test_the_processors_best_level_is_used_on_the_threads_that_are_asked_for(systems, tag):
    features = Path("/proc/cpuinfo").read_text()
    level = "avx512" if "avx512bw" in features else "avx2" if "avx2" in features else "sse2"
    script = """
table = np.arange(64_000, dtype="f4").reshape(-1, 64) % 7
assert (my_ops.pick(table, np.arange(1000, dtype="i8")) == table.sum(1)).all()
print(my_ops.backends()["cpu"].detail)
"""
    printed = systems[tag].run("-c", START + script, KERNELWRIGHT_NUM_THREADS=3)
    assert printed == f"CPU with 3 threads ({'neon' if tag == ARM else level})\n"


@pytest.mark.parametrize("tag", PLATFORMS)
def test_errors_are_raised_and_a_c_long_is_read_at_its_own_width(systems, tag):
    script = """
table = np.ones((2, 3), "f4")
for rows in (np.int64([2]), np.array([1], "l")):
    try:
        print(my_ops.pick(table, rows))
    except Exception as error:
        print(error)
"""
    fault, long = systems[tag].run("-c", START + script).splitlines()
    assert "no such row" in fault
    assert "int32" in long if tag == WINDOWS else long == "[3.]"


@pytest.mark.parametrize("tag", PLATFORMS)
def test_python_may_end_a_thread_that_is_in_a_call(systems, tag):
    script = """
import time
from harness.exiting import exit_during

class Slow:
    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **keywords):
        time.sleep(0.02)
        return x.__dlpack__()

x = np.ones(1 << 16, "f4")
exit_during(lambda: my_ops.axpy(x, x), lambda: my_ops.axpy(my_ops.asarray(x), Slow()))
print("exiting")
"""
    assert systems[tag].run("-c", START + script) == "exiting\n"


def test_a_new_projects_own_tests_pass_on_windows(systems, project):
    """As its workflow runs them."""
    printed = systems[WINDOWS].run("-m", "pytest", "-k", "axpy-f32 or scales", project / "tests")
    assert re.search(r"\b2 passed", printed)


def test_windows_without_the_driver_gives_the_loaders_reason(systems):
    script = "print(*my_ops.backends()['cuda'][2:4], my_ops.backends()['hip'].reason)"
    printed = systems[WINDOWS].run("-c", START + script)
    assert re.fullmatch(
        r"no_driver .*nvcuda.dll: \w.*\(error 126\) platform_unsupported\n", printed
    )


@pytest.fixture
def nvcuda(systems, project):
    """Puts the fake driver where Windows keeps the real one, and gives its environment."""
    ops = load_ops(project / "ops")
    fake = FakeDriver.build("cuda", "libcuda.cpp", "libcuda.so.1", ops, name="wine").environment
    source = Path(__file__).with_name("nvcuda.cpp")
    finder = toolchain.link_library("find.so", [toolchain.compile_files([source], [])], ["-ldl"])
    dll = systems[WINDOWS].environment["WINEPREFIX"] / "drive_c/windows/system32/nvcuda.dll"
    # With other flags than a wheel's, or from a folder that holds it, zig builds its libc again.
    zig = [sys.executable, "-m", "ziglang", "c++", "--target=x86_64-windows-gnu", "-g0", "-O3"]
    run(*zig, "-shared", "-s", f"-I{resources.CSRC}", source, "-o", dll, cwd=dll.parent)
    yield {
        "LD_PRELOAD": os.pathsep.join([fake["KW_FAKE_LIBRARY"], str(finder)]),
        "KERNELWRIGHT_SIM_KERNELS": fake["KERNELWRIGHT_SIM_KERNELS"],
        "KW_FAKE_CAPABILITY_0": 75,
    }
    dll.unlink()


def test_each_op_agrees_with_its_reference_on_windows_fake_cuda(systems, project, nvcuda):
    script = f"{CHECK}print(my_ops.backend(), my_ops.backends()['cuda'].detail)"
    printed = systems[WINDOWS].run("-c", script, project / "ops", "cuda:0", **nvcuda)
    assert printed == f"{PASSED}cuda Fake GPU 0 (sm_75)\n"
