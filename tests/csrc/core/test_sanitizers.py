"""KERNELWRIGHT_SANITIZE instruments the library and an author's package, and a report is fatal."""

import subprocess
import sys
from pathlib import Path

import kernelwright as kw
import pytest
from harness.prerequisites import SANITIZED
from harness.shell import ROOT, run
from kernelwright_build import resources
from kernelwright_build.build.generate import write_changed

pytestmark = pytest.mark.xdist_group("sanitizers")

FOLDER = ROOT / "build" / "tests" / "sanitizers"
FILES = {
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.26)
project(planted LANGUAGES CXX)
find_package(kernelwright CONFIG REQUIRED)
kernelwright_add_package(planted)
""",
    "ops/slip.py": '''
from kernelwright_build import Tensor, op

@op("T[n] -> T[n]", dtypes=("f32",))
def slip(x: Tensor, index: int, addend: int) -> Tensor:
    """Trusts its caller."""
    return 0 * x + x[index] + (addend + 1)
''',
    "ops/slip.j2": """{% extends "kernel.j2" %}
{% block grid %}1{% endblock %}
{% block threads %}1{% endblock %}
{% block body %}
const acc read = x.data[index];
const i32 sum = i32(addend) + 1;
result(0) = read + sum;
{% endblock %}
""",
}


@pytest.mark.parametrize("module", ["_core", "_cpu"])
def test_the_library_is_instrumented_in_the_sanitized_run_and_only_there(module):
    (path,) = Path(kw.runtime.__file__).parent.glob(f"{module}.*so")
    code = path.read_bytes()
    for check in (b"__asan_init", b"__ubsan_handle_add_overflow_abort"):
        assert (check in code) == SANITIZED


@pytest.fixture(scope="module")
def slip():
    """Calls the op on four elements, in a process of its own."""
    if not SANITIZED:
        pytest.skip("`make test-sanitized` runs this")
    write_changed(FOLDER / "source", FILES)
    options = [f"-DKERNELWRIGHT_{backend}=OFF" for backend in ("CUDA", "HIP", "METAL")]
    options += ["-DKERNELWRIGHT_SANITIZE=ON", "-DKERNELWRIGHT_CPU_ARCHITECTURES="]
    options += [f"-Dkernelwright_DIR={resources.CMAKE}", f"-DPython_EXECUTABLE={sys.executable}"]
    build = FOLDER / "cmake"
    for step in (
        ["-S", FOLDER / "source", "-B", build, "-GNinja", "-DCMAKE_BUILD_TYPE=Release", *options],
        ["--build", build],
        ["--install", build, "--strip", "--prefix", FOLDER / "site"],
    ):
        run("cmake", *step, LD_PRELOAD="")

    def call(arguments):
        script = f"import planted, numpy; print(planted.slip(numpy.ones(4, 'f4'), {arguments})[0])"
        command = [sys.executable, "-c", script]
        return subprocess.run(command, cwd=FOLDER / "site", capture_output=True, text=True)

    return call


def test_a_right_call_is_not_reported(slip):
    done = slip("index=3, addend=5")
    assert (done.returncode, done.stdout, done.stderr) == (0, "7.0\n", "")


@pytest.mark.parametrize(
    ("arguments", "report", "line"),
    [
        ("index=4, addend=0", "heap-buffer-overflow", 5),
        ("index=0, addend=2**31 - 1", "signed integer overflow", 6),
    ],
)
def test_a_kernels_mistake_ends_the_process_at_the_templates_line(slip, arguments, report, line):
    done = slip(arguments)
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert report in done.stderr
    assert f"slip.j2:{line}" in done.stderr
