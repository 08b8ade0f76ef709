"""Adds the tile kernel, in each of its variants, to a plan of kernel.j2."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...errors import AuthorError
from ...render.faults import number_faults
from ...render.instance import instances
from ...render.source_map import mistake_in, mistakes_at
from ..kernel import plan as kernel_plan
from ..kernel.arrays import Array
from ..kernel.calls import own_functions, with_printing, words_of
from . import calls
from .memory import Memory, lay_out
from .tuning import ARCHITECTURES, label_of, read_table, spell
from .variants import DTYPES, HOPPER, Choice, candidates, check_settings, read_lines, target_on
from .warps import warps_along_columns

RESERVED = (*kernel_plan.RESERVED, "stage", "kept", "step", "steps", "pipeline", "Stage", "Kept")
_CODE = ("start", "setup", "steps", "load", "load_kept", "body")
_OWN_KERNEL = re.compile(rf"((hopper|{'|'.join(ARCHITECTURES.values())})_)?tiles\d*")


@dataclass(frozen=True)
class Offer:
    """A variant before its blocks are rendered. They have it as `kw_variant`."""

    target: str
    architecture: str  # the only one that takes it, if it is from the table; or ""
    number: int  # among its target's that have a condition, from 1; or 0
    choice: Choice

    @property
    def is_hopper(self) -> bool:
        return self.target == HOPPER

    @property
    def name(self) -> str:
        plain = f"{self.target}_{self.number}" if self.number else self.target
        return f"tuned_{self.architecture}" if self.architecture else plain

    @property
    def kernel(self) -> str:
        prefix = "hopper" if self.is_hopper else self.architecture
        return f"{prefix}_tiles{self.number or ''}".removeprefix("_")


@dataclass(frozen=True)
class Variant(Offer):
    code: dict[str, str]
    cluster: int
    memory: Memory
    maps: list[tuple[Array, bool]]  # what TMA reaches, and whether to store it
    box_rows: dict[str, int]  # for each array that it loads
    windowed: list[Array]
    warps_n: int  # that share a Tile's row

    @property
    def warps(self) -> int:
        return self.choice.settings["warps"]

    @property
    def ping_pong(self) -> int:
        return self.choice.ping_pong_on(self.target)

    def map_of(self, array: Array, is_stored: bool) -> int:
        return self.maps.index((array, is_stored)) if (array, is_stored) in self.maps else -1


@dataclass(frozen=True)
class TileKernel:
    sizes: dict[str, int]  # each with its place in KernelLayout::sizes
    arrays: list[Array]  # in the order of its arguments
    variants: list[Variant]


Blocks = Mapping[str, str]


class TilePlan(kernel_plan.Plan):
    def choose(self, rendered: Sequence[tuple[Offer, Blocks]]) -> None:
        """Has a call pick its variant, whose constants later launch expressions can then use."""
        before, tests = self._scope.variables, []
        for offer, blocks in rendered:
            self._check(offer, blocks)
            self._scope.variables = before | {k: str(v) for k, v in offer.choice.constants.items()}
            tests.append(self._test(offer, blocks))
        chain = "".join(f"{test} ? {place} : " for place, test in enumerate(tests[:-1]))
        self.add_statement(f"[[maybe_unused]] const int kw_variant = {chain}{len(tests) - 1};")
        constants = [offer.choice.constants for offer, _ in rendered]
        self._scope.variables = before | {
            name: self.by_variant([own[name] for own in constants])
            for name in constants[0]
            if all(name in own for own in constants)
        }

    def by_variant(self, values: Sequence[int]) -> str:
        """The C++ for that of the values which goes with the call's variant."""
        return f"std::data({{{', '.join(str(int(value)) for value in values)}}})[kw_variant]"

    def add_tiles(
        self, rendered: Sequence[tuple[Offer, Blocks]], grid: str, functions: str
    ) -> TileKernel:
        if not words_of(grid):
            raise AuthorError("tile.j2 needs the block grid")
        with mistakes_at(grid) as text:
            blocks = self._scope.sizes("grid", text)
        hidden = own_functions(functions) | self._names()
        calls.rewrite("functions", functions, hidden)
        variants = [self._variant(offer, own, hidden) for offer, own in rendered]
        words = words_of("\n".join(own[name] for _, own in rendered for name in _CODE))
        workspaces = [a for a in self._visible.values() if not a.operand and a.name in words]
        self.add_statement(f"const Dims kw_grid = {blocks};")
        self._overlap()
        for place, variant in enumerate(variants):
            self.add_statement(f"if (kw_variant == {place}) {self._launch(variant, workspaces)};")
        arrays = workspaces + [array for array in self.arrays if array.operand]
        return TileKernel(dict(self._sizes), arrays, variants)

    def finish(self, functions: str) -> None:
        for name in (k.name for k in self.kernels if _OWN_KERNEL.fullmatch(k.name)):
            raise AuthorError(f"{name!r} cannot name a kernel: tile.j2 has one of that name")
        super().finish(functions)

    def offers(self, block: str, backend: str, tuning: Path | None) -> list[Offer]:
        """In the order in which a call tries them."""
        lines, dtype, label = read_lines(block), self._instance.dtype, label_of(self._instance)
        targets = [HOPPER] * (backend == "cuda" and dtype.size <= 2) + [backend]
        known = dict(self._instance.variants)
        read = {target: candidates(lines, target, dtype.name, known) for target in targets}
        offers = {target: found for target, (_, found) in read.items() if found}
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
        chosen[backend, ""] = offers[backend][0]
        every = [Offer(t, "", n, c) for t in targets for n, c in enumerate(read[t][0], 1)]
        every += [Offer(*key, 0, choice) for key, choice in chosen.items()]
        return sorted(every, key=lambda offer: not offer.is_hopper)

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

    def _check(self, offer: Offer, blocks: Blocks) -> None:
        for name in ("stage", "steps", "load", "body"):
            if not words_of(blocks[name]):
                raise AuthorError(f"tile.j2 needs the block {name}")
        if bool(words_of(blocks["kept"])) != bool(words_of(blocks["load_kept"])):
            problem = "the blocks kept and load_kept go together"
            raise mistake_in(problem, blocks["kept"] + blocks["load_kept"])
        check_settings(offer.choice, offer.target)
        for name in offer.choice.constants:
            if name.startswith("KW_"):  # a skeleton's own
                continue
            with mistakes_at(offer.choice.marked):
                self._claim("constant", name)

    def _loaded_by_tma(self, offer: Offer, blocks: Blocks) -> list[Array]:
        if not offer.is_hopper:
            return []
        if "for_each" in words_of(_loads(blocks)):
            raise mistake_in("TMA cannot gather rows, so leave out this line", offer.choice.marked)
        loaded = self._windowed(_loads(blocks))
        for array in (a for a in loaded if len(a.terms) > 4 or a.size > 4):
            problem = f"TMA cannot load {array.name}: it has over 4 terms, or 8-byte elements"
            raise mistake_in(problem, offer.choice.marked)
        return loaded

    def _test(self, offer: Offer, blocks: Blocks) -> str:
        """The C++ that says whether it serves a call."""
        with mistakes_at(offer.choice.marked):
            tests = [self._scope.number(offer.choice.condition)] if offer.number else []
        if offer.is_hopper:
            maps = ", ".join(self._map(array, 0) for array in self._loaded_by_tma(offer, blocks))
            tests.append(f'has_tma(call, launcher.layout().terms, "{offer.kernel}", {{{maps}}})')
        elif offer.architecture:
            tests.append(f'has_architecture(call, "{offer.architecture}")')
        return " && ".join(f"({test})" for test in tests)

    def _variant(self, offer: Offer, blocks: Blocks, hidden: set[str]) -> Variant:
        loads, loaded = _loads(blocks), self._loaded_by_tma(offer, blocks)
        dtype = self._instance.dtype
        halves = [dtype.cpp] if dtype.is_half else ["f16", "bf16"]
        stored = [
            array
            for array in self._windowed(f"{blocks['setup']}\n{blocks['body']}")
            if offer.is_hopper and array.written and len(array.terms) <= 4
            if array.element in halves
        ]
        memory = lay_out(
            blocks,
            offer.target,
            self._instance,
            offer.choice,
            wants_staging=bool(stored),
            reduces_columns=bool(calls.COLUMN_REDUCTIONS & words_of(blocks["body"])),
        )
        maps = [(array, False) for array in loaded]
        maps += [(array, True) for array in stored if memory.scratch_at > memory.staging_at]
        cluster = 2 if offer.is_hopper and "load_multicast" in words_of(loads) else 1
        boxes = {a.name: memory.box_rows(calls.targets_of(a.name, loads)) for a in loaded}
        code = {name: self._rewritten(name, blocks[name], hidden) for name in _CODE}
        windowed = self._windowed("\n".join(blocks[name] for name in _CODE))
        own = offer.target, offer.architecture, offer.number, offer.choice
        warps_n = 1
        if offer.target not in (HOPPER, "cpu"):
            known = dict(self._instance.variants) | offer.choice.constants
            text, warps = f"{blocks['setup']}\n{blocks['body']}", offer.choice.settings["warps"]
            warps_n = warps_along_columns(text, warps, known)
        return Variant(*own, code, cluster, memory, maps, boxes, windowed, warps_n)

    def _launch(self, variant: Variant, workspaces: list[Array]) -> str:
        """A call of skeletons/tile/plan.h."""
        memory = variant.memory
        sizes = variant.warps, variant.cluster, *map(memory.bytes_with, (memory.stages, 1))
        kernel = f'{{"{variant.kernel}", kw_grid, {str(sizes)[1:-1]}}}'
        common = (
            f"call, launcher.layout(), {{{', '.join(map(self._buffer, workspaces))}}}, {kernel}"
        )
        if not variant.is_hopper:
            return f"launch_tiles({common})"
        maps = ", ".join(
            self._map(array, 16 if is_stored else variant.box_rows[array.name], is_stored)
            for array, is_stored in variant.maps
        )
        return f"launch_hopper_tiles<{len(variant.maps)}>({common}, {{{maps}}})"

    def _map(self, array: Array, box_rows: int, is_stored: bool = False) -> str:
        fields = (
            array.first_term,
            len(array.terms),
            array.size,
            box_rows,
            +is_stored,
            +array.repeats_rows,
        )
        return f"{{{self._buffer(array)}, {str(fields)[1:-1]}}}"

    def _buffer(self, array: Array) -> str:
        return f"data_of({self.argument(array.name)})" if array.operand else f"{array.name}_buffer"

    def argument(self, name: str) -> str:
        """The C++ for a parameter or result of the call."""
        names = [parameter.name for parameter in (*self._op.parameters, *self._op.results)]
        return f"call.arguments[{names.index(name)}]"


def _loads(blocks: Blocks) -> str:
    return "\n".join(blocks[name] for name in ("setup", "load", "load_kept"))
