"""Calls ops of harness/tile_ops/ with few queries and many keys, and prints where they are wrong.

Its arguments are the folder of ops, an op and a device. Each call has two blocks of queries.
"""

import sys
from pathlib import Path

import numpy as np
import tile_ops
from kernelwright_build.check.buffers import to_numpy
from kernelwright_build.check.expectation import expect
from kernelwright_build.check.numbers import numpy_dtype
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.library import load_ops

BF16 = ELEMENTS["bf16"]
KEYS = 1100  # enough for four splits
random = np.random.default_rng(0)


def uniform(*shape, most=2):
    return random.uniform(-most, most, shape).astype(numpy_dtype(BF16))


def with_entry(array, index, value):
    array = array.copy()
    array[index] = value
    return array


def ranged_attention():
    q, k, v = uniform(1, 2, 5, 16), uniform(1, 1, KEYS, 16), uniform(1, 1, KEYS, 8)
    # The queries see one key, several splits, the end of the last split, and nothing.
    first, end = np.int32([3, 3, 300, 1080, 1090]), np.int32([4, 700, 900, 1090, 1090])
    usual = {"query": q, "key": k, "value": v, "first": first, "end": end, "mask": None}
    yield "ranges", usual
    yield "a mask", usual | {"mask": uniform(5, KEYS)}
    yield "fewer tiles than splits", usual | {"first": first // 100, "end": end // 100}
    yield "falling ranges", usual | {"first": first[::-1].copy(), "end": end[::-1].copy()}
    yield "a hidden NaN", usual | {"value": with_entry(v, np.s_[..., 1000, :], np.nan)}
    yield "a NaN score", usual | {"key": with_entry(k, np.s_[..., 800, :], np.nan)}
    yield "sums that overflow", usual | {"value": np.full_like(v, 3e38)}
    huge = {"query": uniform(*q.shape, most=1e6), "key": uniform(*k.shape, most=1e6)}
    yield "huge scores", usual | huge | {"end": first + 1}


def cached_attention():
    q, k, v = uniform(1, 2, 3, 8), uniform(KEYS // 5, 5, 1, 8), uniform(KEYS // 5, 5, 1, 7)
    table, bias = random.permutation(len(k)).astype("i4")[None], uniform(2, 3)
    usual = {"q": q, "k": k, "v": v, "table": table, "lengths": np.int32([600]), "bias": bias}
    usual |= {"scale": 0.25}
    yield "pages", usual
    yield "a query that sees no key", usual | {"lengths": np.int32([2])}
    yield "scores far from 0", usual | {"bias": np.full_like(bias, -1e30)}
    yield "a hidden NaN", usual | {"v": with_entry(v, (table[0, 70], 4), np.nan)}


CALLS = {"ranged_attention": ranged_attention, "cached_attention": cached_attention}


def main(folder, name, device):
    (op,) = load_ops(Path(folder), [name], [BF16])
    for title, arguments in CALLS[name]():
        with np.errstate(all="ignore"):
            expected = expect(op.declaration, BF16, arguments)
        for key, value in arguments.items():
            if isinstance(value, np.ndarray):
                arguments = arguments | {key: tile_ops.asarray(value, device=device)}
        results = getattr(tile_ops, name)(**arguments)
        for wanted, got in zip(expected, results if len(expected) > 1 else [results], strict=True):
            if fault := wanted.fault_in(to_numpy(got)):
                print(f"{title}: {fault}")


if __name__ == "__main__":
    main(*sys.argv[1:])
