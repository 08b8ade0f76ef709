"""Reads the author's blocks of attention.j2, and says how each variant holds a head."""

from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import pass_context
from jinja2.runtime import Context
from jinja2.utils import Namespace

from ...declare.declaration import Declaration
from ...declare.parameters import Kind, Parameter
from ...declare.signature import MASK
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
    """The author's blocks, each "" or None if it has no code."""

    def __init__(self, op: Declaration, instance: Instance, blocks: Namespace) -> None:
        def code(name: str) -> str:
            return str(getattr(blocks, name)) if words_of(getattr(blocks, name)) else ""

        self.dtype = instance.dtype
        self.functions, self.scale, self.score = map(code, ("functions", "scale", "score"))
        self.first_key, self.end_key = code("first_key"), code("end_key")
        self.causal, self.window, self.locate = map(code, ("causal", "window", "locate"))
        self.key_heads, self.capacity = code("key_heads"), code("capacity")
        self.widths = _read_widths(blocks.width)
        self.is_ranged = bool(self.first_key or self.end_key)

        named = {parameter.name: parameter for parameter in op.parameters}
        scale = named.get(code_of(self.scale).strip())
        self.scale_parameter = scale if scale and scale.kind is Kind.real else None
        arrays = [a for a in op.inputs[3:] if not (a.or_number or a.written)]
        masks = [a for a in arrays if a.pattern.element in ("T", MASK)]
        lists = [a for a in arrays if a.holds_integers and _has_one_axis(a)]
        self.mask = _named("mask", blocks.mask, masks, f"an input of T or {MASK}")
        self.softcap = _named("softcap", blocks.softcap, op.of_kind(Kind.real), "a float parameter")
        self.lengths = _named("lengths", blocks.lengths, lists, "an input such as i32[b]")
        required = [a for a in lists if not a.optional]
        self.offsets = _named("offsets", blocks.offsets, required, "an input such as i32[bounds]")
        self.changes_scores = bool(self.score or (self.softcap and not self.softcap.optional))
        # A score may have overflowed to -inf. In f16 it cannot, and an author's -inf is trusted.
        self.doubts_no_weight = self.dtype.name != "f16" and not self.score

        # The op's arrays, and the same as [batch, head, token, column].
        self.operands = [array.name for array in (*op.inputs[:3], *op.results)]
        views = [f"kw_view_of_{name}" for name in self.operands] if self.offsets else self.operands
        self.q, self.k, self.v, self.result, self.log_sums = [*views, ""][:5]
        self._check(op, blocks)

    def _check(self, op: Declaration, blocks: Namespace) -> None:
        q, k = (array.pattern.terms for array in op.inputs[:2])
        if self.locate and self.mask:
            raise mistake_in("mask does not go with locate", blocks.mask)
        if self.locate and not (self.end_key or (self.lengths and not self.lengths.optional)):
            problem = "locate needs the block lengths or end_key, to say how many keys"
            raise mistake_in(problem, self.locate)
        if not self.locate and (self.key_heads or self.capacity):
            raise mistake_in("this block goes with locate", self.key_heads or self.capacity)
        if self.offsets and (self.mask or self.locate or self.lengths):
            raise mistake_in("offsets does not go with mask, locate or lengths", blocks.offsets)
        if bool(self.offsets) != (len(q) == 3):
            raise AuthorError("q, k and v have three axes with the block offsets, and else four")
        if self.lengths and self.lengths.pattern.terms[0] != q[0]:
            raise mistake_in(
                "lengths has an element for each sequence of the batch", blocks.lengths
            )
        if not self.locate and q[0] != k[0]:
            names = " and ".join(self.operands[:2])
            raise AuthorError(f"without the block locate, {names} have one first size")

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
        # A key is located again for each chunk, so then those are longer.
        row_bytes = 256 if self.locate and variant.target == "cuda" and size == 2 else 128
        chunk = min((64 if constants["BM"] > 16 else 128) if is_cpu else row_bytes // size, width)
        if is_cpu:  # whose accumulators are on the stack
            columns = max((128 << 10) // (constants["BM"] * max(size, 4) * chunk), 1) * chunk
        else:
            columns = 64 if (size, variant.target) == (8, "hip") else 128
        columns = min(columns, width)
        keeps = is_cpu or (size == 2 and width <= 128 and variant.target != "metal")
        counts = -(-width // chunk), -(-columns // chunk)
        return Tiling(chunk, *counts, keeps, False, columns < width)


def _has_one_axis(array: Parameter) -> bool:
    return [term.many for term in array.pattern.terms] == [False]


def _named(what: str, block: str, choices: Sequence[Parameter], kind: str) -> Parameter | None:
    """The parameter whose name a block holds, if it holds anything."""
    name = code_of(block).strip()
    found = next((parameter for parameter in choices if parameter.name == name), None)
    if name and not found:
        raise mistake_in(f"{what} names {kind}", block)
    return found


def _read_widths(block: str) -> list[int]:
    texts = [text.strip() for text in code_of(block).split(",")]
    for text in texts:
        if not text.isdecimal() or int(text) not in range(16, 513, 16):
            raise mistake_in(f"width is a multiple of 16 up to 512, not {text!r}", block)
    return sorted({*map(int, texts)})


@pass_context
def read_attention(context: Context, blocks: Namespace) -> Attention:
    return Attention(context["op"], context["instance"], blocks)
