"""The simulator finds races and stray accesses, and lets the idioms of CUDA pass."""

import ctypes
from pathlib import Path

import numpy as np
import pytest
from harness.launching import Stopped, launch
from kernelwright_build import simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.render.sources import Source
from kernelwright_build.simulator.places import coverage_of, with_lines

pytestmark = pytest.mark.xdist_group("sim")

# Each has 2 blocks of 64 threads, and `x` is 128 zeros. A statement's line is its number here.
RIGHT = {
    "after_a_barrier": "s[t] = t; __syncthreads(); x[i] = s[63 - t]",
    "within_a_warp": "s[t] = t; __syncwarp(); x[i] = s[t ^ 1]",
    "halves_of_a_word": "((short*)x)[i] = t; ((char*)s)[t] = t",
    "the_same_value": "s[0] = 5; x[0] = s[0]",
    "atomics": "atomicAdd(x, 1); __atomic_fetch_add((int*)x, 1, __ATOMIC_RELAXED)",
    "the_last_block": """x[8 + blockIdx.x] = 1; __threadfence(); __syncthreads();
        if (t == 0 && atomicAdd(x, 1) == 1) x[1] = x[8] + x[9]""",
}
WRONG = {
    "updates": ("s[0] = 0; __syncthreads(); s[0] += t + 1", "a race for byte 0 of s", [3, 3]),
    "across_warps": ("s[t] = t; __syncwarp(); x[i] = s[t ^ 32]", "with no barrier", [3, 1]),
    "by_a_shuffle": ("s[t] = t; __shfl_sync(~0u, t, 0); x[i] = s[t ^ 1]", "no barrier", [1, 3]),
    "overwrites": (
        "s[t] = t; __syncthreads(); x[i] = s[0]; s[t] = -1",
        "with no barrier",
        [4, 3],
    ),
    "in_an_array": ("x[i] = 1; s[t] = x[i ^ 1]; x[i] = s[t]", "a race for byte 0 of an", [3, 2]),
    "blocks": ("if (t == 0) x[0] += 1", "between blocks", [1, 1]),
    "half_atomic": ("atomicAdd(x, 1); x[i / 2 + 64] = x[0]", "has an atomic on it", [1, 2]),
    "no_fence": (
        RIGHT["the_last_block"].replace("__threadfence()", "(void)0"),
        "between blocks",
        [1, 4],
    ),
    "past_the_end": ("float v = x[i + 1]; if (i < 127) s[t] = v", "at byte 512 of an", [1]),
    "before_the_start": ("x[i - 1] = 1", "writes 4 bytes at byte -4", [1]),
    "far_away": ("x[i + (1l << 44)] = 1", "far from any array", [1]),
    "past_shared": ("float* volatile p = s; p[t + 1] = 1", "byte 256 of s, which has 256", [2]),
    "past_extern": ("extern __shared__ float e[]; e[t] = 1", "byte 64 of the extern array", [2]),
    "past_local": ("float a[2][4] = {}; x[i] = a[0][t % 5]", "has no element 4", [2]),
    "misaligned": ("x[i] = *(double*)(x + 1)", "8 bytes is misaligned", [1]),
}


@pytest.fixture(scope="module")
def library():
    text = ""
    for name, body in (RIGHT | {name: wrong[0] for name, wrong in WRONG.items()}).items():
        statements = body.replace("\n", "").replace(";", ";\n")
        text += f"""extern "C" __global__ void {name}(float* x) {{
            __shared__ float s[64];
            const int t = threadIdx.x, i = blockIdx.x * 64 + t;
#line 1 "/ops/{name}.cu"\n{statements.replace("s[0] = 0", "if (t == 0) s[0] = 0")};}}\n"""
    return simulator.compile_source(Source(text, []), BACKENDS["cuda"], watch=True)


def run(library, name):
    runtime = ctypes.CDLL(str(simulator.runtime_library()))
    runtime.kw_sim_allocate.restype = ctypes.POINTER(ctypes.c_float)
    memory = runtime.kw_sim_allocate(ctypes.c_size_t(512))
    x = np.ctypeslib.as_array(memory, (128,))
    x[:] = 0
    try:
        launch(library, name, (2,), (64,), x, shared_bytes=64)
        return x.copy()
    finally:
        runtime.kw_sim_release(memory)


@pytest.mark.parametrize("order", simulator.ORDERS)
@pytest.mark.parametrize("name", RIGHT)
def test_ordered_and_harmless_accesses_pass(library, monkeypatch, name, order):
    monkeypatch.setenv("KERNELWRIGHT_SIM_ORDER", order)
    assert run(library, name).any()


@pytest.mark.parametrize("name", WRONG)
def test_a_mistake_is_reported_with_its_lines(library, name):
    _, expected, lines = WRONG[name]
    with pytest.raises(Stopped, match=expected) as stopped:
        run(library, name)
    report = with_lines(str(stopped.value), library, Path("/ops"))
    assert [int(part.split(":")[0]) for part in report.split(f"/ops/{name}.cu:")[1:]] == lines


def test_a_line_counts_once_it_has_run():
    body = 'extern "C" __global__ void f(float* x) {\nif (blockIdx.x > 1)\nx[threadIdx.x] = 1;\n}'
    library = simulator.compile_source(
        Source(f'#line 1 "/ops/f.cu"\n{body}', []), BACKENDS["cuda"], watch=True
    )
    assert simulator.lines_not_run([coverage_of(library)])["/ops/f.cu", 2]
    run(library, "f")
    assert simulator.lines_not_run([coverage_of(library)]) == {("/ops/f.cu", 3): True}
