"""The block executor keeps the claims of executor_test.cpp, wherever its fibers can be run."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import prerequisites
from kernelwright_build import resources
from kernelwright_build.simulator import toolchain

FIBER = resources.CSRC / "cpu" / "fiber.cpp"
SOURCES = [FIBER, FIBER.with_name("executor.cpp"), Path(__file__).with_name("executor_test.cpp")]
FLAGS = ["-std=c++17", "-O2", f"-I{resources.CSRC}"]


def succeeds(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("flags", [[], ["-fsanitize=address"]], ids=["plain", "sanitized"])
def test_the_executor_keeps_its_claims_on_this_machine(flags, tmp_path):
    program = tmp_path / "executor"
    succeeds(*toolchain.host_compiler(), *FLAGS, *flags, *SOURCES, "-pthread", "-o", program)
    options = "ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0"
    assert succeeds("env", options, program) == ""


def test_the_executor_keeps_its_claims_on_aarch64_linux(tmp_path):
    compiler = shutil.which("aarch64-linux-gnu-g++")
    emulator = shutil.which("qemu-aarch64-static") or shutil.which("qemu-aarch64")
    if not compiler or not emulator:
        prerequisites.missing("g++-aarch64-linux-gnu and qemu-user-static are not both installed")
    program = tmp_path / "executor"
    succeeds(compiler, *FLAGS, *SOURCES, "-static", "-pthread", "-o", program)
    assert succeeds(emulator, program) == ""


@pytest.mark.parametrize("target", ["aarch64-macos.14.0", "x86_64-macos.14.0"])
def test_fibers_assemble_for_apple_s_systems(target, tmp_path):
    if importlib.util.find_spec("ziglang") is None:
        prerequisites.missing("ziglang is not installed")
    unit = tmp_path / "fiber.o"
    compiler = [sys.executable, "-m", "ziglang", "c++", "-target", target]
    succeeds(*compiler, *FLAGS, "-c", FIBER, "-o", unit)
    assert b"\0_kw_switch_stack\0" in unit.read_bytes()
