"""One double-stream block of the Flux transformer: diffusers' FluxTransformerBlock."""

from collections.abc import Mapping, Sequence
from typing import Any

import kernelwright as kw
import numpy as np
from weights import load

EPS = 1e-6
# What diffusers calls each stream's layers.
IMAGE = ("norm1", "attn.to_{}", "attn.norm_{}", "attn.to_out.0", "ff")
TEXT = ("norm1_context", "attn.add_{}_proj", "attn.norm_added_{}", "attn.to_add_out", "ff_context")


def rotary_tables(
    positions: Any, widths: Sequence[int] = (16, 56, 56), device: str | None = None
) -> tuple[kw.Array, kw.Array]:
    """The tables for [token, axis] positions, text first. Each axis turns its part of a head."""
    rates = [10_000 ** -(np.arange(0, width, 2) / width) for width in widths]
    angles = np.hstack(list(map(np.outer, np.asarray(positions).T, rates)))[:, None]
    cos, sin = (kw.asarray(turn(angles).astype(np.float32), device) for turn in (np.cos, np.sin))
    return cos, sin


class Stream:
    """The layers that the image's tokens, or the text's, have to themselves."""

    def __init__(self, weights: Mapping[str, kw.Array], names: Sequence[str], dtype: Any) -> None:
        def layer(name: str) -> tuple[kw.Array, kw.Array]:
            return weights[f"{name}.weight"], weights[f"{name}.bias"]

        def joined(arrays: Sequence[kw.Array]) -> kw.Array:
            whole = kw.empty((len(arrays), *arrays[0].shape), dtype, arrays[0].device)
            for array, part in zip(arrays, whole, strict=True):
                kw.copy(array, out=part)
            return whole.reshape(-1, *arrays[0].shape[1:])

        modulation, projection, head_norm, mix, mlp = names
        self.dtype = dtype
        self.modulation = layer(f"{modulation}.linear")
        scales = self.modulation[1].reshape(2, 3, -1)[:, 1]
        kw.add(scales, 1, out=scales)  # a norm is multiplied by 1 + scale
        matrices, biases = zip(*(layer(projection.format(part)) for part in "qkv"), strict=True)
        self.qkv = joined(matrices), joined(biases)
        self.head_norms = [weights[f"{head_norm.format(part)}.weight"] for part in "qk"]
        self.mix, self.up, self.down = layer(mix), layer(f"{mlp}.net.0.proj"), layer(f"{mlp}.net.2")

    def modulate(self, condition: kw.Array) -> kw.Array:
        """[attention or MLP, shift or scale or gate, batch, 1, width]"""
        values = kw.linear(condition, *self.modulation)
        return values.reshape(len(values), 1, 2, 3, -1).transpose(2, 3, 0, 1, 4)

    def project(self, x: kw.Array, modulation: kw.Array, qkv: kw.Array) -> None:
        """Fills `qkv`, which is [batch, token, 3, head, width]."""
        kw.linear(self._norm(x, modulation[0]), *self.qkv, out=qkv.reshape(*x.shape[:2], -1))
        for part, weight in enumerate(self.head_norms):
            heads = qkv[:, :, part]
            kw.rms_norm(heads, weight, EPS, out=heads)

    def finish(self, x: kw.Array, modulation: kw.Array, attended: kw.Array) -> kw.Array:
        y = kw.linear(attended, *self.mix)
        x = kw.add(x, kw.mul(y, modulation[0, 2], out=y), out=y)
        y = kw.linear(self._norm(x, modulation[1]), *self.up, activation="gelu_tanh")
        y = kw.linear(y, *self.down)
        return kw.add(x, kw.mul(y, modulation[1, 2], out=y), out=y)

    def _norm(self, x: kw.Array, modulation: kw.Array) -> kw.Array:
        y = kw.empty(x.shape, self.dtype, x.device)
        for i in range(len(x)):
            kw.layer_norm(x[i], modulation[1, i, 0], modulation[0, i, 0], EPS, out=y[i])
        return y


class FluxBlock:
    """Takes the block's state dict, and reads the sizes from it."""

    def __init__(self, state: Mapping[str, Any], dtype: Any, device: str | None = None) -> None:
        weights = load(state, dtype, device)
        self.text, self.image = Stream(weights, TEXT, dtype), Stream(weights, IMAGE, dtype)
        self.dtype, self.head_width = dtype, len(weights["attn.norm_q.weight"])

    def __call__(
        self, image: kw.Array, text: kw.Array, embedding: kw.Array, cos: kw.Array, sin: kw.Array
    ) -> tuple[kw.Array, kw.Array]:
        """The new text and image, each [batch, token, width]. `embedding` is [batch, width]."""
        batch, words, width = text.shape
        tokens, heads = words + image.shape[1], (width // self.head_width, self.head_width)
        condition = kw.silu(embedding)
        for_text, for_image = self.text.modulate(condition), self.image.modulate(condition)

        # The streams meet in one array, which each writes its own part of.
        qkv = kw.empty((batch, tokens, 3, *heads), self.dtype, text.device)
        self.image.project(image, for_image, qkv[:, words:])
        self.text.project(text, for_text, qkv[:, :words])
        q, k = (kw.rope(qkv[:, :, part], cos, sin, interleaved=True) for part in (0, 1))
        attended = kw.empty((batch, tokens, width), self.dtype, text.device)
        q, k, v, out = (
            x.transpose(0, 2, 1, 3) for x in (q, k, qkv[:, :, 2], attended.reshape(q.shape))
        )
        kw.attention(q, k, v, out=out)
        return (
            self.text.finish(text, for_text, attended[:, :words]),
            self.image.finish(image, for_image, attended[:, words:]),
        )
