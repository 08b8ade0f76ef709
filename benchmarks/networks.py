"""The example networks on a GPU in f16, beside timm's and diffusers', with seeded weights."""

import argparse
import sys
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import kernelwright as kw
import timing
import torch

sys.path.insert(0, str(Path(__file__).parents[1] / "examples" / "networks"))
from flux_block import FluxBlock, rotary_tables
from flux_decoder import FluxDecoder
from resnet18 import ResNet18


class Race(NamedTuple):
    ours: Callable[[], Any]
    theirs: dict[str, Callable[[], Any]]  # by memory order
    calls: int  # in one timing


def random(*shape: int) -> Any:
    return torch.randn(shape, dtype=torch.float16)


def in_both_orders(module: Any, x: Any) -> dict[str, Callable[[], Any]]:
    last = {"memory_format": torch.channels_last}
    return {
        "channels first": partial(module, x),
        "channels last": partial(deepcopy(module).to(**last), x.contiguous(**last)),
    }


def resnet(batch: int) -> Race:
    import timm

    module = timm.create_model("resnet18", zero_init_last=False).half().eval()
    x = random(batch, 3, 224, 224)
    images = kw.asarray(x.contiguous(memory_format=torch.channels_last))
    ours = partial(ResNet18(module.state_dict(), "f16"), images)
    return Race(ours, in_both_orders(module, x), calls=max(3, 20 // batch))


def decoder() -> Race:
    from diffusers import AutoencoderKL

    autoencoder: Any = AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        block_out_channels=(128, 256, 512, 512),
        layers_per_block=2,
        latent_channels=16,
        use_quant_conv=False,
        use_post_quant_conv=False,
    )
    latents = random(1, 16, 128, 128)
    ours = partial(FluxDecoder(autoencoder.state_dict(), "f16"), kw.asarray(latents))
    return Race(ours, in_both_orders(autoencoder.decoder.half().eval(), latents), calls=1)


def block() -> Race:
    from diffusers.models.transformers.transformer_flux import FluxPosEmbed, FluxTransformerBlock

    module = FluxTransformerBlock(3072, 24, 128).half().eval()
    inputs = random(1, 4096, 3072), random(1, 512, 3072), random(1, 3072)
    pixels = torch.cartesian_prod(torch.arange(1), torch.arange(64), torch.arange(64))
    positions = torch.cat([torch.zeros(512, 3), pixels])
    arrays = *map(kw.asarray, inputs), *rotary_tables(positions.cpu())
    theirs = partial(module, *inputs, FluxPosEmbed(10_000, [16, 56, 56])(positions))
    return Race(partial(FluxBlock(module.state_dict(), "f16"), *arrays), {"its order": theirs}, 5)


RACES: dict[str, Callable[[], Race]] = {
    "resnet-256": partial(resnet, 256),
    "resnet-1": partial(resnet, 1),
    "decoder": decoder,
    "block": block,
}


def as_vector(results: Any) -> Any:
    several = results if isinstance(results, tuple) else (results,)
    return torch.cat([torch.from_dlpack(result).float().flatten() for result in several])


def memory_taken(work: Callable[[], Any]) -> str:
    """What one call takes from the device, and of that the most that PyTorch has in use at once."""
    work()  # loads the kernels
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    kw.runtime.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    free, held = torch.cuda.mem_get_info()[0], torch.cuda.memory_allocated()
    work()
    torch.cuda.synchronize()
    taken, peak = free - torch.cuda.mem_get_info()[0], torch.cuda.max_memory_allocated() - held
    return f"{taken >> 20:6} MiB" + (f" ({peak >> 20} in use)" if peak else "")


def run(race: Race, compiles: bool) -> None:
    got, expected = (as_vector(work()) for work in (race.ours, next(iter(race.theirs.values()))))
    difference = (got - expected).norm() / expected.norm()
    # The tests hold results to their bounds; this only guards against timing the wrong work.
    assert difference < 1e-2, difference
    rivals = {"kernelwright": race.ours} | {f"eager, {k}": v for k, v in race.theirs.items()}
    if compiles:
        order, last = list(race.theirs.items())[-1]
        torch.compiler.reset()
        rivals[f"torch.compile, {order}"] = torch.compile(last, dynamic=False)
    memory = [memory_taken(work) for work in rivals.values()]
    times = timing.on_gpu(list(rivals.values()), rounds=5, calls=race.calls)
    for name, time, taken in zip(rivals, times, memory, strict=True):
        print(f"  {name:30}{time * 1e3:9.3f} ms {time / times[0]:6.2f}x {taken}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", help=f"some of: {', '.join(RACES)}")
    parser.add_argument("--compile", action="store_true", help="time torch.compile too")
    arguments = parser.parse_args()
    if unknown := set(arguments.networks) - set(RACES):
        parser.error(f"there is no network {', '.join(sorted(unknown))}")
    if not torch.cuda.is_available():
        parser.error("this needs a GPU")
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for name in arguments.networks or RACES:
        print(name)
        torch.manual_seed(0)
        with torch.no_grad():
            with torch.device("cuda"):
                race = RACES[name]()
            run(race, arguments.compile)


if __name__ == "__main__":
    main()
