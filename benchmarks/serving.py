"""Quantised and grouped products, and paged and ragged attention, each beside its peer.

A short call is timed in one graph that goes through more copies of its weights than L2 holds. The
CPU has the 4-bit product alone.
"""

import argparse
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import kernelwright as kw
import timing
import torch
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PAST_CACHE = 200 * 2**20  # bytes
random = partial(torch.randn, dtype=torch.bfloat16, device=DEVICE)
Rival = tuple[Callable[..., Any], Sequence[Any]]  # a call, and the weights that it takes last


def with_cold_weights(*rivals: Rival) -> list[float]:
    """The seconds for one call of each rival."""

    def in_turn(call: Callable[..., Any], copies: list[list[Any]]) -> None:
        for weights in copies:
            call(*weights)

    counts = [PAST_CACHE // sum(w.nbytes for w in weights) + 2 for _, weights in rivals]
    works: list[timing.Work] = [
        partial(in_turn, call, [[w.clone() for w in weights] for _ in range(count)])
        for (call, weights), count in zip(rivals, counts, strict=True)
    ]
    if DEVICE == "cpu":
        times = timing.on_host(works, 7, 1)
    else:
        times = timing.on_gpu([timing.as_graph(work) for work in works])
    return [seconds / count for seconds, count in zip(times, counts, strict=True)]


def beside_copy(name: str, work: timing.Work, moved: int) -> None:
    source, target = (torch.empty(2**29, dtype=torch.uint8, device=DEVICE) for _ in range(2))
    ours, copy = timing.on_gpu([timing.as_graph(work), partial(target.copy_, source)])
    print(f"{name:64}{ours * 1e6:8.1f} us, {moved / ours / (2 * source.nbytes / copy):.0%} of copy")


def report(name: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{name:64}{ours * 1e6:8.1f} us; {peer} {theirs * 1e6:.1f} us, {theirs / ours:.2f}x")


def int4() -> None:
    peer = kw.linear if DEVICE == "cpu" else functional.linear
    for k, n, group in (4096, 14336, 128), (14336, 4096, 128), (4096, 4096, 128), (3584, 9472, 64):
        weight = random(n, k)
        quantised = kw.quantize_int4(weight, group)
        for rows in (1, 8, 64) if DEVICE == "cpu" else (1, 16, 32, 64, 256, 2048):
            x = random(rows, k)
            ours, theirs = with_cold_weights(
                (partial(kw.int4_linear, x), quantised), (partial(peer, x), [weight])
            )
            report(f"int4_linear, {rows} x {k} to {n}, groups of {group}", ours, "bf16", theirs)


def scaled() -> None:
    def fp8(x: Any, x_scale: Any, weight: Any, scale: Any) -> Any:
        return torch._scaled_mm(
            x, weight.T, x_scale[:, None], scale[None], out_dtype=torch.bfloat16
        )

    def i8(x: Any, x_scale: Any, weight: Any, scale: Any) -> Any:
        return torch._int_mm(x, weight.T)

    def ours(x: Any, x_scale: Any, weight: Any, scale: Any) -> Any:
        return kw.scaled_linear(x, weight, x_scale, scale)

    for dtype, peer, name in ("f8e4m3", fp8, "_scaled_mm"), ("i8", i8, "_int_mm"):
        for m, k, n in (8192,) * 3, (4608, 3072, 12288), (512, 4096, 4096), (32, 4096, 14336):
            x, weight = (kw.quantize(random(rows, k), dtype) for rows in (m, n))
            times = with_cold_weights((partial(ours, *x), weight), (partial(peer, *x), weight))
            report(f"scaled_linear, {dtype}, {m} x {k} to {n}", times[0], name, times[1])


def quantize() -> None:
    for shape in (16384, 8192), (40000, 3072):
        x = random(shape)
        for dtype in "f8e4m3", "i8":
            work = partial(kw.quantize, x, dtype)
            beside_copy(f"quantize, {list(shape)} to {dtype}", work, 3 * x.numel())


def paged() -> None:
    for batch, keys, heads, key_heads, width, slots in (
        (32, 4096, 32, 8, 128, 16),
        (32, 4096, 32, 8, 128, 1),
        (4, 30000, 28, 4, 128, 256),
        (200, 1000, 16, 16, 64, 16),
    ):
        entries = -(-keys // slots)
        k, v = (random(batch * entries, slots, key_heads, width) for _ in range(2))
        table = torch.randperm(len(k), dtype=torch.int32, device=DEVICE).view(batch, entries)
        lengths = torch.full((batch,), keys, dtype=torch.int32, device=DEVICE)
        work = partial(kw.paged_attention, random(batch, heads, 1, width), k, v, table, lengths)
        name = f"paged_attention, {batch} x {keys}, {heads} on {key_heads} x {width}, {slots} slots"
        beside_copy(name, work, 4 * batch * keys * key_heads * width)


def offsets_of(counts: Any) -> Any:
    return functional.pad(counts.cumsum(0), (1, 0)).int().to(DEVICE)


def ragged() -> None:
    """The peer is our dense causal attention of 4096 tokens, for as many useful FLOPs."""
    for sequences, longest, heads, width in (64, 4096, 32, 128), (256, 1024, 16, 64):
        lengths = torch.randint(1, longest + 1, (sequences,))
        q, k, v = random(3, int(lengths.sum()), heads, width)
        dense = random(3, 16, heads, 4096, width)
        ours, theirs = timing.on_gpu(
            [
                partial(kw.ragged_attention, q, k, v, offsets_of(lengths), causal=True),
                partial(kw.attention, dense[0], dense[1], dense[2], causal=True),
            ]
        )
        share = float(lengths.square().sum()) / (16 * 4096**2)
        name = f"ragged_attention, {sequences} of 1 to {longest}, {heads} x {width}"
        report(name, ours, "dense", theirs * share)


def grouped() -> None:
    for groups, rows, k, n in (
        (64, 32768, 2048, 1408),
        (8, 8192, 4096, 14336),
        (128, 2048, 2048, 768),
    ):
        chosen = torch.multinomial(torch.rand(groups) ** 2, rows, replacement=True)
        offsets = offsets_of(chosen.bincount(minlength=groups))
        x, weight = random(rows, k), random(groups, n, k)
        works = [
            partial(kw.grouped_linear, x, weight, offsets),
            partial(torch._grouped_mm, x, weight.mT, offsets[1:]),
        ]
        ours, theirs = timing.on_gpu([timing.as_graph(work) for work in works])
        report(f"grouped_linear, {groups} groups, {rows} x {k} to {n}", ours, "_grouped_mm", theirs)


def main() -> None:
    parts = {part.__name__: part for part in (int4, scaled, quantize, paged, ragged, grouped)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    chosen = parser.parse_args().parts or (["int4"] if DEVICE == "cpu" else parts)
    threads = os.environ.setdefault("KERNELWRIGHT_NUM_THREADS", str(torch.get_num_threads()))
    name = f"{threads} threads" if DEVICE == "cpu" else torch.cuda.get_device_name()
    print(f"{name}, PyTorch {torch.__version__}")
    for part in chosen:
        torch.manual_seed(0)
        parts[part]()


if __name__ == "__main__":
    main()
