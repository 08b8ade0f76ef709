"""tile.j2 and attention.j2 on every target, through the manual's ops and harness/tile_ops/."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from harness import code_objects, prerequisites
from harness.shell import ROOT, TOOL, run
from kernelwright_build import resources
from kernelwright_build.backends import BACKENDS
from kernelwright_build.build.generate import write_changed
from kernelwright_build.cli.diagnostics import explain
from kernelwright_build.declare.dtypes import ELEMENTS, FLOATS
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import render
from kernelwright_build.simulator import check_simulated, simulate_package

pytestmark = pytest.mark.xdist_group("tile")

PROJECT = ROOT / "build" / "tests" / "tile_ops"
BF16 = ELEMENTS["bf16"]
BYTES = ELEMENTS["i8"], ELEMENTS["f8e4m3"]
DTYPES = (*(FLOATS if prerequisites.FULL else [BF16]), *BYTES)
PAGES = "".join(
    (ROOT / "docs" / "authoring" / f"{page}.md").read_text()
    for page in ("tile-tutorial", "tiles", "attention")
)
FILES = {
    name: text for text, name in re.findall(r"^(\{?# ops/(\S+).*?)^```$", PAGES, re.M | re.S)
} | {path.name: path.read_text() for path in (ROOT / "tests/harness/tile_ops").glob("*.*")}
NAMES = sorted(name.removesuffix(".py") for name in FILES if name.endswith(".py"))

# The checker's whole set of cases is slow for large tiles, so most targets wait for a full run.
CHECKED = [("hip", "gfx942", "quantised_linear"), ("metal", "macosx", "cached_attention")]
BYTE_UNITS = [("hip", "gfx942")]  # which has an instruction for i8, and converts fp8
if prerequisites.FULL:
    TARGETS = {
        "cuda": ["sm_90a", "sm_80", "sm_75"],
        "hip": ["gfx942", "gfx1100", "gfx1201"],
        "metal": ["macosx", "iphoneos"],
    }
    CHECKED = [(b, a, name) for b in TARGETS for a in TARGETS[b] for name in NAMES]
    BYTE_UNITS = [(b, a) for b in TARGETS for a in TARGETS[b]]
    BYTE_UNITS += [("cuda", "sm_90"), ("hip", "gfx90a"), ("hip", "gfx950"), ("hip", "gfx1030")]

# With two SMs, a block takes several tiles, and goes round its stages more than once.
HOPPER_SIZES = {
    "product": "@m=264,@k=328,@n=264",  # and its last cluster has a spare block
    "causal_attention": "@b=1,@h=2,@n=264,@d=72",
    "capped_attention": "@b=1,@h=2,@n=400,@d=72,window=260",
    "weight_gradient": "@k=600,@m=72,@n=24",
    "quantised_linear": "@m=40,@k=208,@n=264",
    "shifted_product": "@rows=3x50,@k=136,@n=40",
    "uneven_products": "@m=440,@d=24,@n=72",
}
_RUN_CASE = """
import sys, pathlib, tile_ops
from kernelwright_build.check import check_op
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.library import load_ops

dtype = ELEMENTS[sys.argv[4]]
(op,) = load_ops(pathlib.Path(sys.argv[1]), [sys.argv[2]], [dtype])
print(*check_op(tile_ops, op, dtype, "cuda", case=sys.argv[3], guards=False), end="")
"""
# The sums of i8 pass 2^24, where an f32 would round them.
_EXACT_SUMS = """
import sys, ml_dtypes, numpy as np, tile_ops
random, m, n, k = np.random.default_rng(0), 20, 40, 1280
a, b = random.integers(-128, -110, (m, k), "i1"), random.integers(110, 128, (n, k), "i1")
x, y = (random.integers(-3, 4, (rows, k)).astype(ml_dtypes.float8_e5m2) for rows in (m, n))
start, mask = random.integers(-99, 99, (m, n), "i4"), np.ones((m, n), ml_dtypes.bfloat16)
arrays = (tile_ops.asarray(array, sys.argv[1]) for array in (a, b, start, x, y, mask))
whole, _, real = (result.numpy() for result in tile_ops.byte_products(*arrays))
assert whole.max() < -(2**24)
np.testing.assert_array_equal(whole, start + a.astype("i8") @ b.T)
np.testing.assert_array_equal(real, x.astype("f8") @ y.astype("f8").T)
"""
# The first entry is the worst case: each 128 terms have one that just hides the others.
_FP8_ERRORS = """
import sys, ml_dtypes, numpy as np, tile_ops
x, weight = np.random.default_rng(0).uniform(0, 448, (2, 8, int(sys.argv[1])))
x[0], weight[0], x[0, ::128], weight[0, ::128] = 7.5, 1, 256, 256
x, weight, ones = *(a.astype(ml_dtypes.float8_e4m3fn) for a in (x, weight)), np.ones(8, "f4")
got = tile_ops.scaled_product(*(tile_ops.asarray(a, "cuda") for a in (x, weight, ones, ones)))
errors = abs(got.numpy().astype("f8") / (x.astype("f8") @ weight.astype("f8").T) - 1)
print(errors[0, 0], errors[1:, 1:].max())
"""


@pytest.fixture(scope="module")
def ops():
    if not PROJECT.exists():
        run(*TOOL, "new", PROJECT)
    for path in PROJECT.glob("ops/*.*"):
        if path.name not in FILES:
            path.unlink()
    write_changed(PROJECT / "ops", FILES)
    return {op.name: op for op in load_ops(PROJECT / "ops", dtypes=DTYPES)}


@pytest.fixture(scope="module")
def report(ops):
    """Of the CPU's check, which builds the package."""
    names = [dtype.name for dtype in DTYPES]
    options = ["--backends", "cpu", "--dtypes", ",".join(names), "--json"]
    if not prerequisites.FULL:
        options += [f"-DKERNELWRIGHT_DTYPES={';'.join(names)}", "-DKERNELWRIGHT_CPU_ARCHITECTURES="]
    return json.loads(run(*TOOL, "check", "-C", PROJECT, *options).stdout)


def simulated(op, backend, architecture):
    if backend != "cuda" and not shutil.which("clang++-20"):
        prerequisites.missing("clang++-20 is not installed")
    built, site = PROJECT / "build/trial/site/tile_ops", PROJECT / "build/simulated"
    return simulate_package(built, [op], BACKENDS[backend], site, architecture=architecture)


def test_the_ops_agree_with_their_references_on_the_cpu(report):
    assert report["passed"] and {result["op"] for result in report["results"]} == set(NAMES)


@pytest.mark.parametrize(("backend", "architecture", "name"), CHECKED)
def test_an_op_agrees_with_its_reference_when_simulated(ops, report, backend, architecture, name):
    op = ops[name]
    instances = [(op, dtype) for dtype in op.dtypes(BACKENDS[backend])]
    outcomes = check_simulated("tile_ops", instances, backend, simulated(op, backend, architecture))
    assert outcomes and [str(outcome) for outcome in outcomes if not outcome.passed] == []


@pytest.mark.parametrize(
    ("view", "order", "kernel"),
    [
        ("dense", "forward", "hopper_tiles"),
        ("dense", "reverse", "hopper_tiles"),
        ("offset", "forward", "tiles"),
    ],
)
@pytest.mark.parametrize("name", HOPPER_SIZES)
def test_hopper_takes_its_own_kernel_where_tma_can_read(ops, report, name, view, order, kernel):
    assert kernels_run(ops[name], "sm_90a", HOPPER_SIZES[name], view, order) == {kernel}


@pytest.mark.parametrize(("view", "kernel"), [("dense", "hopper_tiles"), ("offset", "tiles")])
@pytest.mark.parametrize("dtype", ["i8", "f8e4m3"])
def test_hopper_multiplies_8_bit_operands_in_both_kernels(ops, report, dtype, view, kernel):
    sizes = "@m=136,@k=272,@n=200" if view == "dense" else "@m=40,@k=100,@n=72"
    assert kernels_run(ops["scaled_product"], "sm_90a", sizes, view, dtype=dtype) == {kernel}


@pytest.mark.parametrize(("k", "kernel"), [(16384, "hopper_tiles"), (2047, "tiles")])
def test_the_error_of_a_sum_of_fp8_does_not_grow_with_its_length(ops, report, k, kernel):
    environment = simulated(ops["scaled_product"], "cuda", "sm_90a")
    done = run(sys.executable, "-c", _FP8_ERRORS, k, KERNELWRIGHT_SIM_TRACE="1", **environment)
    assert f"scaled_product_{kernel}_f8e4m3" in done.stderr
    worst, usual = map(float, done.stdout.split())
    assert 2**-8 < worst < 0.02  # more than the rounding to bf16, so the simulator does truncate
    assert usual < 2**-7


@pytest.mark.parametrize(("backend", "architecture"), [("cpu", ""), *BYTE_UNITS])
def test_a_sum_of_i8_is_exact(ops, report, backend, architecture):
    environment = {"PYTHONPATH": PROJECT / "build/trial/site"}
    if architecture:
        environment = simulated(ops["byte_products"], backend, architecture)
    run(sys.executable, "-c", _EXACT_SUMS, backend, **environment)


@pytest.mark.parametrize(
    ("architecture", "kernel"), [("sm_90a", "sm_90_tiles"), ("sm_80", "tiles")]
)
def test_a_tuned_kernel_serves_its_own_architecture_alone(ops, report, architecture, kernel):
    sizes = "@b=1,@h=2,@m=50,@d=24,@p=9,@slots=5,@c=8"
    assert kernels_run(ops["paged_scores"], architecture, sizes) == {kernel}


def test_what_was_tuned_on_wide_waves_does_not_stop_a_build_for_narrow_ones(ops, tmp_path):
    (op,) = load_ops(PROJECT / "ops", ["paged_scores"], [BF16])
    (code,) = code_objects.compiled(tmp_path, {"op": render(op, BACKENDS["hip"]).text}, ["gfx1100"])
    assert "paged_scores_tiles_bf16" in code.kernels


def test_a_lone_key_has_all_the_weight_however_large_its_score(ops, report):
    """The baseline level has no fused multiply-add, so this builds the machine's own."""
    options = ["--backends", "cpu", "--dtypes", "f32", "-DKERNELWRIGHT_DTYPES=f32"]
    folder = PROJECT / "build" / "native"
    run(*TOOL, "check", "ranged_attention", "-C", PROJECT, "--build-dir", folder, *options)
    script = """
import numpy as np, tile_ops
random, first = np.random.default_rng(0), np.zeros(2000, "i4")
q, k = (random.uniform(-1e5, 1e5, (1, 1, n, 32)).astype("f4") for n in (2000, 1))
got = tile_ops.ranged_attention(q, k, np.full((1, 1, 1, 1), 1e-10, "f4"), first, first + 1)
np.testing.assert_allclose(got, 1e-10, rtol=1e-6)
"""
    run(sys.executable, "-c", script, PYTHONPATH=folder / "trial" / "site")


def split_kernels(name, device, **environment):
    """Those that split_keys.py launches if it is simulated, and their blocks. It must be right."""
    environment["PYTHONPATH"] = f"{environment['PYTHONPATH']}:{ROOT / 'tool'}"
    script = ROOT / "tests" / "scripts" / "split_keys.py"
    done = run(sys.executable, script, PROJECT / "ops", name, device, **environment)
    assert done.stdout == ""
    return set(re.findall(rf"{name}_(\w*tiles)\d*_bf16: (\d+) blocks", done.stderr))


@pytest.mark.parametrize("name", ["ranged_attention", "cached_attention"])
def test_split_keys_keep_attentions_promises_on_the_cpu(report, name):
    split_kernels(
        name, "cpu", PYTHONPATH=PROJECT / "build/trial/site", KERNELWRIGHT_NUM_THREADS="8"
    )


@pytest.mark.parametrize(
    ("name", "backend", "architecture", "processors", "kernels"),
    [
        ("ranged_attention", "cuda", "sm_90a", 8, {("hopper_tiles", "8")}),
        ("ranged_attention", "cuda", "sm_90a", 3, {("hopper_tiles", "2")}),
    ]
    + [
        (name, backend, architecture, 8, {("tiles", "8")})
        for name in ["ranged_attention", "cached_attention"] * prerequisites.FULL
        for backend, architecture in [("cuda", "sm_80"), ("hip", "gfx942"), ("metal", "macosx")]
    ],
)
def test_keys_are_split_only_if_the_blocks_leave_half_the_device_idle(
    ops, report, name, backend, architecture, processors, kernels
):
    settings = {"KERNELWRIGHT_SIM_TRACE": "1", "KERNELWRIGHT_SIM_PROCESSORS": str(processors)}
    environment = simulated(ops[name], backend, architecture) | settings
    assert split_kernels(name, backend, **environment) == kernels


def kernels_run(op, architecture, sizes, view="dense", order="forward", dtype="bf16"):
    """By one simulated call, which must agree with the reference."""
    name, views = op.name, [f"{operand.name}={view}" for operand in op.declaration.inputs]
    case = ",".join([sizes, *views, f"out={view}", "+seed=1"])
    environment = simulated(op, "cuda", architecture)
    environment["PYTHONPATH"] += f":{ROOT / 'tool'}"
    settings = {"TRACE": "1", "PROCESSORS": "2", "MAX_BLOCKS": "2", "ORDER": order}
    environment |= {f"KERNELWRIGHT_SIM_{key}": value for key, value in settings.items()}
    done = run(sys.executable, "-c", _RUN_CASE, PROJECT / "ops", name, case, dtype, **environment)
    assert done.stdout == ""
    return set(re.findall(rf"{name}_(\w*tiles)_{dtype}", done.stderr))


@pytest.mark.parametrize(
    "name", ["product", "causal_attention", "capped_attention", "scaled_product"]
)
def test_the_tutorials_products_stay_asynchronous_and_nothing_spills(ops, tmp_path, name):
    if not shutil.which("nvcc"):
        prerequisites.missing("nvcc is not on the path")
    (op,) = load_ops(PROJECT / "ops", [name], [BF16, *BYTES])
    (tmp_path / "op.cu").write_text(render(op, BACKENDS["cuda"]).text)
    command = ["nvcc", "-cubin", "-std=c++17", "-gencode=arch=compute_90a,code=sm_90a"]
    command += ["--resource-usage", "op.cu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Performance Loss" not in done.stderr
    assert set(re.findall(r"(\d+) bytes spill stores", done.stderr)) == {"0"}


def test_clang_makes_mfma_of_the_tutorials_attention(ops, tmp_path):
    (op,) = load_ops(PROJECT / "ops", ["causal_attention"], [BF16])
    (code,) = code_objects.compiled(tmp_path, {"op": render(op, BACKENDS["hip"]).text}, ["gfx942"])
    assert any(name.startswith("v_mfma") for name in code.instructions())
    assert [kernel["private_segment_fixed_size"] for kernel in code.kernels.values()] == [0]


@pytest.mark.parametrize(
    ("target", "instructions"),
    [
        ("gfx942", {"v_mfma_i32_16x16x32_i8", "v_mfma_f32_16x16x16_f16"}),
        ("gfx12-generic", {"v_wmma_i32_16x16x16_iu8", "v_wmma_f32_16x16x16_fp8_fp8"}),
        ("gfx11-generic", {"v_wmma_i32_16x16x16_iu8", "v_wmma_f32_16x16x16_f16"}),
        ("gfx950", {"v_mfma_i32_16x16x32_i8", "v_mfma_f32_16x16x32_fp8_fp8"}),
        ("gfx908", {"v_mfma_i32_16x16x16i8", "v_mfma_f32_16x16x16f16"}),
    ][: None if prerequisites.FULL else 1],
)
def test_amd_takes_the_8_bit_instructions_of_our_formats(ops, tmp_path, target, instructions):
    text = render(ops["scaled_product"], BACKENDS["hip"]).text
    (code,) = code_objects.compiled(tmp_path, {"op": text}, [target])
    assert {name for name in code.instructions() if re.match("v_(mfma|wmma)", name)} == instructions
    assert {kernel["private_segment_fixed_size"] for kernel in code.kernels.values()} == {0}


@pytest.mark.parametrize(
    ("name", "most"), [("product.j2", 30), ("causal_attention.j2", 70), ("capped_attention.j2", 12)]
)
def test_the_tutorials_kernels_are_short(name, most):
    assert len(FILES[name].splitlines()) <= most


def compiler_errors(folder, name, old, new):
    """What the author is told of a tutorial's op after an edit."""
    assert old in FILES[f"{name}.j2"]
    edited = {
        f"{name}.py": FILES[f"{name}.py"],
        f"{name}.j2": FILES[f"{name}.j2"].replace(old, new),
    }
    write_changed(folder / "ops", edited)
    (op,) = load_ops(folder / "ops", dtypes=[BF16])
    (folder / "op.cpp").write_text(render(op, BACKENDS["cpu"]).text)
    command = ["c++", "-std=c++17", "-fsyntax-only", "-DKW_LEVEL=any", f"-I{resources.CSRC}"]
    done = subprocess.run([*command, folder / "op.cpp"], capture_output=True, text=True)
    return explain(done.stderr, folder).replace(f"{folder}/", "")


def test_the_tutorials_mistake_is_told_as_it_shows(tmp_path):
    told = compiler_errors(tmp_path, "product", "transposed(stage.b)", "stage.b")
    assert told.startswith(re.search(r"^ops/product.j2:.*", PAGES, re.M)[0])


def test_the_tutorials_soft_cap_compiles(tmp_path):
    cap, place = re.search(r"^for_each.*tanh.*", PAGES, re.M)[0], "const int lead"
    assert compiler_errors(tmp_path, "causal_attention", place, cap + place) == ""


def test_the_reference_pages_fragments_are_from_tested_ops():
    page = (ROOT / "docs" / "authoring" / "tiles.md").read_text()
    shown = "".join(re.findall(r"^```cpp\n(.*?)^```$", page, re.M | re.S)).splitlines()
    library = [path.read_text() for path in ROOT.glob("templates/ops/quantised/*.j2")]
    tested = {line.strip() for text in (*FILES.values(), *library) for line in text.splitlines()}
    assert shown and {line.strip() for line in shown} <= tested
