"""Reads the author's blocks of attention.j2, and says how each variant holds a head."""

from dataclasses import dataclass

from jinja2 import pass_context
from jinja2.runtime import Context
from jinja2.utils import Namespace

from ...declare.declaration import Declaration
from ...declare.parameters import Kind
from ...errors import AuthorError
from ...render.instance import Instance
from ...render.source_map import mistake_in
from ..kernel.calls import code_of, words_of
from ..tile.plan import Offer


@dataclass(frozen=True)
class Tiling:
    """How one variant holds a head: in chunks of columns, of which a stage has one."""

    chunk: int
    key_chunks: int  # the most
    value_chunks: int  # in registers. Wider values go in slices, which each find the scores again
    keeps_queries: bool  # or else they come with each chunk of keys
    stages_mask: bool
    has_slices: bool


class Attention:
    """The author's blocks, each "" if it has no code."""

    def __init__(self, op: Declaration, instance: Instance, blocks: Namespace) -> None:
        def code(name: str) -> str:
            return str(getattr(blocks, name)) if words_of(getattr(blocks, name)) else ""

        self.dtype = instance.dtype
        self.q, self.k, self.v = (array.name for array in op.inputs[:3])
        self.result, self.log_sums = [*(array.name for array in op.results), ""][:2]
        self.functions, self.scale, self.score = map(code, ("functions", "scale", "score"))
        self.first_key, self.end_key = code("first_key"), code("end_key")
        self.causal, self.locate = code("causal"), code("locate")
        self.widths = _read_widths(blocks.width)
        self.is_ranged = bool(self.first_key or self.end_key)
        # A score may have overflowed to -inf. In f16 it cannot, and an author's -inf is trusted.
        self.doubts_no_weight = self.dtype.name != "f16" and not self.score

        named = {parameter.name: parameter for parameter in op.parameters}
        scale = named.get(code_of(self.scale).strip())
        self.scale_parameter = scale if scale and scale.kind is Kind.real else None
        self.mask = code_of(blocks.mask).strip()
        mask = named.get(self.mask)
        if self.mask and (
            not mask
            or mask not in op.inputs[3:]
            or (mask.pattern.element, mask.or_number, mask.written) != ("T", False, False)
            or self.locate
        ):
            raise mistake_in("mask names an input of T, and does not go with locate", blocks.mask)
        self.mask_is_optional = bool(mask and mask.optional)
        if self.locate and not self.end_key:
            raise mistake_in("locate needs the block end_key, to say how many keys", self.locate)
        if not self.locate and op.inputs[0].pattern.terms[0] != op.inputs[1].pattern.terms[0]:
            raise AuthorError(
                f"without the block locate, {self.q} and {self.k} have one batch size"
            )

    def tiling(self, variant: Offer) -> Tiling:
        constants, size = variant.choice.constants, self.dtype.size
        if not {"BM", "BN"} <= constants.keys():
            problem = f"variants needs BM and BN for {variant.target} in {self.dtype.name}"
            advice = "end it with {{ super() }} for the defaults"
            raise mistake_in(f"{problem}; {advice}", variant.choice.marked)
        width = constants["KW_WIDTH"]
        if variant.is_hopper:
            has_mask = bool(self.mask and constants["KW_MASK"])
            count = 1 + (width > 256)
            chunk = width if count == 1 else 256
            return Tiling(chunk, count, 1, True, has_mask, count > 1)
        is_cpu = variant.target == "cpu"
        chunk = min((64 if constants["BM"] > 16 else 128) if is_cpu else 128 // size, width)
        if is_cpu:  # whose accumulators are on the stack
            columns = max((128 << 10) // (constants["BM"] * max(size, 4) * chunk), 1) * chunk
        else:
            columns = 64 if (size, variant.target) == (8, "hip") else 128
        columns = min(columns, width)
        keeps = is_cpu or (size == 2 and width <= 128 and variant.target != "metal")
        counts = -(-width // chunk), -(-columns // chunk)
        return Tiling(chunk, *counts, keeps, False, columns < width)


def _read_widths(block: str) -> list[int]:
    texts = [text.strip() for text in code_of(block).split(",")]
    for text in texts:
        if not text.isdecimal() or int(text) not in range(16, 513, 16):
            raise mistake_in(f"width is a multiple of 16 up to 512, not {text!r}", block)
    return sorted({*map(int, texts)})


@pass_context
def read_attention(context: Context, blocks: Namespace) -> Attention:
    return Attention(context["op"], context["instance"], blocks)
