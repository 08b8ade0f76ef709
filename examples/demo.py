"""Runs some ops on the best backend here, checks them against NumPy, and times both."""

import sys
import time
from collections.abc import Callable
from typing import Any

import kernelwright as kw
import numpy as np


def softmax(x: Any) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def layer_norm(x: Any) -> Any:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


OPS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "add(x, x[0])": (lambda x: kw.add(x, x[0]), lambda x: x + x[0]),
    "silu(x)": (kw.silu, lambda x: x / (1 + np.exp(-x))),
    "copy(x.T)": (lambda x: kw.copy(x.T), lambda x: x.T.copy()),
    "mean(x, 0)": (lambda x: kw.mean(x, 0), lambda x: x.mean(0)),
    "softmax(x)": (kw.softmax, softmax),
    "layer_norm(x)": (kw.layer_norm, layer_norm),
}


def milliseconds(function: Callable[[Any], Any], x: Any, calls: int = 5) -> float:
    kw.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        function(x)
    kw.synchronize()
    return (time.perf_counter() - start) / calls * 1e3


def main() -> int:
    print(f"\nbackend: {kw.backend()}, {kw.backends()[kw.backend()].detail}")
    host = np.random.default_rng(0).standard_normal((2048, 4096), np.float32)
    x = kw.asarray(host)
    print(f"x = {x}\n\n{'':14} largest error   kernelwright      NumPy")
    wrong = 0
    for name, (ours, numpy) in OPS.items():
        result, exact = ours(x).numpy(), numpy(host.astype(np.float64))
        error = np.abs(result - exact).max() / np.abs(exact).max()
        verdict = "ok" if error < 1e-5 else "WRONG"
        wrong += verdict != "ok"
        times = f"{milliseconds(ours, x):9.3f} ms {milliseconds(numpy, host):7.1f} ms"
        print(f"{name:14} {error:7.1e} {verdict:5}   {times}")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
