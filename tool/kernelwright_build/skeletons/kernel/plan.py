"""Collects one instance's kernels and workspaces as its template renders, and writes the C++ plan
that launches them with the Launcher of skeletons/kernel/plan.h."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ...backends import Backend
from ...declare.declaration import Declaration
from ...declare.names import check_names
from ...errors import AuthorError
from ...render.faults import number_faults, refuse_faults
from ...render.instance import Instance
from ...render.source_map import c_string, mistake_in
from .._interface import Notes
from . import calls
from .arrays import Array, operand_array, read_arrays, scratch_array
from .rows import Row, rows_of
from .shapes import BlockShape, LaunchScope

RESERVED = (
    *("thread_index", "workspace", "fault", "warp", "Layout", "Long3", "Slot", "CHECK_INDEX"),
    *("shuffle", "shuffle_xor", "warp_sum", "warp_max", "warp_min"),
)
_CPU_VECTOR = 32
_WIDEST_WARP = 64
_MOST_BUFFERS = 28  # Metal's 31 arguments, less the fault record and two structs


@dataclass
class Kernel:
    name: str
    body: str
    block: BlockShape | None  # None where NAME.plan.h chooses it
    sizes: dict[str, int]  # its named sizes, each with its place in KernelLayout::sizes
    workspaces: list[Array]
    shared: Sequence[tuple[Array, int]] = ()  # each with the place of its offset, likewise
    occupancy: int = 0
    is_launched_by_hand: bool = False
    place: int = 0  # of its launch among the plan's statements
    has_collectives: bool = False
    on_fibers: bool = False
    rows: Sequence[Row] = ()  # that the first of its two versions takes to be contiguous

    @property
    def constant_block(self) -> tuple[int, ...] | None:
        return self.block.constant if self.block else None

    @property
    def most_threads(self) -> int:
        return (self.block or BlockShape("", None, False)).most_threads

    @property
    def is_alone(self) -> bool:
        """Whether a block is one thread, since up_to() lets it be."""
        return bool(self.block and self.block.is_flexible and self.most_threads == 1)


class Plan:
    def __init__(self, op: Declaration, instance: Instance, backend: Backend, notes: Notes) -> None:
        self._op, self._instance, self._notes = op, instance, notes
        self._is_gpu = backend.is_gpu
        self.vector = 16 // instance.dtype.size if backend.is_gpu else _CPU_VECTOR
        constants = {"vector": self.vector, **dict(instance.variants)}
        self._scope = LaunchScope(op, constants, backend.is_gpu)
        self.arrays: list[Array] = []
        for operand in op.operands:
            self.arrays.append(operand_array(operand, instance, self._terms))
        self._visible = {array.name: array for array in self.arrays}
        self._sizes = {name: place for place, name in enumerate(op.symbols)}
        self._size_count = len(op.symbols)
        self._statements: list[str] = []
        self.kernels: list[Kernel] = []
        self.functions = ""
        self.extra = "i32"  # the type of KernelLayout::extra
        self.overlaps = False  # whether its kernels use programmatic dependent launch

    @property
    def _terms(self) -> int:
        return sum(len(array.terms) for array in self.arrays)

    @property
    def layout(self) -> str:
        runs = sum(term.many for array in self.arrays for term in array.terms)
        return f"KernelLayout<{self._terms}, {runs}, {self._size_count}, {self.extra}>"

    def array(self, name: str) -> Array:
        if name not in self._visible:
            raise AuthorError(f"there is no array {name!r}; there are {', '.join(self._visible)}")
        return self._visible[name]

    def fresh_name(self, stem: str) -> str:
        """One that no size, array or kernel has."""
        taken = {*self._names(), *(a.name for a in self.arrays), *(k.name for k in self.kernels)}
        names = (f"{stem}{number or ''}" for number in range(len(taken) + 1))
        return next(name for name in names if name not in taken)

    def _names(self) -> set[str]:
        fields = (*self._op.parameters, *self._op.hidden_scalars)
        return {*self._sizes, *self._visible, *(field.name for field in fields)}

    def _claim(self, role: str, name: str) -> None:
        reserved = dict.fromkeys(RESERVED, "kernel.j2")
        try:
            check_names(replace(self._op, symbols={name: False}), reserved, reserved)
        except AuthorError as mistake:
            raise AuthorError(mistake.message.replace("a size", f"a {role}")) from None
        if name in self._names():
            raise AuthorError(f"{name!r} cannot name a {role}: the op has that name already")

    def _new_size(self) -> int:
        self._size_count += 1
        return self._size_count - 1

    def _name_size(self, name: str) -> str:
        self._claim("size", name)
        self._sizes[name] = self._new_size()
        self._scope.variables[name] = f"launcher.size({self._sizes[name]})"
        return self._scope.variables[name]

    def add_size(self, name: str, text: str) -> None:
        value = self._scope.number(text)
        self._statements.append(f"{self._name_size(name)} = {value};")

    def add_statement(self, cpp: str, **names: str) -> None:
        """For a skeleton's own host code, with names for launch expressions and their C++."""
        self._statements.append(cpp)
        self._scope.variables |= names

    def add_view(self, name: str, array: Array, rank: int, repeats_rows: bool = False) -> None:
        """An operand with other terms. A skeleton's host code sets them, and NAME_buffer."""
        terms = (replace(array.terms[0], many=False),) * rank
        view = replace(array, name=name, terms=terms, first_term=self._terms, operand=None)
        view = replace(view, view_of=array.operand, repeats_rows=repeats_rows)
        self.arrays.append(view)
        self._visible[name] = view

    def number(self, text: str) -> str:
        return self._scope.number(text)

    def add_requirement(self, condition: str, message: str) -> None:
        self._statements.append(
            f"call.require({self._scope.number(condition)}, {c_string(message)});"
        )

    def add_workspaces(self, text: str) -> None:
        for pattern in read_arrays("workspaces", text):
            array = scratch_array(pattern, self._instance, self._terms)
            self._claim("workspace", array.name)
            if any(array.name == other.name for other in self.arrays):
                raise AuthorError(f"two workspaces are named {array.name}")
            shape = self._scope.shape(array.terms).cpp
            made = f"launcher.workspace({array.first_term}, {shape}, {array.size})"
            self._statements.append(f"const Buffer {array.name}_buffer = {made};")
            self.arrays.append(array)
            self._visible[array.name] = array

    @contextmanager
    def _braces(self, head: str) -> Iterator[None]:
        """What is named inside them is gone after them."""
        before = dict(self._sizes), dict(self._visible), dict(self._scope.variables)
        self._statements.append(f"{head} {{")
        yield
        self._statements.append("}")
        self._sizes, self._visible, self._scope.variables = before

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        with self._braces(f"if ({self._scope.number(condition)})"):
            yield

    @contextmanager
    def repeat(self, name: str, count: str) -> Iterator[None]:
        times = f"count{len(self._statements)}"
        counter = f"step{len(self._statements)}"
        head = f"i64 {counter} = 0, {times} = {self._scope.number(count)}"
        with self._braces(f"for ({head}; {counter} < {times}; ++{counter})"):
            self._statements.append(f"{self._name_size(name)} = {counter};")
            yield

    def block_shape(self, threads: str) -> BlockShape:
        return self._scope.block(threads)

    @contextmanager
    def _knowing(self, block: BlockShape) -> Iterator[None]:
        before = self._scope.variables
        self._scope.variables = {"threads": f"sizes::product({block.cpp})"} | before
        yield
        self._scope.variables = before

    def grid_shape(self, grid: str, block: BlockShape) -> str:
        with self._knowing(block):
            return self._scope.sizes("grid", grid)

    def shared_arrays(self, text: str, block: BlockShape) -> list[tuple[Array, str]]:
        """Each with the C++ for its bytes."""
        found = []
        for pattern in read_arrays("shared", text) if text.strip() else ():
            array = scratch_array(pattern, self._instance, 0)
            self._claim("shared array", array.name)
            if len(array.terms) != 1 or not array.value:
                raise AuthorError("shared: each is numbers along one axis, as in row: acc[n]")
            with self._knowing(block):
                length = self._scope.number(array.terms[0].text)
            found.append((array, f"sizes::multiply({length}, {array.size})"))
        return found

    def add_kernel(
        self,
        name: str,
        body: str,
        grid: str,
        block: BlockShape,
        shared: Sequence[tuple[Array, str]],
        occupancy: int = 0,
    ) -> None:
        if not (name.isascii() and name.isidentifier()):
            raise AuthorError(f"{name!r} cannot name a kernel: use ASCII letters, digits and _")
        if any(name == other.name for other in self.kernels):
            raise AuthorError(f"two kernels are named {name}")
        words = calls.words_of(body)
        used = [a for a in self._visible.values() if not a.operand and a.name in words]
        if len(used) + len(self._op.operands) > _MOST_BUFFERS:
            raise AuthorError(f"a kernel uses at most {_MOST_BUFFERS} arrays and workspaces")
        places = [(array, self._new_size()) for array, _ in shared]
        parts = ", ".join(f"{{{places[i][1]}, {size}}}" for i, (_, size) in enumerate(shared))
        buffers = ", ".join(f"{array.name}_buffer" for array in used)
        kernel = Kernel(name, body, block, dict(self._sizes), used, places, occupancy)
        self._overlap()
        kernel.place = len(self._statements)
        self.kernels.append(kernel)
        kernel.rows = rows_of(body, self.arrays)
        rows = ", ".join(f"{{{a.first_term + i}, {a.first_term + j}}}" for a, i, j in kernel.rows)
        versions = f'{{"{name}", "{name}_any_strides", {{{rows}}}}}'
        launch = f"{versions}, {grid}, {block.cpp}, {{{buffers}}}, {{{parts}}}"
        self._statements.append(f"launcher.launch({launch});")

    def _overlap(self) -> None:
        self._statements += ["call.overlap_next_launch();"] * self.overlaps

    def add_kernel_of_own_plan(self, body: str, block: BlockShape | None) -> None:
        if block and block.is_flexible:
            raise AuthorError(f"up_to needs the block grid, in place of {self._op.name}.plan.h")
        block = block if block and block.constant else None
        self.kernels.append(Kernel("body", body, block, self._sizes, [], is_launched_by_hand=True))
        sizes = "".join(f", {size}" for size in self.kernels[0].constant_block or ())
        launcher = f"BodyLauncher<{self.layout}{sizes}>"
        if self._notes.body_launcher not in ("", launcher):
            raise AuthorError(f"with {self._op.name}.plan.h, threads is the same for every dtype")
        self._notes.body_launcher = launcher

    def finish(self, functions: str) -> None:
        """Rewrites the bodies, and leaves the plan in the notes."""
        refuse_faults(functions, "fault is for the block body only", is_reserved=True)
        hidden = calls.own_functions(functions) | self._names() | {a.name for a in self.arrays}
        calls.refuse_collectives(functions, hidden)
        self.functions = calls.with_printing(functions, hidden)
        waits = [calls.waits_directly(functions + kernel.body) for kernel in self.kernels]
        for kernel in self.kernels:
            self._rewrite(kernel, hidden | calls.own_functions(kernel.body))
        pairs = list(zip(self.kernels, waits, strict=True))
        has_fibers = any((w or k.has_collectives) and not k.is_alone for k, w in pairs)
        for kernel, is_waiting in pairs:
            kernel.on_fibers = has_fibers and (is_waiting or kernel.has_collectives)
        has_warps = has_fibers or not any(kernel.is_alone for kernel in self.kernels)
        if self._notes.has_warps not in (None, has_warps) and not self._is_gpu:
            raise AuthorError("a kernel has up_to, or waits for other threads, in only some dtypes")
        self._notes.has_warps = has_warps
        if self._statements:
            warp = "call.device_info().warp" if has_warps or self._is_gpu else 1
            start = f"Launcher<{self.layout}> launcher(call, /*warp=*/{warp});"
            condition = self._instance.condition(self._op)
            self._notes.launches[condition] = (start, *self._statements)

    def _rewrite(self, kernel: Kernel, hidden: set[str]) -> None:
        words = calls.words_of(f"{self.functions}\n{kernel.body}")
        self._notes.sorts |= bool(words.intersection(calls.SORTING) - hidden)
        body = calls.with_printing(kernel.body, hidden)
        body, called = calls.with_block(body, hidden, kernel.is_alone)
        declare, moves_data = self._notes.declare_fault, self._op.moves_data
        kernel.body = number_faults(body, declare, moves_data=moves_data, is_reserved=True)
        collectives = sorted(called.intersection(calls.COLLECTIVES))
        kernel.has_collectives = bool(called - {"block_range"}) and not kernel.is_alone
        if not kernel.has_collectives:
            return
        if collectives and kernel.constant_block and kernel.most_threads % _WIDEST_WARP:
            problem = f"{collectives[0]} needs whole warps: a multiple of {_WIDEST_WARP} threads"
            raise mistake_in(problem, body[: body.index(f"kw::{collectives[0]}")], last=True)
        if not (kernel.constant_block or kernel.is_launched_by_hand):
            launch = self._statements[kernel.place]
            self._statements[kernel.place] = launch.replace("launch(", "launch_warps(", 1)
