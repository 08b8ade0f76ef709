"""No room, for a result or for a workspace, is a MemoryError, and the next call works."""

import importlib.util
import sys

import kernelwright as kw
import numpy as np
import pytest
from fakes.driver import FakeDriver
from fakes.every_driver import on_drivers
from harness import prerequisites


@on_drivers()
def test_a_full_fake_device_raises_a_memory_error_and_recovers(build):
    def script(kw, driver):
        def fill():
            for bits in range(17, -1, -1):
                with pytest.raises(MemoryError, match=f"{kw.backend()}:0 has no room"):
                    while True:
                        held.append(kw.empty(1 << bits, "f32"))

        x, total, held = kw.asarray(np.ones(40_000, "f4")), kw.empty((), "f32"), []
        for call in (lambda: kw.add(x, x)[0], lambda: kw.sum(x, out=total)):
            fill()
            with pytest.raises(MemoryError, match=r"^(add|sum): .* has no room for \d+ more bytes"):
                call()
            held.clear()  # into the cache, which has to be given up for a block of a new size
            assert call().numpy() in (2, 40_000)
            assert kw.empty(100_000, "f32").size == 100_000
        assert total.numpy() == 40_000

    build().run(script, KW_FAKE_MEMORY=1 << 20, KW_FAKE_SWAP=0)


@pytest.mark.unsanitized("it limits the address space")
@pytest.mark.skipif(sys.platform != "linux", reason="the process's size is read from /proc")
@pytest.mark.parametrize("library", ["numpy", "own", "torch"])
def test_a_full_host_raises_a_memory_error_and_recovers(library):
    def script(kw, driver, library):
        import resource

        wrap = {"numpy": np.asarray, "own": kw.asarray}.get(library)
        wrap = wrap or __import__("torch").from_numpy
        atoms = 1 << 24  # none of whose memory is ever touched
        positions, forces = (wrap(np.zeros((atoms, 3), "f4")) for _ in range(2))
        each, energy = wrap(np.zeros(atoms, "f4")), wrap(np.zeros((), "f4"))
        kw.sum(each[: 1 << 20])  # which starts the threads, and maps their stacks

        with open("/proc/self/statm") as sizes:
            size = int(sizes.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + (100 << 20), resource.RLIM_INFINITY))
        for call in (
            lambda: kw.relu(positions),
            lambda: kw.nonbonded(positions, each, each, each, cutoff=1.0, out=(energy, forces)),
        ):
            with pytest.raises(MemoryError):
                call()
            assert np.asarray(kw.sum(kw.add(each[: 1 << 20], 1))) == 1 << 20

    if library == "torch" and not importlib.util.find_spec("torch"):
        prerequisites.missing("PyTorch is not installed")
    FakeDriver.real("cpu").run(script, library, KERNELWRIGHT_NUM_THREADS=2)


def ones_of(library):
    """A function that gives the library's ones of any shape, on one element of the GPU's."""
    if library == "cupy":
        cupy = pytest.importorskip("cupy")
        return lambda *shape: cupy.broadcast_to(cupy.ones((), "f4"), shape)
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    wrap = kw.asarray if library == "own" else lambda tensor: tensor
    return lambda *shape: wrap(torch.ones((), device="cuda").expand(shape))


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["own", "torch", "cupy"])
def test_a_full_real_gpu_raises_a_memory_error_and_recovers(library):
    if not kw.backends()["cuda"].available:
        pytest.skip("there is no NVIDIA GPU")
    ones = ones_of(library)
    total = kw.sum(ones(1))
    for call in (lambda: kw.relu(ones(1 << 40)), lambda: kw.sum(ones(1 << 58), out=total)):
        with pytest.raises(MemoryError):
            call()
        assert kw.asarray(kw.sum(kw.relu(ones(1 << 22)))).numpy() == 1 << 22
