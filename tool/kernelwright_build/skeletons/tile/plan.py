"""Adds the tile kernel, in each of its variants, to a plan of kernel.j2."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...errors import AuthorError
from ...render.faults import number_faults
from ...render.instance import instances
from ...render.source_map import mistake_in, strip_marks
from ..kernel import plan as kernel_plan
from ..kernel.arrays import Array
from ..kernel.calls import own_functions, with_printing, words_of
from . import calls
from .memory import Memory, lay_out
from .tuning import ARCHITECTURES, label_of, read_table, spell
from .variants import DTYPES, HOPPER, Choice, candidates, check_settings, read_lines, target_on

RESERVED = (*kernel_plan.RESERVED, "stage", "kept", "step", "steps", "pipeline", "Stage", "Kept")
_CODE = ("setup", "steps", "load", "load_kept", "body")
BLOCKS = ("variants", "grid", "stage", "kept", "functions", *_CODE)
_OWN_KERNEL = re.compile(rf"((hopper|{'|'.join(ARCHITECTURES.values())})_)?tiles")


@dataclass(frozen=True)
class Variant:
    target: str
    architecture: str  # the only one that takes it, if it is from the table; or ""
    constants: dict[str, int]
    warps: int
    ping_pong: int
    cluster: int
    memory: Memory
    maps: list[tuple[Array, bool]]  # what TMA reaches, and whether to store it
    box_rows: dict[str, int]  # for each array that it loads

    @property
    def is_hopper(self) -> bool:
        return self.target == HOPPER

    @property
    def name(self) -> str:
        return f"tuned_{self.architecture}" if self.architecture else self.target

    @property
    def kernel(self) -> str:
        if self.architecture:
            return f"{self.architecture}_tiles"
        return "hopper_tiles" if self.is_hopper else "tiles"

    def map_of(self, array: Array, is_stored: bool) -> int:
        return self.maps.index((array, is_stored)) if (array, is_stored) in self.maps else -1


@dataclass(frozen=True)
class TileKernel:
    code: dict[str, str]
    sizes: dict[str, int]  # each with its place in KernelLayout::sizes
    arrays: list[Array]  # in the order of its arguments
    windowed: list[Array]
    variants: list[Variant]


class TilePlan(kernel_plan.Plan):
    def add_tiles(self, blocks: Mapping[str, str], backend: str, tuning: Path | None) -> TileKernel:
        for name in ("grid", "stage", "steps", "load", "body"):
            if not words_of(blocks[name]):
                raise AuthorError(f"tile.j2 needs the block {name}")
        if bool(words_of(blocks["kept"])) != bool(words_of(blocks["load_kept"])):
            problem = "the blocks kept and load_kept go together"
            raise mistake_in(problem, blocks["kept"] + blocks["load_kept"])

        chosen = self._choose(blocks["variants"], backend, tuning)
        variants = [self._variant(blocks, *key, choice) for key, choice in chosen.items()]

        text = "\n".join(blocks[name] for name in _CODE)
        workspaces = [
            a for a in self._visible.values() if not a.operand and a.name in words_of(text)
        ]
        launches = [self._launch(variant, blocks["grid"], workspaces) for variant in variants]
        self._statements.append("".join(f"if (!{first}) " for first in launches[:-1]))
        self._statements[-1] += f"{launches[-1]};"

        hidden = own_functions(blocks["functions"]) | self._names()
        calls.rewrite("functions", blocks["functions"], hidden)
        code = {name: self._rewritten(name, blocks[name], hidden) for name in _CODE}
        arrays = workspaces + [array for array in self.arrays if array.operand]
        return TileKernel(code, dict(self._sizes), arrays, self._windowed(text), variants)

    def finish(self, functions: str) -> None:
        for name in (k.name for k in self.kernels if _OWN_KERNEL.fullmatch(k.name)):
            raise AuthorError(f"{name!r} cannot name a kernel: tile.j2 has one of that name")
        super().finish(functions)

    def _choose(
        self, block: str, backend: str, tuning: Path | None
    ) -> dict[tuple[str, str], Choice]:
        """By target and architecture, in the order in which a call tries them."""
        lines, dtype, label = read_lines(block), self._instance.dtype, label_of(self._instance)
        offers = {
            target: found
            for target in [HOPPER] * (backend == "cuda" and dtype.size <= 2) + [backend]
            if (found := candidates(lines, target, dtype.name, dict(self._instance.variants)))
        }
        if any(len(found) > 1 for found in offers.values()):
            self._notes.candidates[label] = {t: [c.listed for c in offers[t]] for t in offers}
        chosen = {(HOPPER, ""): offers[HOPPER][0]} if HOPPER in offers else {}
        labels = {label_of(instance) for instance in instances(self._op, DTYPES, DTYPES[:1])}
        for entry in read_table(tuning):
            if entry.label not in labels:
                problem = f"{entry.label!r} does not fit the op's Literals, as {label!r} does"
                raise AuthorError(f"{problem}; delete this line", tuning, entry.line)
            if (entry.backend, entry.label) != (backend, label):
                continue
            target = target_on(entry.architecture, offers)
            choice = next((c for c in offers[target] if c.has(entry.values)), None)
            if not choice:
                problem = f"the template lists no {spell(entry.values)} for {target}"
                advice = "run `kernelwright tune` again, or delete this line"
                raise AuthorError(f"{problem}; {advice}", tuning, entry.line)
            if choice is not offers[target][0]:
                chosen[target, "" if target == HOPPER else entry.architecture] = choice
        return chosen | {(backend, ""): offers[backend][0]}

    def _rewritten(self, block: str, marked: str, hidden: set[str]) -> str:
        text = calls.rewrite(block, with_printing(marked, hidden), hidden)
        return number_faults(text, self._notes.declare_fault, moves_data=False, is_reserved=True)

    def _windowed(self, marked: str) -> list[Array]:
        arrays = []
        for name, before in calls.windows_in(marked).items():
            array = self._visible.get(name)
            if not array:
                problem = f"there is no array {name!r}; there are {', '.join(self._visible)}"
            elif len(array.terms) < 2 or array.terms[-1].many:
                problem = f"{name}.tile needs two terms or more, of which the last is one axis"
            elif not array.value or (array.operand and "|" in array.operand.pattern.element):
                problem = f"{name}.tile needs an array of one dtype"
            elif array.operand and array.operand.or_number:
                problem = f"{name}.tile needs an array, and {name} may be a number"
            else:
                arrays.append(array)
                continue
            raise mistake_in(problem, before, last=True)
        return arrays

    def _variant(
        self, blocks: Mapping[str, str], target: str, architecture: str, choice: Choice
    ) -> Variant:
        check_settings(choice, target)
        for name in choice.constants:
            try:
                self._claim("constant", name)
            except AuthorError as mistake:
                raise mistake_in(mistake.message, choice.marked) from None
        loads = "\n".join(blocks[name] for name in ("setup", "load", "load_kept"))
        is_hopper, warps = target == HOPPER, choice.settings["warps"]
        if is_hopper and "for_each" in words_of(loads):
            raise mistake_in("TMA cannot gather rows, so leave out this line", choice.marked)
        loaded = self._windowed(loads) if is_hopper else []
        for array in loaded:
            if len(array.terms) > 4 or array.size > 4:
                problem = f"TMA cannot load {array.name}: it has over 4 terms, or 8-byte elements"
                raise mistake_in(problem, choice.marked)
        dtype = self._instance.dtype
        halves = [dtype.cpp] if dtype.is_half else ["f16", "bf16"]
        stored = [
            array
            for array in self._windowed(f"{blocks['setup']}\n{blocks['body']}")
            if is_hopper and array.written and len(array.terms) <= 4
            if array.element in halves
        ]
        memory = lay_out(
            blocks,
            target,
            self._instance,
            choice,
            wants_staging=bool(stored),
            reduces_columns=bool(calls.COLUMN_REDUCTIONS & words_of(blocks["body"])),
        )
        maps = [(array, False) for array in loaded]
        maps += [(array, True) for array in stored if memory.scratch_at > memory.staging_at]
        cluster = 2 if is_hopper and "load_multicast" in words_of(loads) else 1
        ping_pong = int(choice.settings["ping_pong"] > 0 and warps > 4)
        boxes = {a.name: memory.box_rows(calls.targets_of(a.name, loads)) for a in loaded}
        return Variant(
            target, architecture, choice.constants, warps, ping_pong, cluster, memory, maps, boxes
        )

    def _launch(self, variant: Variant, grid: str, workspaces: list[Array]) -> str:
        """A call of skeletons/tile/plan.h."""
        before = self._scope.variables
        self._scope.variables = before | {k: str(v) for k, v in variant.constants.items()}
        try:
            blocks = self._scope.sizes("grid", strip_marks(grid))
        except AuthorError as mistake:
            raise mistake_in(mistake.message, grid) from None
        self._scope.variables = before
        memory = variant.memory
        sizes = variant.warps, variant.cluster, *map(memory.bytes_with, (memory.stages, 1))
        buffers = ", ".join(map(self._buffer, workspaces))
        common = f"call, launcher.layout(), {{{buffers}}}, {{{blocks}, {str(sizes)[1:-1]}}}"
        if variant.architecture:
            return f'launch_tuned_tiles({common}, "{variant.kernel}", "{variant.architecture}")'
        if not variant.is_hopper:
            return f"launch_tiles({common})"
        maps = ", ".join(
            f"{{{self._buffer(array)}, {array.first_term}, {len(array.terms)}, {array.size}, "
            f"{'16, true' if is_stored else f'{variant.box_rows[array.name]}, false'}}}"
            for array, is_stored in variant.maps
        )
        return f"launch_hopper_tiles<{len(variant.maps)}>({common}, {{{maps}}})"

    def _buffer(self, array: Array) -> str:
        if not array.operand:
            return f"{array.name}_buffer"
        place = (*self._op.parameters, *self._op.results).index(array.operand)
        return f"data_of(call.arguments[{place}])"
