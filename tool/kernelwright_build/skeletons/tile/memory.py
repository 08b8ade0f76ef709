"""Lays out a block's shared memory. Sizes follow each SharedLayout of templates/lib/tile/."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...declare.dtypes import ELEMENTS, Element
from ...render.instance import Instance
from ...render.source_map import mistake_in, strip_marks
from .variants import BYTES, HOPPER, Choice, evaluate

# What every device of a target has. For CUDA that is sm_75's, which takes one stage.
_LIMITS = {HOPPER: 227 << 10, "cuda": 64 << 10, "hip": 64 << 10, "metal": 32 << 10, "cpu": 3 << 20}
_CP_ASYNC_LIMIT = 99 << 10  # the least from sm_80 on
_HOPPER_SLACK = 1024 + 512  # to align the tiles, and for the mbarriers
_MOST_STAGES = {HOPPER: 8, "cuda": 4}
_STAGING_BYTES = 2 * 16 * 128  # for each warp's TMA stores
_NAME = r"(\w+)(?:\s*\[([^\]]+)\])?"
_DECLARATION = re.compile(rf"Shared\s*<\s*(\w+)\s*,([^,]+),([^,]+)>\s*({_NAME}(?:\s*,\s*{_NAME})*)")


@dataclass(frozen=True)
class SharedTile:
    name: str
    element: Element
    rows: int
    columns: int
    offset: int
    end: int
    count: int  # of an array of tiles, or 0


@dataclass(frozen=True)
class Memory:
    """The kept tiles, staging for TMA stores, scratch for column reductions, then the stages.

    With ping_pong=2, staging and scratch repeat for each warpgroup.
    """

    kept: list[SharedTile]
    stage: list[SharedTile]
    kept_copies: int  # with 2, the next block's load while this one's are in use
    staging_at: int
    scratch_at: int
    stages_at: int
    stages: int
    slack: int

    @property
    def stage_bytes(self) -> int:
        return _end(self.stage)

    def bytes_with(self, stages: int) -> int:
        return self.stages_at + stages * self.stage_bytes + self.slack

    def box_rows(self, targets: Collection[str]) -> int:
        """Of a TMA load, so that whole boxes make up these tiles, or all if they are unknown."""
        rows = {f"kept.{tile.name}": tile.rows for tile in self.kept}
        rows |= {f"stage.{tile.name}": tile.rows for tile in self.stage}
        common = math.gcd(*(rows[name] for name in (targets if {*targets} <= {*rows} else rows)))
        return max(height for height in range(16, 257, 16) if common % height == 0)

    @property
    def sides(self) -> list[int]:
        """What a product's N may be."""
        tiles = self.kept + self.stage
        return sorted({n for tile in tiles for n in (tile.rows, tile.columns) if n <= 256})

    @property
    def byte_widths(self) -> list[tuple[Element, int]]:
        """The wgmmas of 8-bit tiles. lib/tile/hopper/byte_product.h halves a wide one of fp8."""
        tiles = [t for t in self.kept + self.stage if t.element in BYTES and t.rows <= 256]
        found = ((t.element, t.rows // (1 + (t.element.is_fp8 and t.rows > 128))) for t in tiles)
        return list(dict.fromkeys(found))


def _end(tiles: list[SharedTile]) -> int:
    return max((tile.end for tile in tiles), default=0)


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def _bytes(element: Element, rows: int, columns: int, target: str) -> int:
    if target == HOPPER:
        return rows * _round_up(columns * element.size, 128)
    if target == "cpu":
        row = columns * max(element.size, 4)
        return 64 + rows * (row + 64) + _round_up(rows, 64) * row
    if target == "cuda" and columns.bit_count() == 1:
        return rows * columns * element.size
    return rows * (columns * element.size + (32 if element.size == 8 else 16))


def _read_tiles(
    block: str, target: str, instance: Instance, known: Mapping[str, int]
) -> list[SharedTile]:
    elements = {"T": instance.dtype, "acc": instance.acc} | ELEMENTS
    tiles: list[SharedTile] = []
    union_at = None
    for marked in block.split("\n"):
        for text in filter(str.strip, strip_marks(marked).partition("//")[0].split(";")):
            if text.strip() == "}" and union_at is not None:
                union_at = None
                continue
            if opening := re.match(r"\s*union\s*\{", text):
                union_at = _end(tiles)
                if opening.end() == len(text.rstrip()):
                    continue
            match = _DECLARATION.fullmatch(text[opening.end() if opening else 0 :].strip())
            if not match or match[1] not in elements:
                raise mistake_in("this block declares tiles, as in Shared<T, BM, BK> a;", marked)
            element = elements[match[1]]
            rows, columns = (evaluate(side, known, marked) for side in match.group(2, 3))
            if min(rows, columns) < 1 or rows % 16 or columns % 16:
                problem = f"a tile's sides are multiples of 16, and on {target} this is"
                raise mistake_in(f"{problem} {rows} x {columns}", marked)
            for name, length in re.findall(_NAME, match[4]):
                if any(name == tile.name for tile in tiles):
                    raise mistake_in(f"two tiles are named {name}", marked)
                count = evaluate(length, known, marked) if length else 0
                if length and count < 1:
                    raise mistake_in(f"on {target}, the array {name} has no tiles", marked)
                offset = _end(tiles) if union_at is None else union_at
                end = offset + max(count, 1) * _bytes(element, rows, columns, target)
                tiles.append(SharedTile(name, element, rows, columns, offset, end, count))
    return tiles


def lay_out(
    blocks: Mapping[str, str],
    target: str,
    instance: Instance,
    choice: Choice,
    *,
    wants_staging: bool,
    reduces_columns: bool,
) -> Memory:
    known = dict(instance.variants) | choice.constants
    kept, stage = (_read_tiles(blocks[name], target, instance, known) for name in ("kept", "stage"))
    warps, is_hopper = choice.settings["warps"], target == HOPPER
    start = _end(kept)
    scratch = warps * 64 * instance.acc.size * reduces_columns
    slack = _HOPPER_SLACK * is_hopper
    limit = _CP_ASYNC_LIMIT if target == "cuda" else _LIMITS[target]
    wanted = choice.settings["stages"] if target in _MOST_STAGES else 1

    def fitting(staging: int) -> int:
        return (limit - slack - start - staging - scratch) // _end(stage)

    # A third stage is worth more than TMA stores.
    staging = warps * _STAGING_BYTES * wants_staging
    if fitting(staging) < (wanted or min(3, fitting(0))):
        staging = 0
    copies = 2 if is_hopper and fitting(staging + start) >= (wanted or 4) else 1
    start *= copies
    stages = wanted or max(min(fitting(staging), _MOST_STAGES[target]), 1 + is_hopper)
    stages_at = start + staging + scratch
    scratch_at = start + (staging * 4 // warps if choice.ping_pong_on(target) == 2 else staging)
    memory = Memory(kept, stage, copies, start, scratch_at, stages_at, stages, slack)
    for count, most in (stages, limit), (1, _LIMITS[target]):
        if memory.bytes_with(count) > most:
            raise mistake_in(
                f"in {instance.dtype.name} on {target}, these tiles need {memory.bytes_with(count)}"
                f" bytes of shared memory with stages={count}, and it has {most}",
                choice.marked or blocks["stage"],
            )
    if stages > 16:
        raise mistake_in("stages is at most 16", choice.marked)
    return memory
