"""The pairs and loaders of gemm.j2, and what the plans of matmul.j2 and convolution.j2 refuse."""

import re

import numpy as np
import pytest
from harness.installed import ROOT, run_python
from harness.prerequisites import FULL

from templates.skeletons import product_cases

pytestmark = pytest.mark.xdist_group("sim")

# Each op's makers of arguments.
MAKERS = {
    "pair_difference": ["pair_difference", "overflowing_pairs"],
    "mixed_pairs": ["mixed_pairs"],
    "packed_rows": ["packed_rows"],
}
# A GPU's SMs, and m, n and k. No size is a whole number of tiles.
TILED = [(1, (120, 104, 136)), (1, (8, 72, 136)), (1, (72, 8, 136)), (4, (8, 24, 1544))]
HOPPER = [(2, (248, 56, 264)), (2, (200, 128, 72)), (4, (8, 8, 6152))]
SIMULATED = {
    ("pair_difference", "cuda", "sm_90a"): "hopper_wide hopper_small small_streams merge",
    ("mixed_pairs", "cuda", "sm_90a"): "staging hopper_small thin_tiles",
    ("packed_rows", "metal", "macosx"): "large_tiles thin_tiles",
}
if FULL:
    TARGETS = ["cuda sm_80", "cuda sm_75", "hip gfx942", "hip gfx1100", "metal iphonesimulator"]
    SIMULATED |= {(name, *target.split()): "" for name in MAKERS for target in TARGETS}

SCRIPT = """
    import os, sys, pathlib
    sys.path += {paths}
    import blocks
    from kernelwright_build.library import load_ops
    from templates.skeletons import product_cases
    os.dup2(1, 2)
    (op,) = load_ops(pathlib.Path({folder!r}), [{name!r}])
    for sizes in {problems}:
        for maker in {makers}:
            product_cases.run(blocks, {backend!r}, op.declaration, maker, sizes)
"""


@pytest.mark.parametrize("real_gpu", [False, pytest.param(True, marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", MAKERS)
def test_a_product_is_exact_in_each_layout(blocks, name, real_gpu):
    device = blocks.package.backend() if real_gpu else "cpu"
    if real_gpu and device == "cpu":
        pytest.skip("there is no GPU")
    problems = [(72, 136, 520), (8, 72, 136), (72, 8, 136), (3, 3, 40_000)]
    for sizes in [*problems, *[(1032, 1160, 264), (4104, 2056, 136)] * real_gpu]:
        for maker in MAKERS[name]:
            product_cases.run(blocks.package, device, blocks.ops[name].declaration, maker, sizes)


@pytest.mark.parametrize(("name", "backend", "architecture"), SIMULATED)
def test_a_product_is_exact_on_a_simulated_gpu(blocks, name, backend, architecture):
    op, problems = blocks.ops[name], HOPPER if architecture == "sm_90a" else TILED
    environment = blocks.simulate(backend, [op], architecture=architecture)
    trace = ""
    for order, processors in zip(("forward", "reverse"), dict(problems), strict=True):
        script = SCRIPT.format(
            paths=[str(ROOT / "tool"), str(ROOT / "tests")],
            folder=str(op.declaration.path.parent),
            name=name,
            problems=[sizes for own, sizes in problems if own == processors],
            makers=MAKERS[name],
            backend=backend,
        )
        settings = {"TRACE": "1", "PROCESSORS": str(processors), "ORDER": order}
        environment |= {f"KERNELWRIGHT_SIM_{key}": value for key, value in settings.items()}
        trace += run_python(script, **environment)
    kernels = set(re.findall(rf"{name}_(\w+)_\w+:", trace))
    assert kernels and kernels >= set(SIMULATED[name, backend, architecture].split())


def ones(*shapes):
    return [np.ones(shape, "f4") for shape in shapes]


def test_shapes_that_fit_need_no_requirements(blocks):
    a, b, c = (
        product_cases.integers(*s).astype("f4") for s in ((2, 1, 3, 4), (5, 4, 6), (2, 5, 3, 6))
    )
    expected = c + a @ b + b[0, 0]
    blocks.package.loose_matmul(a, b, c, b[0, 0])
    assert np.array_equal(c, expected)
    arrays = [product_cases.integers(*s).astype("f4") for s in ((2, 3, 9), (4, 3, 3), (2, 4, 4))]
    expected = blocks.ops["loose_conv"].declaration(*arrays, 2)
    assert np.array_equal(blocks.package.loose_conv(*arrays, 2), expected)


@pytest.mark.parametrize(
    "shapes",
    [
        [(), (3, 4), (4,)],
        [(2, 3), (4, 5), (2, 5)],
        [(2, 3), (1, 5), (2, 5)],
        [(2, 3), (3, 5), (3, 5)],
        [(2, 3), (3, 5), (5,)],
        [(7, 2, 3), (3, 5), (2, 5)],
        [(7, 2, 3), (3, 5), (8, 2, 5)],
    ],
)
def test_matmul_refuses_shapes_that_do_not_fit(blocks, shapes):
    with pytest.raises(ValueError, match="do not follow the rules of matmul"):
        blocks.package.loose_matmul(*ones(*shapes, ()))


@pytest.mark.parametrize(
    ("shapes", "stride", "message"),
    [
        ([(2, 3, 9), (4, 3), (2, 4, 7)], 1, "as many in its filters"),
        ([(2, 3, 9), (4, 2, 3), (2, 4, 7)], 1, "a filter's channels"),
        ([(2, 3, 9), (4, 3, 3), (3, 4, 7)], 1, "the input's batch"),
        ([(2, 3, 9), (4, 3, 3), (2, 5, 7)], 1, "a channel for each filter"),
        ([(2, 3, 9), (4, 3, 0), (2, 4, 7)], 1, "at least 1"),
        ([(2, 3, 9), (4, 3, 3), (2, 4, 7)], -1, "at least 1"),
        ([(2, 3, 9), (4, 3, 3), (2, 4, 7)], 2**40, r"less than 2\^30"),
    ],
)
def test_a_convolution_refuses_what_its_kernels_cannot_serve(blocks, shapes, stride, message):
    with pytest.raises(ValueError, match=message):
        blocks.package.loose_conv(*ones(*shapes), stride)
