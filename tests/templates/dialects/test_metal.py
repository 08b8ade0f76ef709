"""What the dialect writes for itself, because Metal lacks it or has it wrong."""

import math

import ml_dtypes
import numpy as np
import pytest
from harness.launching import launch
from harness.metal_tools import clang
from kernelwright_build import resources, simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.errors import AuthorError
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import MATHS, Source, render

METAL = BACKENDS["metal"]
REFERENCES = {
    "expm1": np.expm1,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
}
BODIES = {
    **{name: ("float", f"y[i] = kw::{name}(x[i]);") for name in MATHS[1]},
    "f16": ("kw::f16", "y[i] = kw::f16(x[i]); x[i] = float(y[i]);"),
    "bf16": ("kw::bf16", "y[i] = kw::bf16(x[i]); x[i] = float(y[i]);"),
    "shuffle": ("long", "y[i] = kw::shuffle(kw::shuffle_xor(y[i], 1), (i + 2) % 32);"),
}


@pytest.fixture(scope="module")
def run():
    clang()
    (op,) = load_ops(resources.TEMPLATES / "ops", ["relu"])
    prelude = render(op, METAL, for_compiler=False).text.partition("}  // namespace kw\n")
    kernels = "".join(
        f"kernel void of_{name}(device float* x, device {element}* y,"
        f" uint i [[thread_position_in_grid]]) {{ {body} }}\n"
        for name, (element, body) in BODIES.items()
    )
    library = simulator.compile_source(Source(prelude[0] + prelude[1] + kernels, []), METAL)
    return lambda name, x, y: launch(library, f"of_{name}", [len(x) // 32], [32], x, y)


def sweep():
    """Every size of normal number, densely where functions bend, and the special values."""
    sizes = np.concatenate([np.geomspace(1e-37, 3e38, 4094), np.linspace(0, 12, 12288)])
    return np.concatenate([sizes, -sizes, [np.inf, -np.inf, np.nan, -1]]).astype(np.float32)


@pytest.mark.parametrize("name", REFERENCES)
def test_a_function_is_within_six_ulps_everywhere(run, name):
    x = sweep()
    y = np.empty_like(x)
    run(name, x, y)
    with np.errstate(all="ignore"):
        expected = REFERENCES[name](x.astype(np.float64))
        rounded = expected.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(y[~finite], rounded[~finite])
    # Apple's GPUs flush subnormal numbers, so nothing is asked below the normal ones.
    normal = finite & (np.abs(expected) > np.finfo(np.float32).tiny)
    assert np.max(np.abs(y[normal] - expected[normal]) / np.spacing(np.abs(rounded[normal]))) <= 6
    assert np.all(np.abs(y[finite & ~normal]) <= np.finfo(np.float32).tiny)


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_16_bit_types_round_to_nearest_even(run, name, dtype):
    with np.errstate(all="ignore"):
        every = np.arange(65536, dtype=np.uint16).view(dtype).astype(np.float64)
        ties = (every + np.roll(every, -1)) / 2
        x = np.concatenate([every, ties, sweep()]).astype(np.float32)
        expected = x.astype(dtype).astype(np.float32)
    y = np.empty(len(x), dtype)
    run(name, x, y)
    np.testing.assert_array_equal(y.astype(np.float32), expected)
    np.testing.assert_array_equal(x, expected)


def test_64_bit_numbers_can_be_shuffled(run):
    given = np.arange(32) * -0x1234_5678_9ABC
    y = given.copy()
    run("shuffle", np.zeros(32, np.float32), y)
    np.testing.assert_array_equal(y, given[((np.arange(32) + 2) % 32) ^ 1])


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return double(x);", "Metal has no `double`"),
        ("if constexpr (WARP > 0) return x;", r".*Metal 3\.1 is C\+\+14"),
        ("struct A {}; struct B : A {}; return x;", "Metal has no derived classes"),
        ("struct A { acc f() { return 1; } }; return ((SHARED A*)u64(x))->f();", ".* in threadgr"),
    ],
)
def test_what_metal_lacks_is_caught_at_a_portable_templates_line(tmp_path, body, said):
    clang()
    for name in ("exp.py", "exp.j2", "mul.py", "mul.j2"):  # exp's backward calls mul
        original = (resources.TEMPLATES / "ops" / "elementwise" / name).read_text()
        (tmp_path / name).write_text(original.replace("return exp(x);", body))
    (op,) = load_ops(tmp_path, ["exp"], [ELEMENTS["f32"]])
    with pytest.raises(AuthorError, match=rf"{tmp_path}/exp\.j2:3:(\d+:)? error: {said}"):
        simulator.compile_source(render(op, METAL), METAL)
