"""The norms, pools and rope on a GPU in f16, beside its own copy and PyTorch, in one run."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import kernelwright as kw
import timing
import torch
from torch.nn import functional

ORDERS = {"channels first": torch.contiguous_format, "channels last": torch.channels_last}
DECODER, STEM = (1, 128, 1024, 1024), (256, 64, 112, 112)


class Case(NamedTuple):
    name: str
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    arrays: tuple[Any, ...]
    reads: int = 1  # of the first array


def random(*shape: int) -> Any:
    return torch.randn(shape, dtype=torch.float16, device="cuda")


def image_cases(order: str) -> Iterator[Case]:
    x = random(*DECODER).contiguous(memory_format=ORDERS[order])
    affine = (random(128), random(128))
    yield Case(
        f"group_norm with silu, {order}",
        lambda x, weight, bias: kw.group_norm(x, 32, weight, bias, activation="silu"),
        lambda x, weight, bias: functional.silu(functional.group_norm(x, 32, weight, bias)),
        (x, *affine),
        reads=2,
    )
    yield Case(
        f"instance_norm, {order}",
        kw.instance_norm,
        lambda x, weight, bias: functional.instance_norm(x, weight=weight, bias=bias),
        (x, *affine),
        reads=2,
    )
    yield Case(
        f"upsample to that size, {order}",
        partial(kw.upsample, scale=2),
        partial(functional.interpolate, scale_factor=2),
        (x[..., :512, :512].contiguous(memory_format=ORDERS[order]),),
    )

    x = random(*STEM).contiguous(memory_format=ORDERS[order])
    affine = (random(64), random(64))
    yield Case(
        f"batch_norm_training, {order}",
        lambda x, weight, bias: kw.batch_norm_training(x, weight, bias)[0],
        lambda x, weight, bias: functional.batch_norm(x, None, None, weight, bias, training=True),
        (x, *affine),
        reads=2,
    )
    statistics = (random(64), random(64).abs() + 0.1)
    yield Case(
        f"batch_norm, {order}", kw.batch_norm, functional.batch_norm, (x, *statistics, *affine)
    )
    window: dict[str, Any] = {"kernel_size": 3, "stride": 2, "padding": 1}
    for ours, theirs in (kw.max_pool, functional.max_pool2d), (kw.avg_pool, functional.avg_pool2d):
        name = f"{ours.__name__} 3x3 stride 2, {order}"
        yield Case(name, partial(ours, **window), partial(theirs, **window), (x,))


def torch_rope(x: Any, cos: Any, sin: Any, interleaved: bool) -> Any:
    a, b = (x[..., ::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
    turned = torch.stack([a * cos - b * sin, b * cos + a * sin], -1 if interleaved else -2)
    return turned.flatten(-2).to(x.dtype)


def rope_cases() -> Iterator[Case]:
    angles = 10 * random(4608, 64).float()
    by_head, by_token = random(8, 24, 4608, 128), random(8, 4608, 24, 128).transpose(1, 2)
    for order, x in ("heads first", by_head), ("tokens first", by_token):
        for pairs, interleaved in ("halves", False), ("interleaved", True):
            ours, theirs = (partial(f, interleaved=interleaved) for f in (kw.rope, torch_rope))
            yield Case(f"rope {pairs}, {order}", ours, theirs, (x, angles.cos(), angles.sin()))


def cases() -> Iterator[Case]:
    for order in ORDERS:
        yield from image_cases(order)
    yield from rope_cases()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compile", action="store_true", help="time torch.compile too")
    compiles = parser.parse_args().compile
    if not torch.cuda.is_available():
        parser.error("this needs a GPU")
    source = random(2**29)
    copy = partial(torch.empty_like(source).copy_, source)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"{'':40}  our us  of copy  copy GB/s  eager us{'  compiled us' * compiles}")
    for name, ours, theirs, arrays, reads in cases():
        result, expected = ours(*arrays), theirs(*(array.float() for array in arrays))
        # The tests hold results to their bounds; this only guards against timing the wrong work.
        assert (result - expected).norm() < 1e-3 * expected.norm(), name
        moved = sum(a.nbytes for a in (*arrays, result)) + (reads - 1) * arrays[0].nbytes
        del result, expected
        torch.compiler.reset()  # past its limit of recompilations, it would quietly run eagerly
        peers = [theirs, torch.compile(theirs, dynamic=False)] if compiles else [theirs]
        rivals = [partial(work, *arrays) for work in (ours, *peers)]
        copied, us, *them = timing.on_gpu([copy, *rivals], rounds=5)
        peak = 2 * source.nbytes / copied
        figures = f"{us * 1e6:8.1f} {moved / us / peak:8.1%} {peak / 1e9:10.0f}"
        print(f"{name:40}{figures}", *(f"{time * 1e6:9.1f}" for time in them), flush=True)


if __name__ == "__main__":
    main()
