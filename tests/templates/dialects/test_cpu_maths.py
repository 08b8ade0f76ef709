"""The CPU dialect's functions vectorise, and agree with libm's long double ones everywhere."""

import ctypes
import itertools
import math
import platform
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from harness.metal_tools import ROOT, zig
from harness.prerequisites import FULL
from kernelwright_build import resources
from kernelwright_build.backends import BACKENDS
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import MATHS, render

if platform.system() != "Linux":
    pytest.skip("the references need a long double wider than f64", allow_module_level=True)

pytestmark = pytest.mark.xdist_group("cpu_maths")

ARITY = {name: count for count, names in MATHS.items() for name in names}
TYPES = {"float": np.float32, "double": np.float64}
ULPS = dict.fromkeys(ARITY, 2.5) | dict.fromkeys(("tan", "erf", "erfc"), 4)
ULPS |= dict.fromkeys(("floor", "ceil", "trunc", "rint", "fmod", "copysign"), 0)
ULPS |= {"sqrt": 0.5, "fma": 0.5}

CMAKE = (ROOT / "cmake" / "cpu.cmake").read_text()
AVX2 = re.search(r'_KW_LEVEL_avx2 ([^"]*)CACHE', CMAKE)[1].split()
AVX512 = re.search(r'_KW_LEVEL_avx512 \S+ ([^"]*)CACHE', CMAKE)[1].split()
OPTIONS = re.search(r"(-fopenmp-simd[^)]*)\)", CMAKE)[1].split()
LEVELS = {"sse2": [], "avx2": AVX2, "avx512": AVX2 + AVX512, "neon": []}
FEATURES = Path("/proc/cpuinfo").read_text()
RUNNABLE = ["neon"]
if platform.machine() == "x86_64":
    RUNNABLE = ["sse2", *(level for level in ("avx2", "avx512") if level in FEATURES)]

# A compiler, a level, and whether products and sums may fuse, as they may not in an exact op.
RUN = [("gcc", RUNNABLE[-1], "fast")]
COMPILED = [*RUN, ("clang", "neon", "fast")]
if FULL:
    RUN = [*itertools.product(["gcc", "clang"], RUNNABLE, ["fast"]), ("gcc", RUNNABLE[-1], "off")]
    COMPILED = list(dict.fromkeys([*RUN, *COMPILED]))

# With ?: in place of `choose` inside the functions, GCC leaves a loop like this one scalar.
MIXED = (
    'extern "C" void mixed_{0}(int n, {0}* x, {0} s) {{ SIMD for (int i = 0; i < n; ++i)'
    " x[i] = (x[i] < 0 ? kw::expm1(x[i]) : x[i]) * kw::pow(s, s)"
    " + kw::fast_log(s) + kw::sin(s); }}\n"
)
LOOPS = list(itertools.product([*ARITY, "mixed"], TYPES))


def loop(name, type_, function, pragma=""):
    call = f"{function}({', '.join(f'{v}[i]' for v in 'xyz'[: ARITY[name]])})"
    return (
        f'extern "C" void {name}_{type_.split()[0]}(int n, {type_}* out, {type_}* x, {type_}* y,'
        f" {type_}* z) {{ {pragma} for (int i = 0; i < n; ++i) out[i] = {call}; }}\n"
    )


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Compiles a loop over each function. Gives the object, and the loops that were vectorised."""
    (op,) = load_ops(resources.TEMPLATES / "ops", ["relu"])
    text = render(op, BACKENDS["cpu"], for_compiler=False).text
    prelude = "".join(text.partition("}  // namespace kw\n}  // namespace\n")[:2])
    loops = "".join(
        loop(name, type_, f"kw::{name}", "SIMD") if name in ARITY else MIXED.format(type_)
        for name, type_ in LOOPS
    )
    for name in ("tanh", "erf"):
        loops += loop(name, "float", f"kw::fast_{name}").replace(f"{name}_", f"fast_{name}_")

    @cache
    def compiled(compiler, level, contraction):
        folder = tmp_path_factory.mktemp("maths")
        (folder / "maths.cpp").write_text(f'{prelude}#line 1 "loops"\n{loops}')
        command = ["g++", "-fopt-info-vec-optimized", "--param=vect-epilogues-nomask=0"]
        if compiler == "clang":
            machine = "aarch64" if level == "neon" else "x86_64"
            command = [zig(), "clang", f"--target={machine}-linux-gnu", "-Rpass=loop-vectorize"]
        command += ["-std=c++17", "-O3", "-fPIC", f"-I{resources.CSRC}", *LEVELS[level], *OPTIONS]
        command += [f"-ffp-contract={contraction}", "-c", "maths.cpp"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        lines = re.findall(r"loops:(\d+):.*(?:loop vectorized|vectorized loop)", done.stderr)
        return folder / "maths.o", {pair for n, pair in enumerate(LOOPS, 1) if str(n) in lines}

    return compiled


@cache
def linked(source):
    library = source.with_suffix(".so")
    subprocess.run(["g++", "-shared", "-fPIC", source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


@pytest.fixture(scope="module")
def libm(tmp_path_factory):
    source = tmp_path_factory.mktemp("libm") / "libm.cpp"
    functions = {name: f"__builtin_{name}l" for name in ARITY} | {"rsqrt": "1 / __builtin_sqrtl"}
    source.write_text("".join(loop(name, "long double", f) for name, f in functions.items()))
    return linked(source)


def call(library, symbol, dtype, arguments):
    arrays = [np.empty(len(arguments[0]), dtype), *(np.array(a, dtype) for a in arguments)]
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
    getattr(library, symbol)(len(arrays[0]), *pointers, *[None] * (4 - len(arrays)))
    return arrays[0]


def samples(name, dtype, count=4000):
    """Special values in every combination, every size of number, and the hard places."""
    random, limits = np.random.default_rng(0), np.finfo(dtype)

    def anything():
        return np.frombuffer(random.bytes(count * limits.bits // 8), dtype)

    def within(reach):
        return random.uniform(-reach, reach, count)

    special = [0, 0.5, 1, 2, 2.5, 3, 1e30, np.inf, np.nan, 1 - limits.epsneg, 1 + limits.eps]
    special += [limits.smallest_subnormal, limits.tiny, limits.max, 2 / limits.eps - 1]
    special = np.array([*special, *np.negative(special)], dtype)
    groups = [
        [grid.ravel() for grid in np.meshgrid(*[special] * ARITY[name])],
        [anything() for _ in range(ARITY[name])],
        *([within(reach) for _ in range(ARITY[name])] for reach in (1, 2, 6, 30, 110, 760, 1100)),
    ]
    ends = np.array([limits.max, limits.tiny, limits.smallest_subnormal], float)
    if ARITY[name] == 1:
        edges = [*np.log(ends), *np.log2(ends), np.log(ends[0]) + np.log(2), 1, -1]
        groups += [[edge + within(1) ** 9] for edge in edges]
        groups += [[within(1) * limits.tiny], [within(1) * 2 ** within(60)]]
    if name in ("sin", "cos", "tan"):
        nearest = [16367173 * 2.0**72, 6381956970095103 * 2.0**797]  # of all, to k pi / 2
        groups += [[np.rint(2 ** abs(within(40))) * (np.pi / 2)], [nearest]]
    if name == "pow":  # results of every size, from bases near 1 and far from it
        for x in (abs(anything()), 1 + within(0.5), 1 + within(1e-5)):
            groups.append([x, within(-1.01 * np.log(ends[2])) / np.log(x)])
        groups.append([within(9), np.rint(within(40))])
    if name == "fmod":  # the widest moduli, and quotients that are nearly integers
        y = within(9).astype(dtype)
        groups.append([anything(), 2 / limits.eps - random.integers(1, 9, count)])
        groups.append([y * np.rint(2 ** abs(within(60))), y])
    if name == "fma":  # long double would round these twice, so they must be exact there
        groups[1:] = [[np.rint(within(2**24)), np.rint(within(2**32)), np.rint(within(2**40))]]
    return [np.concatenate([np.array(a, dtype) for a in of]) for of in zip(*groups, strict=True)]


def assert_within_bound(actual, exact, name, arguments):
    rounded, limits = exact.astype(actual.dtype), np.finfo(actual.dtype)
    # An infinity stands for the number after the greatest, and so does anything beyond that.
    beyond = np.longdouble(2) ** limits.maxexp
    wide, exact = (np.clip(v.astype(np.longdouble), -beyond, beyond) for v in (actual, exact))
    ulp = np.spacing(np.minimum(abs(rounded), np.nextafter(limits.max, 0, dtype=actual.dtype)))
    ulps = np.where(np.isnan(actual) & np.isnan(exact), 0, abs(wide - exact) / ulp)
    ulps[(np.signbit(actual) != np.signbit(exact)) & ~np.isnan(exact)] = np.inf
    ulps[((exact == 0) | np.isinf(rounded)) & (actual != rounded)] = np.inf
    worst = np.argmax(ulps)
    given = [a[worst] for a in arguments]
    assert ulps[worst] <= ULPS[name], f"{name}{given} is {actual[worst]!r}, not {rounded[worst]!r}"


@pytest.mark.parametrize("target", [t for t in COMPILED if t[1] != "sse2"], ids="-".join)
def test_a_loop_over_any_function_vectorises_and_calls_nothing(build, target):
    objects, vectorised = build(*target)
    assert set(LOOPS) - vectorised == set()
    assert subprocess.check_output(["nm", "--undefined-only", objects], text=True) == ""


@pytest.mark.parametrize("type_", TYPES)
@pytest.mark.parametrize("name", ARITY)
@pytest.mark.parametrize("target", RUN, ids="-".join)
def test_a_function_is_within_its_bound_everywhere(build, libm, target, name, type_):
    if target[1] == "sse2" and type_ == "double":
        pytest.skip("these are libm's own")
    with np.errstate(all="ignore"):
        arguments = [np.where(a == a, a, np.nan) for a in samples(name, TYPES[type_])]  # quiet NaN
        actual = call(linked(build(*target)[0]), f"{name}_{type_}", TYPES[type_], arguments)
        exact = call(libm, f"{name}_long", np.longdouble, arguments)
        assert_within_bound(actual, exact, name, arguments)


@pytest.mark.parametrize("type_", TYPES)
@pytest.mark.parametrize("target", RUN, ids="-".join)
def test_whole_powers_and_their_logarithms_are_exact(build, target, type_):
    def run(name, *arguments):
        return call(linked(build(*target)[0]), f"{name}_{type_}", TYPES[type_], arguments).tolist()

    limits = np.finfo(TYPES[type_])
    pairs = [
        (x, n) for x in range(-99, 100) for n in range(54) if abs(x**n) < 2 / float(limits.eps)
    ]
    assert run("pow", *zip(*pairs, strict=True)) == [x**n for x, n in pairs]
    assert run("log10", [10.0**n for n in range(11)]) == list(range(11))
    exponents = range(limits.minexp - limits.nmant, limits.maxexp)
    assert run("exp2", exponents) == [2.0**n for n in exponents]
    assert run("log2", [2.0**n for n in exponents]) == list(exponents)


@pytest.mark.parametrize("name", ["tanh", "erf"])
def test_a_fast_function_keeps_its_absolute_error(build, name):
    x = np.float32([*np.linspace(-12, 12, 200_001), -1e30, 1e30, -np.inf, np.inf, np.nan])
    got = call(linked(build(*RUN[0])[0]), f"fast_{name}_float", np.float32, [x])
    np.testing.assert_allclose(got, [getattr(math, name)(v) for v in x], rtol=0, atol=2**-21)
