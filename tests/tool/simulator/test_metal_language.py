"""The simulator takes the Metal that Apple's compiler takes, and refuses what that refuses."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from harness import prerequisites
from harness.launching import Stopped, launch
from harness.metal_tools import clang, metal_cpp, native_metal
from kernelwright_build import simulator
from kernelwright_build.errors import AuthorError
from kernelwright_build.simulator.metal.lint import lint
from kernelwright_build.simulator.metal.syntax import statements, tokenize

KERNEL = """\
{outside}
kernel void k(device float* x, constant float* c, uint i [[thread_position_in_grid]]) {{
  {inside}
}}
"""


@pytest.mark.parametrize(
    ("inside", "complaint"),
    [
        ("double d = x[i]; x[i] = d;", "no `double`"),
        ("thread float* p = x;", "address space|cannot initialize"),
        ("threadgroup float s[4]; device float* p = s;", "address space|cannot initialize"),
        ("c[0] = 1;", "not assignable|read-only"),
        ("x[i] = expf(x[i]);", "undeclared identifier 'expf'"),
        ("x[i] = erf(x[i]);", "undeclared identifier 'erf'"),
        ("x[i] = max(x[i], 0);", "ambiguous"),
        ("bfloat b = x[i];", "no viable conversion"),
        ("x[i] = simd_shuffle(long(i), 0);", "64-bit"),
        ("float* p = nullptr;", "pointer needs an address space"),
        ("float v = 0; const float& r = v;", "reference needs an address space"),
        ("long long n = i;", "no `long long`"),
        ("static float last = 0;", "cannot be static"),
        ("goto end; end:;", "no `goto`"),
        ("auto f = [](float v) { return v; };", "no lambdas"),
        ("if constexpr (sizeof(i) == 4) x[i] = 0;", "C\\+\\+14"),
        ("if (float v = x[i]; v > 0) x[i] = 0;", "C\\+\\+14"),
        ("float v[2] = {}; auto [a, b] = v;", "C\\+\\+14"),
        ("static_assert(sizeof(i) == 4);", "C\\+\\+14"),
        ("struct S { int a; } s = {.a = 1};", "C\\+\\+14"),
        ("[[maybe_unused]] float v = 0;", "C\\+\\+14"),
        ("struct A {}; struct B : A {};", "no derived classes"),
        ("x[i] = *new float(1);", "no `new`"),
        ("x[i] = noexcept(i);", "no `noexcept`"),
        ("struct S { int f() { return 1; } }; x[i] = ((device S*)x)->f();", "in device"),
        ("float fragment = 0;", "reserved word"),
        ("float half = 0;", "error"),
        ("int thread = 0;", "error"),
    ],
)
def test_a_mistake_in_a_kernel_is_reported_at_its_line(inside, complaint):
    with pytest.raises(AuthorError, match=complaint) as raised:
        native_metal(KERNEL.format(outside="", inside=inside))
    assert "native.metal:3" in str(raised.value)


@pytest.mark.parametrize(
    ("outside", "complaint"),
    [
        ("#include <cmath>", "not found"),
        ("namespace a::b {}", "C\\+\\+14"),
        ("template <class... A> int sum(A... a) { return (a + ...); }", "C\\+\\+14"),
        ("template <auto N> struct S {};", "C\\+\\+14"),
        ("template <int N> struct A {}; class B final : public A<(1 > 0)> {};", "no derived"),
        ("int counter;", "must be `constant`"),
        ("namespace n { constexpr float PI = 3.14f; }", "must be `constant`"),
        ("struct S { static constexpr int N = 4; };", "must be `constant`"),
        ("template <class T> void twice(T& v) { v *= 2; }", "needs an address space"),
        ("template <int N> struct S {}; void f(const S<2>* s) {}", "needs an address space"),
        ("void f() { threadgroup float s[4]; }", "only a kernel"),
        ("kernel void f(int i [[thread_position_in_grid]]) {}", "uint or a ushort"),
        ("kernel void f(uint2 i [[thread_index_in_simdgroup]]) {}", "uint or a ushort"),
        ("kernel void f(float scale) {}", "neither a buffer nor"),
        ("kernel void f(device int* a [[buffer(31)]]) {}", "at most 31 buffers"),
        ("kernel void f(device int* a, device int* b [[buffer(0)]]) {}", "are buffer 0"),
    ],
)
def test_a_mistake_in_a_declaration_is_reported_at_its_line(outside, complaint):
    with pytest.raises(AuthorError, match=complaint) as raised:
        native_metal(KERNEL.format(outside=outside, inside=""))
    assert "native.metal:1" in str(raised.value)


MEMBERS = """\
struct Sum {
 public:
  struct Inner { int bits; int get() const { return bits; } } inner;
  enum Kind : int { plain } kind;
  float of[5];
  Sum() = default;
  Sum(int) = delete;
  float first() const noexcept { return of[0]; }
  float last() const { return of[4]; }
  float last() const device { return of[4]; }
  void operator+=(float v) thread { of[0] += v; }
  template <class A> Sum with(A) const { return *this; }
};
kernel void k(device Sum* all, device float* x, device bfloat* narrow) {
  threadgroup Sum shared[2];
  Sum own = all[0];
  shared[0] = all[1] = own.with(1);
  x[0] = own.first() + all->last() + float(narrow[0]);
  CALL
}
"""


def test_objects_are_copied_between_spaces_and_have_members_for_their_own():
    sums, x = np.zeros((2, 7), np.float32), np.zeros(1, np.float32)
    sums[0, 2:] = range(1, 6)
    launch(native_metal(MEMBERS.replace("CALL", "")), "k", [1], [1], sums, x, np.zeros(1, "u2"))
    assert x[0] == 6 and (sums[1] == sums[0]).all()


@pytest.mark.parametrize(
    ("call", "space"),
    [
        ("x[1] = all[2].first();", "device"),
        ("x[1] = all->inner.get();", "device"),
        ("own = all->with(2);", "device"),
        ("shared[1] += 2;", "threadgroup"),
        ("for (threadgroup Sum& each : shared) x[1] += each.last();", "threadgroup"),
    ],
)
def test_a_member_function_is_for_a_threads_own_objects(call, space):
    text = '#line 1 "/a \\"é\\" \\\\/k.metal"\n' + MEMBERS.replace("CALL", call)
    with pytest.raises(AuthorError, match=f"not for an object in {space}") as raised:
        native_metal(text)
    assert (str(raised.value.path), raised.value.line) == ('/a "é" \\/k.metal', 19)


def test_the_text_for_the_ios_simulator_has_no_simd_functions():
    text = KERNEL.format(outside="", inside="x[i] = simd_sum(x[i]);")
    native_metal(text)
    with pytest.raises(AuthorError, match="simd_sum"):
        native_metal(text, warp=1)


BLOCK_SUMS = """
constant float SCALE = 2;
namespace sums {
template <class T>
kernel void block_sums(device const T* x [[buffer(0)]], device atomic_float* total [[buffer(2)]],
                       constant uint& count [[buffer(1)]], threadgroup float* partial,
                       uint global [[thread_position_in_grid]],
                       ushort lane [[thread_index_in_simdgroup]],
                       uint warp [[simdgroup_index_in_threadgroup]]) {
  threadgroup float4 unused[2], mixed;
  const float sum = simd_sum(global < count ? float(x[global]) : 0);
  if (lane == 0) partial[warp] = sum;
  BARRIER
  if (warp != 0 || lane != 0) return;
  mixed = float4(partial[0], partial[1], 0, 0) * float4(SCALE);
  atomic_fetch_add_explicit(total, dot(mixed, float4(uint4(1))), memory_order_relaxed);
}
template [[host_name("sums_" "half")]] kernel void block_sums<half>(
    device const half*, device atomic_float*, constant uint&, threadgroup float*,
    uint, ushort, uint);
}
"""


def block_sums(barrier):
    library = native_metal(BLOCK_SUMS.replace("BARRIER", barrier))
    x, total = np.arange(150, dtype=np.float16), np.zeros(1, np.float32)
    launch(library, "sums_half", [3], [64], x, np.uint32(150), total, shared_bytes=16)
    return total[0]


def test_a_native_kernel_runs_unchanged():
    assert block_sums("threadgroup_barrier(mem_flags::mem_threadgroup);") == 150 * 149


def test_a_missing_barrier_gives_a_wrong_result():
    assert np.isnan(block_sums(""))


def test_a_kernel_in_a_namespace_has_that_in_its_name():
    library = native_metal("namespace a { kernel void one(device int* x) { *x = 1; } }")
    x = np.zeros(1, np.int32)
    launch(library, "a::one", [1], [1], x)
    assert x[0] == 1


def test_threadgroup_memory_ends_at_32_kib():
    text = "kernel void k(device float* x) { threadgroup float s[N]; s[0] = 1; *x = s[0]; }"
    x = np.zeros(1, np.float32)
    launch(native_metal(text.replace("N", "8192")), "k", [1], [1], x)
    with pytest.raises(Stopped, match="32772 bytes of shared memory"):
        launch(native_metal(text.replace("N", "8193")), "k", [1], [1], x)


@pytest.mark.parametrize("header", ["softmax.h", "sort.h", "reduce.h", "steel/gemm/gemm.h"])
def test_the_lint_finds_nothing_in_mlx_kernels_which_apple_compiles(header, tmp_path):
    include = metal_cpp().parent
    kernels = include / "mlx" / "backend" / "metal" / "kernels"
    if not kernels.is_dir():
        prerequisites.missing("this metal-cpp is not the one in the mlx-metal package")
    for path in kernels.rglob("*.h"):
        for name in re.findall(r"#include <(metal_\w+)>", path.read_text()):
            (tmp_path / name).touch()
    command = [clang(), "-E", "-w", "-x", "c++", "-nostdinc", f"-I{include}", f"-I{tmp_path}"]
    command += ["-D__METAL__", "-D__METAL_VERSION__=310"]
    command += ["-include", kernels / "utils.h", kernels / header]
    tokens = tokenize(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    assert len(tokens) > 5000
    # The specification rules derived classes out. Apple's compiler takes those of MLX all the same.
    found = [str(mistake) for mistake in lint(list(statements(tokens)))]
    assert [mistake for mistake in found if "no derived classes" not in mistake] == []


def test_addresssanitizer_finds_a_read_past_a_threadgroup_array():
    text = "kernel void k(device int* x) {\n  threadgroup int s[16];\n  *x = s[*x];\n}"
    library = native_metal(text, sanitize=True)
    script = (
        "import sys, pathlib, numpy as np; from functools import partial\n"
        "from kernelwright_build import simulator; from harness.launching import launch\n"
        "simulator.runtime_library = partial(simulator.runtime_library, sanitize=True)\n"
        "for i in (15, 16): launch(pathlib.Path(sys.argv[1]), 'k', [1], [1], np.array([i], 'i4'));"
        " print(i, flush=True)"
    )
    environment = {**os.environ, **simulator.sanitizer_environment()}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    command = [sys.executable, "-c", script, library]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["15"]
    assert "heap-buffer-overflow" in done.stderr
    assert "native.metal:3" in done.stderr
