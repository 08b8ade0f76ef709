"""stencil.j2 on every backend, through the examples and the awkward ops of harness/stencil_ops/."""

import itertools
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from harness import prerequisites
from harness.installed import on_every_device
from harness.shell import ROOT, run
from harness.stencils import CHECKED
from kernelwright_build import simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.check import check_op
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import render

NAMES = ["acoustic3d", "diffusion2d", "layered", "lopsided", "outflow", "rod", "stokes2d", "wave25"]


@pytest.mark.parametrize("name", NAMES)
def test_an_op_agrees_with_its_reference_on_each_backend(built, name):
    for reason in built.report["skipped"].values():
        prerequisites.missing(reason)
    passed = [r for r in built.report["results"] if r["op"] == name and r["passed"]]
    assert {r["device"].partition(":")[0] for r in passed if r["dtype"] == "f32"} == set(CHECKED)


@pytest.mark.parametrize(
    ("name", "dtype", "backend"),
    [
        *[("lopsided", "f16", "metal"), ("lopsided", "f64", "hip"), ("life", "u8", "cuda")],
        *[("stokes2d", "f32", "metal"), ("layered", "f32", "hip")],
    ],
)
def test_other_widths_and_backends_agree_with_their_reference(built, name, dtype, backend):
    (op,) = built.ops([name], [dtype])
    assert check_op(built.package, op, ELEMENTS[dtype], "cpu") == []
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


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[1:])
@pytest.mark.parametrize("wraps", [False, True])
def test_the_cpu_gives_the_same_cells_along_whichever_axis_is_contiguous(built, order, wraps):
    random, shape = np.random.default_rng(0), (33, 29, 37)
    fields = [(4 * random.random(shape) - 1).astype(dtype) for dtype in ("f4", "?", "i4", "f2")]
    fields[1] = random.random(shape) < 0.7
    profiles = [random.random(n).astype(dtype) for n, dtype in [(33, "f4"), (30, "f4"), (37, "f2")]]
    turned = [f.transpose(order).copy().transpose(np.argsort(order)) for f in fields]
    expected, got = (built.package.layered(*f, *profiles, wraps, wraps) for f in (fields, turned))
    np.testing.assert_allclose(got[3], expected[3], rtol=1e-6)  # a sum's order may differ
    for k in (0, 1, 2, 4, 5, 6):
        np.testing.assert_array_equal(got[k], expected[k])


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


@pytest.mark.unsanitized("it only runs the compiler")
def test_a_body_that_tests_its_indices_is_vectorised(tmp_path):
    macros = run("c++", "-dM", "-E", "-x", "c++", "/dev/null").stdout
    if (
        "__clang__" in macros
        or "__x86_64__" not in macros
        or re.search(r"__GNUC__ (\d|1[01])\n", macros)
    ):
        pytest.skip("this reads the assembly of GCC 12 or later for x86")
    (op,) = load_ops(ROOT / "examples" / "stencils" / "ops", ["stokes2d"], [ELEMENTS["f32"]])
    (tmp_path / "stokes2d.cpp").write_text(render(op, BACKENDS["cpu"]).text)
    flags = [
        "-std=c++17",
        "-O3",
        "-mavx2",
        "-fopenmp-simd",
        "-fno-trapping-math",
        "-DKW_LEVEL=avx2",
    ]
    done = run("c++", *flags, f"-I{ROOT / 'csrc'}", "-S", "-o", "-", tmp_path / "stokes2d.cpp")
    assert re.search(r"vdivps.*ymm", done.stdout)  # only the body divides


@on_every_device
def test_a_long_sum_is_accurate(built, device):
    """An f32 chain of these 2^24 terms would be wrong by 15%."""
    stencils, n = built.package, 4095
    vx, vy = np.zeros((n + 1, n), np.float32), np.zeros((n, n + 1), np.float32)
    vx[1::2] = 0.1
    total = stencils.outflow(*(stencils.asarray(v, device) for v in (vx, vy)), 0.1).numpy()
    np.testing.assert_allclose(total, float(np.float32(0.1)) * 2**24, rtol=1e-6)


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_a_sum_of_many_blocks_or_of_terms_that_overflow_on_the_way_is_right(built, backend):
    script = f"""
import numpy as np, kernelwright_stencils as stencils
def total(vx, vy, offset):
    return stencils.outflow(*(stencils.asarray(v, "{backend}") for v in (vx, vy)), offset).numpy()
rows = 32 * 4100  # more blocks than one block of the second kernel merges
print(total(np.zeros((rows, 0), "f4"), np.zeros((rows - 1, 1), "f4"), 1) == rows)
vx, vy = np.zeros((4, 3), "f4"), np.zeros((3, 4), "f4")
vx[1::2] = 2.0**127
print(total(vx, vy, -(2.0**127) * 1.125) == 2.0**127 * 1.125)
"""
    environment = built.simulate("cuda", built.ops(["outflow"], ["f32"]))
    assert run(sys.executable, "-c", script, **environment).stdout.split() == ["True"] * 2


def test_a_sum_does_not_depend_on_the_number_of_threads(built):
    script = """
import numpy as np, kernelwright_stencils as stencils
v = np.random.default_rng(0).random((700, 700), np.float32)
print(stencils.outflow(v[:, 1:], v[1:]).tobytes())
"""
    options = [{"PYTHONPATH": built.site, "KERNELWRIGHT_NUM_THREADS": n} for n in (1, 7)]
    assert len({run(sys.executable, "-c", script, **own).stdout for own in options}) == 1


def test_an_axis_whose_index_would_overflow_is_refused(built):
    fields = (np.zeros((0, 1, 2**31), dtype) for dtype in ("f4", bool, "i4", "f2"))
    profiles = np.zeros(0, "f4"), np.zeros(2, "f4"), np.broadcast_to(np.float16(0), 2**31)
    with pytest.raises(ValueError, match="at most 2e9 cells"):
        built.package.layered(*fields, *profiles)


def test_a_staggered_field_of_the_wrong_size_is_refused(built):
    p = np.zeros((4, 4, 4), np.float32)
    with pytest.raises(ValueError, match="each velocity must be one longer"):
        built.package.acoustic3d(p, p, p, p, 1, 1, 0.1, 1)


def test_a_stencil_cannot_write_over_what_it_reads(built):
    t = np.ones((4, 4), np.float32)
    with pytest.raises(ValueError, match="out overlaps t"):
        built.package.diffusion2d(t, t.copy(), 0.1, 1, out=t)
