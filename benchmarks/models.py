"""Replays each linear, convolution, attention and layer norm of public models, beside PyTorch.

On a GPU each call runs from a graph, after L2 is flushed; cuDNN is in benchmark mode, and TF32 is
off. The CPU has one thread. This needs timm and transformers.
"""

import argparse
import os
from collections.abc import Callable
from functools import cache, partial
from statistics import geometric_mean
from typing import Any

os.environ["KERNELWRIGHT_NUM_THREADS"] = "1"

import kernelwright as kw
import timing
import torch
from model_layers import MODELS, Array, Layer, record
from torch.nn import functional

SLOW = 0.8
KINDS = "linear", "dense convolution", "grouped convolution", "attention", "layer norm"


def torch_attention(q: Any, k: Any, v: Any, causal: bool, mask: Any = None, **scale: Any) -> Any:
    options = {"is_causal": causal, "enable_gqa": q.shape[-3] != k.shape[-3], **scale}
    return functional.scaled_dot_product_attention(q, k, v, mask, **options)


THEIRS: dict[str, Callable[..., Any]] = {
    "linear": lambda x, **rest: functional.linear(x, **rest),
    "conv": lambda x, **rest: getattr(functional, f"conv{x.ndim - 2}d")(x, **rest),
    "attention": torch_attention,
    "layer_norm": lambda x, **rest: functional.layer_norm(x, x.shape[-1:], **rest),
}


def kind_of(layer: Layer) -> str:
    if layer.op != "conv":
        return layer.op.replace("_", " ")
    return "grouped convolution" if dict(layer.arguments)["groups"] > 1 else "dense convolution"


def described(layer: Layer) -> str:
    """The arguments that decide the time, with the strides of arrays that are not contiguous."""
    texts = [layer.op, str(layer.arguments[0][1].dtype).removeprefix("torch.")]
    for name, value in layer.arguments:
        if isinstance(value, Array) and len(value.shape) > 1:
            is_plain = torch.empty_strided(*value[:2], device="meta").is_contiguous()
            texts.append(f"{list(value.shape)}" + ("" if is_plain else f"/{list(value.strides)}"))
        elif name in ("stride", "groups", "causal") and value not in (0, 1, (1,), (1, 1)):
            texts.append(f"{name}={value}")
    return " ".join(texts + ["causal"] * (("causal", True) in layer.arguments))


def filled(value: Any, device: str) -> Any:
    if not isinstance(value, Array):
        return value
    shape, strides, dtype = value
    reach = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    return (torch.randn(reach, dtype=dtype, device=device) / 4).as_strided(shape, strides)


@cache
def race(layer: Layer, device: str) -> list[float]:
    """The seconds that we and PyTorch take."""
    arguments = {name: filled(value, device) for name, value in layer.arguments}
    rivals = [partial(work, **arguments) for work in (getattr(kw, layer.op), THEIRS[layer.op])]
    got, expected = (work().float() for work in rivals)
    # The tests hold results to their bounds; this only guards against timing the wrong work.
    assert (got - expected).norm() < 2e-2 * expected.norm(), described(layer)
    if device == "cpu":
        return timing.on_this_thread(rivals, long=0.1)
    return timing.on_cold_gpu([timing.as_graph(work) for work in rivals])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("models", nargs="*", help=f"some of: {', '.join(MODELS)}")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS, metavar="KIND")
    parser.add_argument("--batch", type=int, help="in place of each model's small and large ones")
    parser.add_argument("--show", type=float, default=SLOW, help="list layers under this speed")
    arguments = parser.parse_args()
    device = arguments.device
    if unknown := set(arguments.models) - set(MODELS):
        parser.error(f"there is no model {', '.join(sorted(unknown))}")
    if device == "cuda" and not torch.cuda.is_available():
        parser.error("there is no GPU")
    # PyTorch's 16-bit products take minutes on most CPUs.
    usual = [n for n, model in MODELS.items() if device == "cuda" or model.dtype == torch.float32]
    torch.set_num_threads(1)
    timing.keep_freed_memory()
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    print(f"{kw.backends()[device].detail}; PyTorch {torch.__version__}")

    speeds: dict[Layer, float] = {}
    for name in arguments.models or usual:
        for batch in [arguments.batch] if arguments.batch else MODELS[name].batches:
            our_sum = their_sum = 0.0
            for layer, calls in record(MODELS[name], batch).items():
                if kind_of(layer) not in arguments.kinds:
                    continue
                ours, theirs = race(layer, device)
                our_sum, their_sum = our_sum + calls * ours, their_sum + calls * theirs
                if layer not in speeds and theirs / ours < arguments.show:
                    print(f"  {theirs / ours:5.2f}x {ours * 1e6:9.1f} µs  {described(layer)}")
                speeds[layer] = theirs / ours
            if our_sum:
                total = f"{our_sum * 1e3:.3f} ms, {their_sum / our_sum:.2f}x"
                print(f"{name}, batch {batch}: its layers add up to {total}", flush=True)
    print(f"{'':20} shapes   mean  least  under {SLOW}x")
    for kind in KINDS:
        if own := [speed for layer, speed in speeds.items() if kind_of(layer) == kind]:
            slow = sum(speed < SLOW for speed in own)
            print(f"{kind:20}{len(own):7}{geometric_mean(own):6.2f}x{min(own):6.2f}x{slow:7}")


if __name__ == "__main__":
    main()
