"""stencil.j2 on every backend, through the examples and the awkward ops of harness/stencil_ops/."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from harness import prerequisites
from harness.shell import ROOT, run
from kernelwright_build import simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.check import check_op
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import render

NAMES = ["acoustic3d", "diffusion2d", "lopsided", "rod", "wave25"]


@pytest.mark.parametrize("name", NAMES)
def test_an_op_agrees_with_its_reference_on_all_four_backends(built, name):
    for reason in built.report["skipped"].values():
        prerequisites.missing(reason)
    passed = [r for r in built.report["results"] if r["op"] == name and r["passed"]]
    assert {r["device"].partition(":")[0] for r in passed if r["dtype"] == "f32"} == set(BACKENDS)


@pytest.mark.parametrize("dtype", ["f16", "f64"])
def test_fields_of_other_widths_agree_with_their_reference(built, dtype):
    (op,) = built.ops(["lopsided"], [dtype])
    assert check_op(built.package, op, ELEMENTS[dtype], "cpu") == []
    backend = "metal" if dtype == "f16" else "hip"
    environment = built.simulate(backend, [op]) | {"KERNELWRIGHT_SIM_MAX_BLOCKS": "3"}
    outcomes = simulator.check_simulated(
        built.package.__name__, [(op, ELEMENTS[dtype])], backend, environment, orders=["reverse"]
    )
    assert [str(outcome) for outcome in outcomes if not outcome.passed] == []


def test_tiles_fit_in_the_ios_simulators_threadgroup_memory(built):
    (op,) = built.ops(["diffusion2d"], ["f32"])
    environment = built.simulate("metal", [op], warp=1)
    outcomes = simulator.check_simulated(
        built.package.__name__, [(op, ELEMENTS["f32"])], "metal", environment, orders=["forward"]
    )
    assert [outcome.passed for outcome in outcomes] == [True], outcomes[0]


def test_a_cell_has_the_same_bits_whichever_kernel_computes_it(built):
    script = """
import numpy as np, kernelwright_stencils as stencils
values = np.random.default_rng(0).random((3, 11, 21, 40), np.float32)
expected = stencils.wave25(*values, 0.1, 1.0, periodic=True)
for pitch, columns in [(40, slice(None)), (41, slice(1, None)), (80, slice(None, None, 2))]:
    memory = np.zeros((3, 11, 21, pitch), np.float32)
    memory[..., columns] = values
    for fields in (memory[..., columns], stencils.asarray(memory)[..., columns]):
        got = stencils.asarray(stencils.wave25(*fields, 0.1, 1.0, periodic=True), "cpu").numpy()
        print(got.tobytes() == expected.tobytes())
"""
    environment = built.simulate("cuda", built.ops(["wave25"], ["f32"]))
    assert run(sys.executable, "-c", script, **environment).stdout.split() == ["True"] * 6


@pytest.mark.unsanitized("it only runs nvcc")
def test_an_f32_kernel_holds_no_double_and_marches_through_shared_memory(tmp_path):
    if not shutil.which("nvcc"):
        prerequisites.missing("nvcc is not on the path")
    (op,) = load_ops(ROOT / "examples" / "stencils" / "ops", ["wave25"], [ELEMENTS["f32"]])
    (tmp_path / "wave25.cu").write_text(render(op, BACKENDS["cuda"]).text)
    command = ["nvcc", "-ptx", "-w", "-std=c++17", "-arch=sm_80", "wave25.cu", "-o", "-"]
    ptx = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert re.search(r"mul\S*\.f32", ptx) and "ld.shared" in ptx
    assert ".f64" not in ptx and ".local" not in ptx


def test_a_staggered_field_of_the_wrong_size_is_refused(built):
    p = np.zeros((4, 4, 4), np.float32)
    with pytest.raises(ValueError, match="each velocity must be one longer"):
        built.package.acoustic3d(p, p, p, p, 1, 1, 0.1, 1)


def test_a_stencil_cannot_write_over_what_it_reads(built):
    t = np.ones((4, 4), np.float32)
    with pytest.raises(ValueError, match="out overlaps t"):
        built.package.diffusion2d(t, t.copy(), 0.1, 1, out=t)
