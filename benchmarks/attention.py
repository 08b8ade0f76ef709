"""attention beside each of PyTorch's fused kernels that takes the problem, in one run."""

import argparse
import os
import re
import warnings
from functools import partial
from typing import Any, NamedTuple

import kernelwright as kw
import timing
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
PEERS = {
    "flash": SDPBackend.FLASH_ATTENTION,
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
}


class Problem(NamedTuple):
    dtype: str
    shape: tuple[int, int, int, int]  # q's
    keys: int = 0  # if not as many as queries
    key_heads: int = 0
    causal: bool = False
    masked: bool = False
    transposed: bool = False  # the arrays lie as [batch, token, head, width]

    def __str__(self) -> str:
        words = [f"{self.dtype} {list(self.shape)}"]
        words += [f"{self.keys} keys"] * bool(self.keys)
        words += [f"{self.key_heads} key heads"] * bool(self.key_heads)
        words += [name for name in ("causal", "masked", "transposed") if getattr(self, name)]
        return ", ".join(words)

    @property
    def flops(self) -> float:
        batch, heads, queries, width = self.shape
        return 4 * batch * heads * queries * (self.keys or queries) * width / (1 + self.causal)

    def operands(self, device: str) -> list[Any]:
        batch, heads, queries, width = self.shape
        keys, key_heads = self.keys or queries, self.key_heads or heads
        random = partial(torch.randn, dtype=DTYPES[self.dtype], device=device)

        def tokens(heads: int, count: int) -> Any:
            if self.transposed:
                return random((batch, count, heads, width)).transpose(1, 2)
            return random((batch, heads, count, width))

        mask = random((queries, keys)) if self.masked else None
        return [tokens(heads, queries), tokens(key_heads, keys), tokens(key_heads, keys), mask]


ON_GPU = [
    Problem("f16", (1, 24, 4608, 128)),
    Problem("bf16", (1, 24, 4608, 128)),
    Problem("f16", (1, 24, 4608, 128), transposed=True),
    Problem("f16", (1, 24, 4429, 128)),
    Problem("f16", (8, 16, 1024, 128)),
    Problem("f16", (1, 8, 16384, 128)),
    Problem("f16", (1, 24, 4608, 128), causal=True),
    Problem("bf16", (2, 32, 4096, 128), key_heads=8, causal=True),
    Problem("f16", (1, 24, 4608, 128), masked=True),
    Problem("f16", (1, 24, 4097, 128), masked=True),
    Problem("f16", (2, 24, 4096, 64)),
    Problem("f16", (4, 16, 4096, 64), causal=True),
    Problem("f16", (32, 12, 512, 64)),
    Problem("f16", (2, 10, 4096, 64), keys=77),
    Problem("f16", (1, 16, 4096, 256)),
    Problem("f16", (1, 1, 16384, 512)),
    Problem("f16", (1, 32, 1, 128), keys=32768, key_heads=8),
    Problem("f16", (16, 32, 1, 128), keys=4096, key_heads=8),
    Problem("f32", (1, 16, 2048, 64)),
    Problem("f32", (1, 16, 2048, 128)),
]
ON_CPU = [
    Problem("f32", (1, 16, 1024, 64)),
    Problem("f32", (1, 16, 1024, 128), causal=True),
    Problem("f32", (1, 16, 1024, 64), masked=True),
    Problem("f16", (1, 16, 1024, 64)),
    Problem("f32", (1, 32, 1, 128), keys=4096, key_heads=8),
]


def compare(problem: Problem, device: str) -> None:
    q, k, v, mask = problem.operands(device)

    def theirs(backend: SDPBackend) -> Any:
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(
                q, k, v, mask, is_causal=problem.causal, enable_gqa=bool(problem.key_heads)
            )

    rivals: dict[str, timing.Work] = {"": partial(kw.attention, q, k, v, mask, problem.causal)}
    for name, backend in PEERS.items():
        try:
            theirs(backend)
        except RuntimeError:  # that kernel does not take this problem
            continue
        rivals[name] = partial(theirs, backend)
    works = list(rivals.values())
    if device != "cpu" and problem.flops < 1e11:  # choosing PyTorch's kernel would take longer
        works = [timing.as_graph(work) for work in works]
    ours, *others = timing.on_host(works, 5, 3) if device == "cpu" else timing.on_gpu(works)
    peers = zip(list(rivals)[1:], others, strict=True)
    print(
        f"{problem!s:54}{ours * 1e6:8.1f} us {problem.flops / ours / 1e12:6.3g} TFLOP/s",
        *(f"{name} {seconds * 1e6:.1f} us, {seconds / ours:.2f}x" for name, seconds in peers),
        sep="; ",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only problems whose name has it")
    parser.add_argument("--cpu", action="store_true", help="even if there is a GPU")
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() and not options.cpu else "cpu"
    threads = int(os.environ.setdefault("KERNELWRIGHT_NUM_THREADS", str(torch.get_num_threads())))
    torch.set_num_threads(threads)
    warnings.simplefilter("ignore", UserWarning)  # PyTorch says why each kernel declines
    name = f"{threads} threads" if device == "cpu" else torch.cuda.get_device_name()
    print(f"{name}, PyTorch {torch.__version__}")
    for problem in ON_CPU if device == "cpu" else ON_GPU:
        if re.search(options.pattern, str(problem)):
            compare(problem, device)


if __name__ == "__main__":
    main()
