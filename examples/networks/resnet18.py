"""Prints an image's five likeliest ImageNet classes, by timm's pretrained ResNet-18."""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import kernelwright as kw
import numpy as np
from PIL import Image
from safetensors import SafetensorError
from safetensors.numpy import load_file
from weights import channels_last

MODEL = "timm/resnet18.a1_in1k"
LABELS = "microsoft/resnet-50"  # its config.json names the same classes, which timm's does not
SIDE, CROPPED = 224, 0.95
PIXEL_MEAN, PIXEL_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ResNet18:
    """Takes timm's state dict. Each batch norm is folded into the convolution before it."""

    def __init__(self, state: Mapping[str, Any], dtype: Any, device: str | None = None) -> None:
        def read(name: str) -> kw.Array:
            return kw.cast(kw.asarray(state[name], device), "f32")

        def folded(conv: str, norm: str) -> tuple[kw.Array, kw.Array]:
            filters = read(f"{conv}.weight")
            mean, var, weight, bias = (
                read(f"{norm}.{name}") for name in ("running_mean", "running_var", "weight", "bias")
            )
            zeros = kw.mul(mean, 0)
            scaled = kw.batch_norm(filters.transpose(1, 0, 2, 3), zeros, var, weight)
            shift = kw.batch_norm(zeros[None], mean, var, weight, bias)[0]
            return channels_last(scaled.transpose(1, 0, 2, 3), dtype), kw.cast(shift, dtype)

        self.stem = folded("conv1", "bn1")
        self.blocks = []
        for name in (f"layer{layer}.{block}." for layer in (1, 2, 3, 4) for block in (0, 1)):
            shrinks = f"{name}downsample.0.weight" in state
            shortcut = folded(f"{name}downsample.0", f"{name}downsample.1") if shrinks else None
            first, second = (folded(f"{name}conv{i}", f"{name}bn{i}") for i in (1, 2))
            self.blocks.append((first, second, shortcut))
        self.head = kw.cast(read("fc.weight"), dtype), kw.cast(read("fc.bias"), dtype)

    def __call__(self, images: kw.Array) -> kw.Array:
        """The logits of normalised [batch, 3, height, width] images, best channels-last."""
        x = kw.conv(images, *self.stem, stride=2, padding=3, activation="relu")
        x = kw.max_pool(x, 3, stride=2, padding=1)
        for first, second, shortcut in self.blocks:
            y = kw.conv(x, *first, stride=2 if shortcut else 1, padding=1, activation="relu")
            if shortcut:
                x = kw.conv(x, *shortcut, stride=2)
            x = kw.conv(y, *second, padding=1, activation="relu", residual=x)
        return kw.linear(kw.mean(x, (2, 3)), *self.head)


def read_image(path: Path, dtype: Any, device: str | None = None) -> kw.Array:
    """The middle of an image, resized and normalised as the model was trained."""
    image = Image.open(path).convert("RGB")
    width, height = (int(SIDE / CROPPED) * side // min(image.size) for side in image.size)
    left, top = round((width - SIDE) / 2), round((height - SIDE) / 2)
    image = image.resize((width, height), Image.Resampling.BICUBIC)
    pixels = np.asarray(image.crop((left, top, left + SIDE, top + SIDE)), np.float32)
    x, mean, deviation = (
        kw.asarray(np.asarray(values, np.float32), device)
        for values in (pixels, PIXEL_MEAN, PIXEL_DEVIATION)
    )
    x = kw.mul(x[None].transpose(0, 3, 1, 2), 1 / 255)
    return kw.cast(kw.batch_norm(x, mean, kw.mul(deviation, deviation), eps=0), dtype)


def read_model(folder: Path | None) -> tuple[Mapping[str, Any], Mapping[str, str]]:
    """The state dict, and the names of the classes as far as they are known."""
    if folder:
        state, config = folder / "model.safetensors", folder / "config.json"
    else:
        from huggingface_hub import hf_hub_download

        state = Path(hf_hub_download(MODEL, "model.safetensors"))
        config = Path(hf_hub_download(LABELS, "config.json"))
    labels = json.loads(config.read_bytes()).get("id2label", {}) if config.exists() else {}
    return load_file(state), labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("--weights", type=Path, metavar="FOLDER", help="has model.safetensors")
    parser.add_argument("--dtype", choices=("f16", "bf16", "f32"), default="f32")
    arguments = parser.parse_args()
    try:
        image = read_image(arguments.image, arguments.dtype)
        state, labels = read_model(arguments.weights)
        network = ResNet18(state, arguments.dtype)
    except KeyError as missing:
        parser.error(f"these are not the weights of {MODEL}: they lack {missing}")
    except SafetensorError as error:
        parser.error(f"cannot read model.safetensors: {error}")
    except OSError as error:
        parser.error(str(error))
    chances = kw.softmax(kw.cast(network(image), "f32")).numpy()[0]
    for index in np.argsort(-chances)[:5]:
        print(f"{chances[index]:6.1%}  {index:3}  {labels.get(str(index), '')}".rstrip())


if __name__ == "__main__":
    main()
