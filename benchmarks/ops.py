"""The library's ops beside PyTorch, NumPy and the device's own copy, in one run."""

import argparse
import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import kernelwright as kw
import numpy as np
import timing
import torch
from torch.nn import functional

F16, F32 = torch.float16, torch.float32


class Case(NamedTuple):
    name: str
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    arrays: tuple[Any, ...]


def random(dtype: Any, *shape: int, device: str = "cuda") -> Any:
    return torch.randn(shape, dtype=dtype, device=device)


def label(name: str, x: Any) -> str:
    return f"{name}, f{8 * x.element_size()} {'x'.join(map(str, x.shape))}"


def softmax(x: Any, axis: int = -1) -> Case:
    name = label("softmax" if axis == -1 else f"softmax axis {axis}", x)
    return Case(name, partial(kw.softmax, axis=axis), partial(torch.softmax, dim=axis), (x,))


def layer_norm(x: Any) -> Case:
    def theirs(x: Any, weight: Any, bias: Any) -> Any:
        return functional.layer_norm(x, x.shape[-1:], weight, bias)

    weight, bias = (random(x.dtype, x.shape[-1], device=x.device) for _ in range(2))
    return Case(label("layer_norm", x), kw.layer_norm, theirs, (x, weight, bias))


def rms_norm(x: Any) -> Case:
    def theirs(x: Any, weight: Any) -> Any:
        return functional.rms_norm(x, x.shape[-1:], weight, 1e-6)

    return Case(label("rms_norm", x), kw.rms_norm, theirs, (x, random(x.dtype, x.shape[-1])))


def total(x: Any, axis: Any = None) -> Case:
    name = label("sum" if axis is None else f"sum axis {axis}", x)
    return Case(name, partial(kw.sum, axis=axis), partial(torch.sum, dim=axis), (x,))


def add(name: str, a: Any, b: Any) -> Case:
    return Case(label(name, a), kw.add, torch.add, (a, b))


def unary(name: str, x: Any, view: str = "") -> Case:
    theirs = torch.Tensor.contiguous if name == "copy" else getattr(functional, name)
    return Case(label(f"{name} {view}".strip(), x), getattr(kw, name), theirs, (x,))


def headline_cases() -> Iterator[Case]:
    yield add("add", random(F32, 2**28), random(F32, 2**28))
    yield unary("gelu", random(F16, 2**28))
    yield total(random(F32, 2**28))
    yield softmax(random(F16, 32768, 4096))
    yield layer_norm(random(F16, 36864, 3072))
    yield rms_norm(random(F16, 36864, 3072))
    yield unary("copy", random(F16, 16384, 16384).T, "transposed")
    yield total(random(F16, 16384, 16384), 0)


def awkward_cases() -> Iterator[Case]:
    for dtype in (F16, F32):
        for width in (7, 8, 100, 1023, 4097, 50257, 500_000):
            x = random(dtype, 2**26 // width, width)
            yield from (softmax(x), layer_norm(x), rms_norm(x), total(x, 1), total(x, 0))
            yield add("add row", x, random(dtype, width))
            yield add("add column", x, random(dtype, len(x), 1))
        x = random(dtype, 8191, 8193)
        yield softmax(x, 0)
        yield unary("copy", x.T, "transposed")
        yield unary("silu", x.view(-1)[1:], "offset")
        yield unary("gelu", x[:, 1:], "sliced")
        yield add("add transposed", x, random(dtype, 8193, 8191).T)
        yield Case(label("add outer", x), kw.add, torch.add, (x[:, :1].clone(), x[0]))
        stepped = random(dtype, 16384, 8192)[:, ::2]
        for case in (add("add", stepped, stepped), softmax(stepped), layer_norm(stepped)):
            yield case._replace(name=f"stepped {case.name}")
        yield total(stepped)._replace(name=label("stepped sum", stepped))
        images = random(dtype, 64, 64, 127, 127)
        yield total(images, (0, 2, 3))
        yield add("add channel", images, random(dtype, 64, 1, 1))
        yield unary("copy", images.permute(0, 2, 3, 1), "to channels last")


def bandwidth(cases: Iterator[Case]) -> None:
    source = random(F32, 2**28)
    copy = partial(torch.empty_like(source).copy_, source)
    print(f"{'':48}  our us  of copy  torch us  speed-up  copy GB/s")
    for name, ours, theirs, arrays in cases:
        result = ours(*arrays)
        expected = theirs(*(array.double() for array in arrays)).to(result.dtype).double()
        error = (result - expected).norm() / expected.norm()
        # The tests hold results to their bounds; this only guards against timing the wrong work.
        assert error < math.sqrt(torch.finfo(result.dtype).eps) / 8, name
        del expected
        moved = sum(array.numel() * array.element_size() for array in (*arrays, result))
        us, them, copied = timing.on_gpu([partial(ours, *arrays), partial(theirs, *arrays), copy])
        peak = 2 * source.nbytes / copied
        figures = f"{us * 1e6:8.1f} {moved / us / peak:8.1%} {them * 1e6:9.1f} {them / us:8.2f}x"
        print(f"{name:48}{figures} {peak / 1e9:10.0f}")


def gradient_cases() -> Iterator[Case]:
    x = random(F16, 36864, 3072)
    yield from (unary("gelu", x), unary("silu", x), softmax(x), layer_norm(x), rms_norm(x))
    layer = random(F16, 4608, 3072), random(F16, 12288, 3072) / 64, random(F16, 12288)
    yield Case(label("linear to 12288", layer[0]), kw.linear, functional.linear, layer)


def training_step(function: Callable[..., Any], arrays: tuple[Any, ...], grad: Any) -> Any:
    return torch.autograd.grad(function(*arrays), arrays, grad)


def gradients() -> None:
    """The forward and the backward together, replayed from a graph."""
    print(f"{'':48}  our us  torch us  speed-up")
    for name, ours, theirs, arrays in gradient_cases():
        arrays = tuple(array.requires_grad_() for array in arrays)
        grad = torch.randn_like(theirs(*arrays))
        rivals = [partial(training_step, function, arrays, grad) for function in (ours, theirs)]
        for found, expected in zip(*(rival() for rival in rivals), strict=True):
            assert (found - expected).float().norm() < 0.01 * expected.float().norm(), name
        us, them = timing.on_gpu([timing.as_graph(rival) for rival in rivals])
        print(f"{name:48}{us * 1e6:8.1f} {them * 1e6:9.1f} {them / us:8.2f}x")


def gpu_calls() -> None:
    a, b, out = (random(F32, 256) for _ in range(3))
    leaf = a.clone().requires_grad_()
    pairs: dict[str, list[timing.Work]] = {
        "with out": [lambda: kw.add(a, b, out=out), lambda: torch.add(a, b, out=out)],
        "without": [lambda: kw.add(a, b), lambda: torch.add(a, b)],
        "with a gradient": [lambda: kw.add(leaf, b), lambda: torch.add(leaf, b)],
    }
    for name, rivals in pairs.items():
        us, them = timing.on_host(rivals, 11, 3000, torch.cuda.synchronize)
        print(f"add of 256, {name}: {us * 1e6:.2f} us, torch {them * 1e6:.2f} us, {us / them:.2f}x")


def gpu_start() -> None:
    bare = """import ctypes; cuda = ctypes.CDLL("libcuda.so.1"); context = ctypes.c_void_p()
assert cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0"""
    first = """import numpy as np, kernelwright as kw
x = kw.asarray(np.ones(256, "f4"), "cuda"); assert kw.add(x, x).numpy()[0] == 2"""
    context, with_numpy, result = timing.processes([bare, f"import numpy\n{bare}", first], 7)
    print(f"first GPU result: {result:.3f} s")
    print(f"a bare context: {context:.3f} s, and {with_numpy:.3f} s after importing NumPy")


def cpu_cases() -> Iterator[Case]:
    for rows in (64, 1024):
        x = random(F32, rows, 4096, device="cpu")
        yield from (unary("gelu", x), softmax(x), layer_norm(x), unary("silu", x.half()))
    yield unary("tanh", x.double())
    yield softmax(random(F32, 8, 2, 256, 256, device="cpu"), 1)
    x = random(F32, 256, 512, 2, 2, device="cpu")
    for name, affine in ("group_norm", random(F32, 2, 512, device="cpu")), ("without weights", ()):
        yield Case(label(name, x), kw.group_norm, functional.group_norm, (x, 32, *affine))


def cpu() -> None:
    print(f"{kw.backends()['cpu'].detail}; PyTorch has {torch.get_num_threads()}")
    timing.keep_freed_memory()
    for case in cpu_cases():
        rivals = [partial(case.ours, *case.arrays), partial(case.theirs, *case.arrays)]
        us, them = timing.on_host(rivals, 9, 2**26 // case.arrays[0].numel())
        print(f"{case.name:32}{us * 1e6:8.0f} us, torch {them * 1e6:6.0f} us, {them / us:.2f}x")
    a, b, out = (np.ones(16, np.float32) for _ in range(3))
    adds = [lambda: kw.add(a, b, out=out), lambda: np.add(a, b, out=out)]
    us, them = timing.on_host(adds, 11, 50_000)
    print(f"add of 16, with out: {us * 1e9:.0f} ns, NumPy {them * 1e9:.0f} ns")
    bare, both = timing.processes(["import numpy", "import numpy, kernelwright"], 11)
    print(f"import: {(both - bare) * 1e3:.1f} ms more than NumPy's {bare * 1e3:.0f} ms")


def main() -> None:
    on_gpu: dict[str, Callable[[], None]] = {
        "headline": lambda: bandwidth(headline_cases()),
        "awkward": lambda: bandwidth(awkward_cases()),
        "gradients": gradients,
        "calls": gpu_calls,
        "start": gpu_start,
    }
    sections = {**(on_gpu if torch.cuda.is_available() else {}), "cpu": cpu}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of: {', '.join(sections)}")
    chosen = parser.parse_args().sections or list(sections)
    if unknown := set(chosen) - set(sections):
        parser.error(f"cannot run {', '.join(sorted(unknown))} here")
    threads = int(os.environ.setdefault("KERNELWRIGHT_NUM_THREADS", str(torch.get_num_threads())))
    torch.set_num_threads(threads)
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    print(f"{device}, PyTorch {torch.__version__}, NumPy {np.__version__}")
    for name in chosen:
        print(f"\n{name}")
        sections[name]()


if __name__ == "__main__":
    main()
