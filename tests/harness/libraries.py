"""The array libraries behind one interface, and a way to hold up their streams."""

import contextlib
import importlib
import importlib.util
import inspect
from pathlib import Path

import kernelwright as kw
import numpy as np
import pytest
from harness import prerequisites
from harness.installed import ROOT, run_python


class Own:
    module = "kernelwright"

    def __init__(self, device):
        self.device = device
        self.package = importlib.import_module(self.module)

    def put(self, values):
        return kw.asarray(values.copy(), self.device)

    def get(self, array):
        return array.numpy().copy()

    def new_stream(self):
        """A context in which the library works on a new stream, if it has any."""
        return contextlib.nullcontext()

    def stream_address(self):
        return 0

    def bytes_in_use(self):
        """On a GPU, of the library's own allocator."""
        return 0


class NumPy(Own):
    module = "numpy"

    def put(self, values):
        return values.copy()

    def get(self, array):
        return array


class Torch(Own):
    module = "torch"

    def put(self, values):
        return self.package.from_numpy(values.copy()).to(self.device)

    def get(self, array):
        return array.cpu().numpy()

    def new_stream(self):
        cuda = self.package.cuda
        return cuda.stream(cuda.Stream()) if self.device == "cuda" else super().new_stream()

    def stream_address(self):
        return self.package.cuda.current_stream().cuda_stream

    def bytes_in_use(self):
        return self.package.cuda.memory_allocated()

    def capture(self, function):
        """What the function returned, and a function that replays its work and waits for that."""
        cuda = self.package.cuda
        graph = cuda.CUDAGraph()
        with cuda.graph(graph):
            returned = function()
        return returned, lambda: (cuda.synchronize(), graph.replay(), cuda.synchronize())


class CuPy(Own):
    module = "cupy"

    def put(self, values):
        return self.package.asarray(values.copy(), blocking=True)

    def get(self, array):
        return array.get()

    def new_stream(self):
        return self.package.cuda.Stream(non_blocking=True)

    def stream_address(self):
        return self.package.cuda.get_current_stream().ptr

    def bytes_in_use(self):
        return self.package.get_default_memory_pool().used_bytes()

    def capture(self, function):
        """As PyTorch's, but on the current stream, which has to be a new one."""
        stream = self.package.cuda.get_current_stream()
        stream.begin_capture()
        try:
            returned = function()
        finally:
            graph = stream.end_capture()
        return returned, lambda: (graph.launch(stream), stream.synchronize())


class Capsules:
    """An array of which nothing is known but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Plain(Own):
    """Plain DLPack, whose results are Arrays. NumPy or PyTorch has the memory."""

    def __init__(self, device):
        super().__init__(device)
        self.maker = NumPy(device) if device == "cpu" else Torch(device)
        self.new_stream, self.stream_address = self.maker.new_stream, self.maker.stream_address

    def put(self, values):
        return Capsules(self.maker.put(values))

    def get(self, array):
        return self.maker.get(array.array) if isinstance(array, Capsules) else super().get(array)


LIBRARIES = {"numpy": NumPy, "array": Own, "torch": Torch, "cupy": CuPy, "dlpack": Plain}
ON_CPU = ["numpy", "array", "torch", "dlpack"]
ON_CUDA = ["array", "torch", "cupy", "dlpack"]


def require(device):
    """Skips a test unless all of the device's libraries can be used."""
    if not importlib.util.find_spec("torch"):
        prerequisites.missing("PyTorch is not installed")
    if device == "cuda":
        if not kw.backends()["cuda"].available:
            pytest.skip("there is no NVIDIA GPU")
        if not importlib.util.find_spec("cupy"):
            pytest.skip("CuPy is not installed")


@pytest.fixture
def cuda():
    require("cuda")


def in_new_process(function, *arguments, **environment):
    """Calls a test module's function where no kernel has been loaded and nothing else runs."""
    path = Path(inspect.getfile(function)).relative_to(ROOT / "tests")
    module, name = ".".join(path.with_suffix("").parts), function.__name__
    code = f"""
        import sys
        sys.path[:0] = {[str(ROOT / "tests"), str(ROOT / "tool")]!r}
        from {module} import {name}
        {name}(*{arguments!r})
    """
    return run_python(code, **environment)


_GATE = """
extern "C" __global__ void gate(volatile int* flags) {
  for (const long long start = clock64(); !flags[0] && clock64() - start < 20000000000;) {}
  flags[1] = !flags[0];
}
"""


class Gate:
    """Holds up a stream until it is opened, or for about ten seconds."""

    def __init__(self):
        self._cupy = cupy = importlib.import_module("cupy")
        self._kernel = cupy.RawKernel(_GATE, "gate")
        self._flags = np.frombuffer(cupy.cuda.alloc_pinned_memory(8), np.int32, 2)

    def close(self, address):
        cuda = self._cupy.cuda
        self._flags[:] = 0
        with cuda.ExternalStream(address) if address else cuda.Stream.null:
            self._kernel((1,), (1,), (np.uint64(self._flags.ctypes.data),))

    def open(self):
        self._flags[0] = 1

    def finish(self):
        """Opens it, waits for the device, and fails if it had given way by itself."""
        self.open()
        kw.synchronize("cuda")
        assert not self._flags[1], "something waited for the stream that was held up"
