"""The decoder of diffusers' AutoencoderKL, which turns Flux's latents into an image."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import kernelwright as kw
from weights import channels_last, load


class FluxDecoder:
    """Takes the autoencoder's state dict, and reads the sizes from it.

    Every image on the way takes `room` elements, as the largest does. The allocator, which reuses
    memory by size, then serves the whole network from three blocks.
    """

    def __init__(
        self, state: Mapping[str, Any], dtype: Any, device: str | None = None, groups: int = 32
    ) -> None:
        wanted = (name for name in state if name.startswith(("decoder.", "post_quant_conv.")))
        self.weights = load({n.removeprefix("decoder."): state[n] for n in wanted}, dtype, device)
        self.dtype, self.groups = dtype, groups
        self.layers = ["mid_block.resnets.0", "mid_block.attentions.0", "mid_block.resnets.1"]
        self.growth = 0  # the most elements that one pixel of the latents becomes
        for level, block in enumerate(self._numbered("up_blocks", "resnets.0.conv1")):
            self.layers += self._numbered(f"{block}.resnets", "conv1")
            self.layers += self._numbered(f"{block}.upsamplers", "conv")
            channels = max(self.weights[f"{block}.resnets.0.conv1.weight"].shape[:2])
            self.growth = max(self.growth, 4**level * channels)

    def __call__(self, latents: kw.Array) -> kw.Array:
        """What AutoencoderKL.decode gives for [batch, channel, height, width] latents."""
        room = latents[:, 0].size * self.growth
        x = channels_last(latents, self.dtype)
        if self._has("post_quant_conv"):
            x = kw.conv(x, *self._layer("post_quant_conv"))
        x = self._conv("conv_in", x, room)
        for name in self.layers:
            if ".attentions." in name:
                x = self._attend(name, x, room)
            elif ".upsamplers." in name:
                x = kw.upsample(x, 2, out=self._image(x, x.shape[1], room, scale=2))
                x = self._conv(f"{name}.conv", x, room)
            else:
                y = self._conv(f"{name}.conv1", self._norm(f"{name}.norm1", x, room), room)
                y = self._norm(f"{name}.norm2", y, room)
                if self._has(f"{name}.conv_shortcut"):
                    x = self._conv(f"{name}.conv_shortcut", x, room)
                x = self._conv(f"{name}.conv2", y, room, residual=x)
                del y
        return kw.conv(self._norm("conv_norm_out", x, room), *self._layer("conv_out"), padding=1)

    def _attend(self, name: str, x: kw.Array, room: int) -> kw.Array:
        """One head, whose tokens are the pixels. Channels-last, those are views."""

        def tokens(image: kw.Array) -> kw.Array:
            return image.transpose(0, 2, 3, 1).reshape(len(x), 1, -1, x.shape[1])

        y = self._norm(f"{name}.group_norm", x, room, activation=None)
        q, k, v = (kw.linear(tokens(y), *self._layer(f"{name}.to_{part}")) for part in "qkv")
        attended = kw.attention(q, k, v)
        kw.linear(attended, *self._layer(f"{name}.to_out.0"), residual=tokens(x), out=tokens(y))
        return y

    def _conv(
        self, name: str, x: kw.Array, room: int, residual: kw.Array | None = None
    ) -> kw.Array:
        weight, bias = self._layer(name)
        out = self._image(x, len(weight), room)
        return kw.conv(x, weight, bias, padding=weight.shape[2] // 2, residual=residual, out=out)

    def _norm(
        self, name: str, x: kw.Array, room: int, activation: Literal["silu"] | None = "silu"
    ) -> kw.Array:
        out = self._image(x, x.shape[1], room)
        return kw.group_norm(x, self.groups, *self._layer(name), 1e-6, activation, out=out)

    def _image(self, like: kw.Array, channels: int, room: int, scale: int = 1) -> kw.Array:
        batch, height, width = len(like), like.shape[2] * scale, like.shape[3] * scale
        block = kw.empty(room, self.dtype, like.device)[: batch * height * width * channels]
        return block.reshape(batch, height, width, channels).transpose(0, 3, 1, 2)

    def _layer(self, name: str) -> tuple[kw.Array, kw.Array]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _has(self, name: str) -> bool:
        return f"{name}.weight" in self.weights

    def _numbered(self, name: str, first_layer: str) -> Iterator[str]:
        names = (f"{name}.{number}" for number in itertools.count())
        return itertools.takewhile(lambda each: self._has(f"{each}.{first_layer}"), names)
