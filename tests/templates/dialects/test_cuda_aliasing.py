"""nvcc has no flag against strict aliasing in device code, and kernels count on it needing none."""

import shutil
import subprocess

import pytest
from harness import prerequisites

PUNNING = """
struct alignas(16) Words { unsigned word[4]; };
extern "C" __global__ void k(float* x, long i) { x[0] = 1; ((Words*)x)[i] = {}; x[9] = x[0] + 1; }
"""


@pytest.mark.parametrize("architecture", ["compute_80", "compute_100"])  # each has its own LLVM
def test_a_store_of_another_type_is_not_assumed_to_miss(tmp_path, architecture):
    if not shutil.which("nvcc"):
        prerequisites.missing("nvcc is not on the path")
    (tmp_path / "k.cu").write_text(PUNNING)
    subprocess.run(["nvcc", "-ptx", f"-arch={architecture}", "k.cu"], cwd=tmp_path, check=True)
    assert "ld.global" in (tmp_path / "k.ptx").read_text()
