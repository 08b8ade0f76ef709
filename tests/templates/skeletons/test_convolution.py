"""An author's convolution gets the direct kernels, whatever its epilogue."""

import re

import pytest
from harness.installed import ROOT, run_python
from harness.prerequisites import FULL
from templates.skeletons.convolution_cases import LAYERS, run

pytestmark = pytest.mark.xdist_group("sim")

OTHER_GPUS = ["cuda sm_75", "hip gfx942", "hip gfx1100", "metal macosx"]

SCRIPT = """
    import os, sys, pathlib
    sys.path += {paths}
    import blocks
    from kernelwright_build.library import load_ops
    from templates.skeletons.convolution_cases import LAYERS, run
    os.dup2(1, 2)
    (op,) = load_ops(pathlib.Path({folder!r}), ["masked_conv"])
    for layer in LAYERS[{kernel!r}]:
        run(blocks, {backend!r}, op.declaration, *layer)
"""


@pytest.mark.parametrize("real_gpu", [False, pytest.param(True, marks=pytest.mark.gpu)])
@pytest.mark.parametrize("kernel", LAYERS)
def test_an_epilogue_is_exact_in_each_memory_order(blocks, kernel, real_gpu):
    device = blocks.package.backend() if real_gpu else "cpu"
    if real_gpu and device == "cpu":
        pytest.skip("there is no GPU")
    for layer in LAYERS[kernel]:
        run(blocks.package, device, blocks.ops["masked_conv"].declaration, *layer)


@pytest.mark.parametrize("target", ["cuda sm_80", *OTHER_GPUS * FULL])
def test_a_simulated_gpu_runs_it_in_the_direct_kernels(blocks, target):
    op, (backend, architecture) = blocks.ops["masked_conv"], target.split()
    environment = blocks.simulate(backend, [op], architecture=architecture)
    paths, folder = [str(ROOT / "tool"), str(ROOT / "tests")], str(op.declaration.path.parent)
    for kernel in LAYERS:
        script = SCRIPT.format(paths=paths, folder=folder, kernel=kernel, backend=backend)
        trace = run_python(script, **environment, KERNELWRIGHT_SIM_TRACE="1")
        launched = set(re.findall(r"masked_conv_(\w+)_bf16:", trace))
        assert kernel in launched
        assert launched <= {
            *LAYERS,
            "short_strips",
            "depthwise_pairs",
            "pack_depthwise",
            "pack_filters",
        }
