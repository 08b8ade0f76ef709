"""Looks for cliffs: seeded random calls of each op on one CPU thread, beside PyTorch.

A call is a cliff if it takes over 50 µs, at under half of PyTorch's speed.
"""

import argparse
import os
from functools import partial
from statistics import geometric_mean
from typing import Any

os.environ["KERNELWRIGHT_NUM_THREADS"] = "1"

import kernelwright as kw
import timing
import torch
from random_calls import CALLS, Draw

LONG, SLOW = 50e-6, 0.5
RANDOM = {"fill_uniform", "fill_normal", "sample"}


def described(value: Any) -> str:
    if not isinstance(value, torch.Tensor):
        return str(value).removeprefix("torch.")
    strides = "" if value.is_contiguous() else f"/{list(value.stride())}"
    return f"{described(value.dtype)}{list(value.shape)}{strides}"


def first(results: Any) -> Any:
    return (results[0] if isinstance(results, tuple) else results).double()


def race(name: str, seed: int, number: int) -> tuple[str, float, float]:
    """A call, and the seconds that we and PyTorch take for it."""
    draw = Draw(f"{name} {seed} {number}")
    torch.manual_seed(draw.getrandbits(32))
    theirs, arguments, options = CALLS[name](draw)
    ours = getattr(kw, name)
    if name not in RANDOM:
        # The tests hold results to their bounds; this only guards against timing the wrong work.
        expected = first(theirs(*(copy_of(a) for a in arguments), **options)).clone()
        results = ours(*arguments, **options)
        difference = (first(arguments if results is None else results) - expected).norm()
        assert difference <= 0.1 * expected.norm() + 1e-2, (name, seed, number)
    rivals = [partial(work, *arguments, **options) for work in (ours, theirs)]
    texts = [*map(described, arguments), *(f"{k}={described(v)}" for k, v in options.items())]
    our_time, their_time = timing.on_this_thread(rivals)
    return ", ".join(texts), our_time, their_time


def copy_of(value: Any) -> Any:
    return value.clone() if isinstance(value, torch.Tensor) else value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="default: all but the molecules'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--calls", type=int, default=30, help="of each op")
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of the calls to make")
    parser.add_argument("--show", type=float, default=SLOW, help="list calls under this speed")
    arguments = parser.parse_args()
    if unknown := set(arguments.ops) - set(CALLS):
        parser.error(f"there are no calls of {', '.join(sorted(unknown))}")
    torch.set_num_threads(1)
    timing.keep_freed_memory()
    print(f"{kw.backends()['cpu'].detail}; PyTorch {torch.__version__}")
    speeds, cliffs = [], 0
    for name in arguments.ops or sorted(CALLS):
        own = []
        for number in arguments.only or range(arguments.calls):
            call, ours, theirs = race(name, arguments.seed, number)
            own.append(theirs / ours)
            cliffs += ours > LONG and own[-1] < SLOW
            if arguments.only or (ours > LONG and own[-1] < arguments.show):
                print(f"  {own[-1]:5.2f}x {ours * 1e6:8.0f} µs  {name} {number}: {call}")
        print(f"{name:20} mean {geometric_mean(own):5.2f}x, least {min(own):5.2f}x", flush=True)
        speeds += own
    print(f"{len(speeds)} calls: mean {geometric_mean(speeds):.2f}x; {cliffs} cliffs")


if __name__ == "__main__":
    main()
