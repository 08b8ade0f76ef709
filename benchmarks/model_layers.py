"""Records the layers of public models: each distinct call, with its shapes and strides.

A model is built from its configuration on PyTorch's meta device, so nothing is downloaded, and
nothing is computed.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import timm
import torch
import transformers
from torch.nn import functional
from torch.overrides import TorchFunctionMode

F16, BF16, F32 = torch.float16, torch.bfloat16, torch.float32
FIRST, LAST = torch.contiguous_format, torch.channels_last


class Array(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: Any


class Layer(NamedTuple):
    op: str
    arguments: tuple[tuple[str, Any], ...]  # as our op takes them, by name


def layer(op: str, **arguments: Any) -> Layer:
    def kept(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return Array(tuple(value.shape), value.stride(), value.dtype)
        return tuple(value) if isinstance(value, list) else value

    return Layer(op, tuple((k, kept(v)) for k, v in arguments.items() if v is not None))


def linear(input: Any, weight: Any, bias: Any = None) -> Layer:
    return layer("linear", x=input, weight=weight, bias=bias)


def conv(x: Any, weight: Any, bias: Any, *options: Any) -> Layer:
    named = zip(("stride", "padding", "dilation", "groups"), options, strict=True)
    return layer("conv", x=x, weight=weight, bias=bias, **dict(named))


def attention(
    q: Any, k: Any, v: Any, attn_mask: Any = None, is_causal: bool = False, **options: Any
) -> Layer:
    mask = attn_mask if attn_mask is None else attn_mask.to(q.dtype)
    return layer(
        "attention", q=q, k=k, v=v, mask=mask, causal=is_causal, scale=options.get("scale")
    )


def layer_norm(x: Any, shape: Sequence[int], weight: Any, bias: Any, eps: float) -> Layer:
    return layer("layer_norm", x=x, weight=weight, bias=bias, eps=eps)


LAYERS: dict[Any, Callable[..., Layer]] = {
    functional.linear: linear,
    torch.addmm: lambda bias, x, weight: linear(x, weight.T, bias),  # as GPT-2 spells it
    functional.conv1d: conv,
    functional.conv2d: conv,
    functional.scaled_dot_product_attention: attention,
    functional.layer_norm: layer_norm,
}


class Recorder(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.layers: Counter[Layer] = Counter()

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if function in LAYERS:
            self.layers[LAYERS[function](*args, **(kwargs or {}))] += 1
        # A device's convolution keeps its input's order, and the meta device's may not.
        if function is functional.conv2d and args[0].stride(1) == 1 < args[0].shape[1]:
            return result.contiguous(memory_format=LAST)
        return result


Forward = Callable[[], Any]


def image_model(name: str, order: Any, batch: int, dtype: Any) -> Forward:
    with torch.device("cpu"):  # some models compute their sizes with tensors
        model = timm.create_model(name)
    model = model.to("meta", dtype, memory_format=order).eval()
    images = torch.empty(batch, *model.pretrained_cfg["input_size"], dtype=dtype)
    return partial(model, images.contiguous(memory_format=order))


def built(kind: str, dtype: Any, **sizes: Any) -> Any:
    model = getattr(transformers, kind)
    return model(model.config_class(**sizes)).to(dtype).eval()


def tokens(batch: int, length: int) -> Any:
    return torch.zeros(batch, length, dtype=torch.int64)


def text_model(kind: str, length: int, batch: int, dtype: Any, **sizes: Any) -> Forward:
    return partial(built(kind, dtype, **sizes), tokens(batch, length))


def decoding(kind: str, cached: int, batch: int, dtype: Any, **sizes: Any) -> Forward:
    model = built(kind, dtype, **sizes)
    cache = model(tokens(batch, cached)).past_key_values
    return partial(model, tokens(batch, 1), past_key_values=cache)


def whisper_encoder(batch: int, dtype: Any) -> Forward:
    sizes = {"d_model": 768, "encoder_attention_heads": 12, "encoder_ffn_dim": 3072}
    encoder = built("WhisperModel", dtype, encoder_layers=12, **sizes).encoder
    return partial(encoder, torch.empty(batch, 80, 3000, dtype=dtype))


def decoder_sizes(layers: int, width: int, hidden: int, *heads: int, words: int) -> dict[str, int]:
    return {
        **{"num_hidden_layers": layers, "hidden_size": width, "intermediate_size": hidden},
        **{"num_attention_heads": heads[0], "num_key_value_heads": heads[1], "vocab_size": words},
    }


class Model(NamedTuple):
    build: Callable[[int, Any], Forward]
    dtype: Any
    batches: tuple[int, int]  # small and large


def image(name: str, order: Any, dtype: Any = F16) -> Model:
    return Model(partial(image_model, name, order), dtype, (1, 32 if dtype == F32 else 64))


LLAMA = decoder_sizes(32, 4096, 14336, 32, 8, words=128256)
QWEN = decoder_sizes(24, 896, 4864, 14, 2, words=151936)
T5 = {"d_model": 768, "d_ff": 3072, "num_layers": 12, "num_heads": 12}
MODELS = {
    "resnet50": image("resnet50", LAST),
    "resnet18-f32": image("resnet18", FIRST, F32),
    "efficientnet-b0": image("efficientnet_b0", LAST),
    "mobilenet-v3": image("mobilenetv3_large_100", FIRST),
    "regnet-y": image("regnety_032", LAST, BF16),
    "convnext-t": image("convnext_tiny", FIRST, BF16),
    "vgg16": image("vgg16", FIRST),
    "inception-v3": image("inception_v3", LAST),
    "vit-b": image("vit_base_patch16_224", FIRST),
    "swin-t": image("swin_tiny_patch4_window7_224", FIRST),
    "mixer-b": image("mixer_b16_224", FIRST, BF16),
    "bert": Model(partial(text_model, "BertModel", 128), F16, (1, 64)),
    "bert-f32": Model(partial(text_model, "BertModel", 128), F32, (1, 32)),
    "gpt2": Model(partial(text_model, "GPT2LMHeadModel", 1024), F16, (1, 8)),
    "t5-base": Model(partial(text_model, "T5EncoderModel", 200, **T5), BF16, (1, 32)),
    "whisper-small": Model(whisper_encoder, F16, (1, 8)),
    "qwen2-decoding": Model(partial(decoding, "Qwen2ForCausalLM", 500, **QWEN), BF16, (1, 64)),
    "llama-8b-prefill": Model(partial(text_model, "LlamaModel", 100, **LLAMA), BF16, (1, 20)),
    "llama-8b-decoding": Model(partial(decoding, "LlamaForCausalLM", 2000, **LLAMA), BF16, (1, 32)),
}


def record(model: Model, batch: int) -> Counter[Layer]:
    """Each distinct layer of one forward pass, and how often it is called."""
    with torch.device("meta"), torch.no_grad():
        forward = model.build(batch, model.dtype)
        with Recorder() as recorder:
            forward()
    layers: Counter[Layer] = recorder.layers
    return layers
