"""Convolutions in f16 beside PyTorch, with cuDNN in benchmark mode, in both memory orders."""

import argparse
import math
import re
import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import kernelwright as kw
import timing
import torch
from torch.nn import functional

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}


class Layer(NamedTuple):
    """Its padding is "same"."""

    kind: str
    batch: int
    channels: int
    filters: int
    space: tuple[int, ...]
    taps: int
    stride: int = 1
    groups: int = 1
    dilation: int = 1

    def __str__(self) -> str:
        options = {"stride": self.stride, "groups": self.groups, "dilation": self.dilation}
        sizes = f"{self.batch}x{self.channels}>{self.filters} {'x'.join(map(str, self.space))}"
        unusual = "".join(f" {name[0]}{value}" for name, value in options.items() if value > 1)
        return f"{self.kind} {sizes} k{self.taps}{unusual}"


def depthwise(batch: int, channels: int, space: tuple[int, ...], taps: int, **more: int) -> Layer:
    return Layer("depthwise", batch, channels, channels, space, taps, groups=channels, **more)


def headline() -> Iterator[Layer]:
    yield Layer("dense", 256, 64, 64, (56, 56), 3)
    yield Layer("dense", 256, 256, 256, (14, 14), 3)
    yield Layer("stem", 256, 3, 64, (224, 224), 7, stride=2)
    yield Layer("dense", 1, 512, 512, (256, 256), 3)
    yield Layer("grouped", 128, 256, 256, (56, 56), 3, groups=32)
    yield depthwise(128, 192, (56, 56), 7)
    yield Layer("dense", 2, 128, 128, (32, 64, 64), 3)
    yield depthwise(2, 128, (32, 64, 64), 3)


def resnet18() -> Iterator[Layer]:
    for batch in (1, 256):
        yield Layer("stem", batch, 3, 64, (224, 224), 7, stride=2)
        for channels, side in ((64, 56), (128, 28), (256, 14), (512, 7)):
            if channels > 64:
                for taps in (3, 1):
                    yield Layer("dense", batch, channels // 2, channels, (2 * side,) * 2, taps, 2)
            yield Layer("dense", batch, channels, channels, (side, side), 3)


def neighbours() -> Iterator[Layer]:
    yield Layer("dense", 200, 96, 96, (60, 52), 3)
    yield Layer("dense", 2, 256, 128, (250, 250), 3)
    yield Layer("dense", 1, 64, 96, (40, 56, 56), 3)
    yield Layer("dense", 32, 512, 512, (3000,), 3)
    yield Layer("stem", 192, 3, 64, (230, 250), 7, stride=2)
    yield Layer("stem", 256, 3, 32, (224, 224), 3, stride=2)
    yield Layer("stem", 4, 3, 128, (512, 512), 3)
    yield Layer("stem", 4, 1, 32, (96, 96, 96), 3)
    yield Layer("head", 4, 128, 3, (512, 512), 3)
    yield Layer("grouped", 128, 128, 128, (56, 56), 3, groups=32)
    yield Layer("grouped", 128, 256, 256, (28, 28), 3, groups=32)
    yield Layer("grouped", 128, 256, 256, (56, 56), 3, stride=2, groups=32)
    yield Layer("grouped", 96, 512, 512, (30, 30), 3, groups=32)
    yield Layer("grouped", 128, 1024, 1024, (14, 14), 3, groups=32)
    yield depthwise(128, 96, (57, 61), 7)
    yield depthwise(128, 384, (28, 28), 7)
    yield depthwise(128, 768, (14, 14), 7)
    yield depthwise(128, 144, (56, 56), 3)
    yield depthwise(128, 96, (112, 112), 3, stride=2)
    yield depthwise(128, 240, (28, 28), 5)
    yield depthwise(128, 144, (56, 56), 5, stride=2)
    yield depthwise(32, 256, (65, 65), 3, dilation=6)
    yield depthwise(1, 144, (56, 56), 3)
    yield depthwise(32, 512, (2000,), 31)
    yield depthwise(3, 96, (30, 60, 60), 3)


SETS = {"headline": headline, "resnet18": resnet18, "neighbours": neighbours}


def random(shape: tuple[int, ...], channels_last: bool, **options: Any) -> Any:
    if channels_last:
        return torch.randn(shape[0], *shape[2:], shape[1], **options).movedim(-1, 1)
    return torch.randn(shape, **options)


def compare(layer: Layer, channels_last: bool, dtype: Any, device: str) -> tuple[float, float]:
    """Our seconds and PyTorch's, once the results are seen to agree."""
    rank, options = len(layer.space), {"dtype": dtype, "device": device}
    window = (layer.channels // layer.groups, *[layer.taps] * rank)
    x = random((layer.batch, layer.channels, *layer.space), channels_last, **options)
    weight = random((layer.filters, *window), channels_last, **options)
    weight /= math.sqrt(math.prod(window))
    padding = layer.taps // 2 * layer.dilation
    arguments = (x, weight, None, layer.stride, padding, layer.dilation, layer.groups)
    ours = partial(kw.conv, *arguments)
    theirs = partial(getattr(functional, f"conv{rank}d"), *arguments)
    if not (difference := float((ours() - theirs()).abs().max())) < 0.1:
        raise ArithmeticError(f"{layer}: the results differ by {difference}")
    rivals = [ours, theirs]
    us, them = timing.on_host(rivals, 3, 1) if device == "cpu" else timing.on_gpu(rivals, 5, 4)
    return us, them


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"some of: {', '.join(SETS)}; the first by default")
    parser.add_argument("--rows", default="", help="only the rows that match this pattern")
    parser.add_argument("--dtype", choices=DTYPES, default="f16")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    options = parser.parse_args()
    if unknown := set(options.sets) - set(SETS):
        parser.error(f"there is no set {', '.join(sorted(unknown))}")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU; try --device cpu --dtype f32")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    device = torch.cuda.get_device_name() if options.device == "cuda" else "the CPU"
    print(f"{options.dtype} on {device}, PyTorch {torch.__version__}")
    for name in options.sets or ["headline"]:
        print(f"\n{name:56}{'ours, us':>10}{'PyTorch':>10}")
        ratios = []
        for layer in SETS[name]():
            for order in ("first", "last"):
                if re.search(options.rows, row := f"{layer}, channels {order}"):
                    dtype = DTYPES[options.dtype]
                    us, them = compare(layer, order == "last", dtype, options.device)
                    ratios.append(them / us)
                    print(
                        f"{row:56}{us * 1e6:10.0f}{them * 1e6:10.0f}{them / us:7.2f}x", flush=True
                    )
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"geometric mean of {len(ratios)}: {mean:.2f}x; the least: {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
