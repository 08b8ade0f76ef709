"""What a small call costs under JAX, beside its own relu, on the CPU and on any GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import kernelwright as kw
import timing

CHAIN = 100


def chained(x: Any) -> Any:
    for _ in range(CHAIN):
        x = kw.relu(x)
    return x


def measure(device: Any) -> None:
    x = jax.device_put(jax.numpy.ones(256), device)
    functions: dict[str, Callable[[Any], Any]] = {
        f"each of {CHAIN} ops in one jitted function": jax.jit(chained),
        "a jitted function of one op": jax.jit(kw.relu),
        "the same with jax.nn.relu": jax.jit(jax.nn.relu),
        "an eager call": kw.relu,
    }
    rivals = [partial(function, x) for function in functions.values()]
    # A device runs its calls in order, so waiting for a last one waits for them all.
    times = timing.on_host(rivals, 5, 300, lambda: rivals[2]().block_until_ready())
    times[0] /= CHAIN
    print(f"\n{device.device_kind}, JAX {jax.__version__}")
    for name, seconds in zip(functions, times, strict=True):
        print(f"{name:44}{seconds * 1e6:6.1f} us")


if __name__ == "__main__":
    for each in dict.fromkeys([jax.devices("cpu")[0], jax.devices()[0]]):
        measure(each)
