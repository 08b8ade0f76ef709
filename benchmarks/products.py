"""matmul and linear beside PyTorch on a GPU, with TF32 off, and beside NumPy on the CPU."""

import argparse
import math
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

# NumPy's BLAS reads these as it loads.
THREADS = os.environ.setdefault("KERNELWRIGHT_NUM_THREADS", str(os.cpu_count()))
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["VECLIB_MAXIMUM_THREADS"] = THREADS

import kernelwright as kw  # noqa: E402
import numpy as np  # noqa: E402
import timing  # noqa: E402
import torch  # noqa: E402
from torch.nn import functional  # noqa: E402

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
CACHE_BYTES = 200e6  # more than any GPU's cache


class Product(NamedTuple):
    """[batch, m, k] times [batch, k, n]. In `layout`, t marks an operand that is transposed."""

    dtype: str
    m: int
    n: int
    k: int
    layout: str = "nn"
    batch: int = 1
    op: str = "matmul"
    activation: str | None = None

    def __str__(self) -> str:
        sizes = f"{self.batch} of " * (self.batch > 1) + f"{self.m}x{self.n}x{self.k}"
        return " ".join(filter(None, [self.op, self.dtype, sizes, self.layout, self.activation]))

    @property
    def flops(self) -> int:
        return 2 * self.batch * self.m * self.n * self.k

    def operands(self, device: str) -> list[Any]:
        def matrix(rows: int, columns: int, order: str) -> Any:
            shape = (rows, columns) if order == "n" else (columns, rows)
            x = torch.randn((self.batch, *shape), dtype=DTYPES[self.dtype], device=device)
            return (x if order == "n" else x.mT).squeeze(0)

        a, b = matrix(self.m, self.k, self.layout[0]), matrix(self.k, self.n, self.layout[1])
        b /= math.sqrt(self.k)
        return [a, b] if self.op == "matmul" else [a, b.T, matrix(1, self.n, "n")[0]]

    def ours(self, *operands: Any) -> Any:
        if self.op == "matmul":
            return kw.matmul(*operands)
        linear: Callable[..., Any] = kw.linear
        return linear(*operands, activation=self.activation)

    def theirs(self, *operands: Any) -> Any:
        if self.op == "matmul":
            return operands[0] @ operands[1]
        y = functional.linear(*operands)
        return functional.gelu(y, approximate="tanh") if self.activation else y


def linear(m: int, k: int, n: int, dtype: str = "f16", activation: str | None = None) -> Product:
    return Product(dtype, m, n, k, "nt", op="linear", activation=activation)


def headline() -> Iterator[Product]:
    yield from (Product(dtype, n, n, n) for dtype in ("f16", "bf16") for n in (4096, 8192))
    yield from (Product(dtype, 4096, 4096, 4096) for dtype in ("f32", "f64"))
    yield Product("f16", 4095, 4093, 4097)
    yield linear(4608, 3072, 12288, activation="gelu_tanh")
    yield from (linear(rows, 4096, 14336) for rows in (1, 2, 4, 8, 16))


def neighbours() -> Iterator[Product]:
    for dtype in ("f16", "f32", "f64"):
        yield from (Product(dtype, 4096, 4096, 4096, layout) for layout in ("nt", "tn", "tt"))
        yield from (Product(dtype, n, n, n) for n in (512, 1024, 2048, 3000))
        yield Product(dtype, 256, 256, 65536)
        yield Product(dtype, 8192, 8192, 128)
        yield Product(dtype, 65536, 64, 1024)
        yield Product(dtype, 512, 512, 64, "nt", batch=96)
        yield Product(dtype, 32, 32, 32, batch=8192)
        yield Product(dtype, 1, 8192, 8192)
        yield Product(dtype, 8192, 1, 8192)
    yield from (Product("bf16", 4097, 4095, 4093, layout) for layout in ("nn", "nt", "tn"))
    yield from (Product(dtype, 4095, 4093, 4097) for dtype in ("f32", "f64"))
    yield Product("f16", 5000, 6000, 3000)
    yield linear(4096, 4096, 11008, "bf16", "gelu_tanh")
    yield linear(4608, 12288, 3072)
    yield from (linear(rows, 4096, 14336) for rows in (3, 13, 32, 64, 128, 512))
    yield from (linear(rows, 14336, 4096, "bf16") for rows in (1, 16))
    yield from (linear(rows, 4096, 4096, "f32") for rows in (1, 16))


def on_processors() -> Iterator[Product]:
    yield from (Product("f32", 1024, 1024, 1024, layout) for layout in ("nn", "nt", "tn"))
    yield from (Product("f32", n, n, n) for n in (64, 256, 1000, 2048))
    yield Product("f64", 1024, 1024, 1024)
    yield Product("f32", 1023, 1021, 1025)
    yield Product("f32", 64, 64, 65536)
    yield Product("f32", 4096, 4096, 32)
    yield from (Product("f32", m, 4096, 4096, o) for m in (1, 4, 16) for o in ("nn", "nt"))
    yield Product("f32", 4096, 1, 4096)
    yield Product("f32", 128, 128, 64, "nt", batch=64)
    yield from (Product("f32", n, n, n, batch=4096) for n in (4, 16))


def check(product: Product, operands: list[Any]) -> None:
    """The tests hold results to their bounds; this only guards against timing the wrong work."""
    result = product.ours(*operands)
    rows = slice(None, None, max(product.m // 61, 1))
    wide = [x.double() for x in (operands[0][..., rows, :], *operands[1:])]
    expected = product.theirs(*wide)
    error = (result[..., rows, :] - expected).norm() / expected.norm()
    assert error < math.sqrt(torch.finfo(result.dtype).eps) / 8, f"the error is {error:.1e}"


def in_turn(function: Callable[..., Any], sets: list[list[Any]]) -> timing.Work:
    def work() -> None:
        for operands in sets:
            function(*operands)

    return work


def on_gpu(product: Product, rounds: int) -> list[float]:
    """Small operands take turns, so that none stays in the cache.

    Their calls are replayed from a graph, which takes the host's time out of both sides.
    """
    sets = [product.operands("cuda")]
    check(product, sets[0])
    is_short = product.flops < 5e10
    if is_short:
        copies = int(CACHE_BYTES / sum(x.nbytes for x in sets[0]))
        sets += [product.operands("cuda") for _ in range(min(max(copies, 3), 15))]
    rivals = [in_turn(side, sets) for side in (product.ours, product.theirs)]
    if is_short:
        rivals = [timing.as_graph(work) for work in rivals]
    return [seconds / len(sets) for seconds in timing.on_gpu(rivals, rounds, calls=3)]


def on_cpu(product: Product, rounds: int) -> list[float]:
    operands = product.operands("cpu")
    check(product, operands)
    a, b = (x.numpy() for x in operands)
    rivals = [partial(side, a, b, out=a @ b) for side in (kw.matmul, np.matmul)]
    # OpenBLAS's threads spin for a tenth of a second.
    return timing.on_host(rivals, rounds, min(int(2e9 / product.flops) + 2, 30), pause=0.15)


def main() -> int:
    sections = {"headline": headline, "neighbours": neighbours} if torch.cuda.is_available() else {}
    sections["cpu"] = on_processors
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of: {', '.join(sections)}")
    parser.add_argument("-k", metavar="REGEX", default="", help="only the rows that match")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(sections):
        parser.error(f"cannot run {', '.join(sorted(unknown))} here")
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.manual_seed(0)
    failures = 0
    for name in options.sections or sections:
        if name == "cpu":
            print(f"\n{kw.backends()['cpu'].detail}, beside NumPy {np.__version__}")
        else:
            print(f"\n{torch.cuda.get_device_name()}, beside PyTorch {torch.__version__}")
        print(f"{f'{name}, as m x n x k':44}    our us   TFLOP/s  their us   TFLOP/s  speed-up")
        for product in (p for p in sections[name]() if re.search(options.k, str(p))):
            try:
                us, them = (on_cpu if name == "cpu" else on_gpu)(product, options.rounds)
            except (AssertionError, NotImplementedError) as failure:
                failures += 1
                print(f"{product!s:44} FAILED: {failure}", flush=True)
                continue
            figures = "".join(
                f"{s * 1e6:10.1f}{product.flops / s / 1e12:10.3f}" for s in (us, them)
            )
            print(f"{product!s:44}{figures}{them / us:9.2f}x", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    raise SystemExit(main())
