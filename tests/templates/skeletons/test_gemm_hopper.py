"""The kernels that only sm_90a has compile as they are meant to."""

import re
import shutil
import subprocess

import pytest
from harness import prerequisites
from kernelwright_build import resources
from kernelwright_build.backends import BACKENDS
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import render

CASES = [("matmul", "bf16")] + [
    ("linear", "f16"),
    ("conv", "f16"),
    ("attention", "f16"),
] * prerequisites.FULL


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_products_stay_asynchronous_and_nothing_spills(tmp_path, name, dtype):
    if not shutil.which("nvcc"):
        prerequisites.missing("nvcc is not on the path")
    (op,) = load_ops(resources.TEMPLATES / "ops", [name], [ELEMENTS[dtype]])
    (tmp_path / "op.cu").write_text(render(op, BACKENDS["cuda"]).text)
    command = ["nvcc", "-cubin", "-std=c++17", "-gencode=arch=compute_90a,code=sm_90a"]
    command += ["--resource-usage", "op.cu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    # ptxas says so when it has to wait after each wgmma, or cannot move registers between warps.
    assert "Performance Loss" not in done.stderr
    spills = re.findall(r"for \w+_hopper_(\w+)_b?f16\n.*?(\d+) bytes spill stores", done.stderr)
    assert len(spills) >= 4
    assert {spilled for _, spilled in spills} == {"0"}
