"""rows.j2: a body for one element, which may use reductions and scans of that element's row."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ...backends import Backend
from ...declare.declaration import Declaration
from ...declare.parameters import Parameter
from ...errors import AuthorError
from ...render.instance import Instance
from ...render.literals import OPAQUE
from ...render.source_map import mistake_in, strip_marks
from .._interface import Skeleton
from .._loops import STATE_HEADERS, check_spans
from .axes import Kernels, RowAxes, check_arrays, read_axes
from .calls import COLLECTIVES
from .staging import Body, stage_body


@dataclass(frozen=True)
class Rows:
    """What rows.j2 knows of one instance of an op."""

    instance: Instance
    backend: Backend
    axes: RowAxes
    body: Body
    at_risk: list[Parameter]  # inputs with one value a row, which an output may replace

    def _arrays(self, test: Callable[[Parameter], bool]) -> list[Parameter]:
        return [array for array in self.axes.op.operands if test(array)]

    def bits(self, arrays: list[Parameter]) -> int:
        return sum(1 << self.axes.op.operands.index(array) for array in arrays)

    @property
    def column_sums(self) -> list[Parameter]:
        return self._arrays(self.axes.is_column_sum)

    @property
    def per_row(self) -> list[Parameter]:
        """The outputs with one value a row."""
        return self._arrays(lambda array: array.written and self.axes.is_per_row(array))

    @property
    def row_inputs(self) -> list[Parameter]:
        """The inputs with one value a row."""
        return self._arrays(lambda array: array.read and self.axes.is_per_row(array))

    @property
    def is_ordered(self) -> bool:
        return self.body.is_ordered or bool(self.column_sums)

    @property
    def fixed(self) -> list[Parameter]:
        """The inputs that a thread loads once for many columns."""
        return self._arrays(lambda array: self.axes.is_fixed(array, self.is_ordered))

    @property
    def fixed_of_two_types(self) -> list[Parameter]:
        return [array for array in self.fixed if self.instance.may_be_wide(array)]

    @property
    def stepped(self) -> list[Parameter]:
        """The arrays that are loaded or stored at each column."""
        return self._arrays(lambda a: a not in (*self.fixed, *self.per_row, *self.column_sums))

    @property
    def varying(self) -> list[Parameter]:
        """The inputs that have the whole shape, and so come from memory and not from a cache."""
        return self._arrays(lambda array: array.read and self.axes.is_full(array))

    @property
    def stored(self) -> list[Parameter]:
        return [array for array in self.stepped if array.written]

    @property
    def has_last_pass(self) -> bool:
        return bool(self.stored or self.column_sums)

    @property
    def holds(self) -> bool:
        """Whether a long row is kept in shared memory: Metal's holds no more than registers do."""
        reads = sum(
            any(not call.collective.is_first and not call.collective.is_scan for call in calls)
            for calls in self.body.passes[: self.body.common]
        )
        return self.backend.name != "metal" and reads + self.has_last_pass > 1

    @property
    def column_bytes(self) -> int:
        """Of the varying inputs in one column, in registers or in shared memory."""
        wide, instance = self.instance.may_be_wide, self.instance
        return sum((instance.value if wide(a) else instance.element)(a).size for a in self.varying)

    @property
    def kernels(self) -> Kernels:
        kernels = self.axes.kernels()
        if not self.body.calls:
            return kernels & (Kernels.along | Kernels.across) | Kernels.along
        if self.backend.name == "cpu":  # for short rows too
            kernels |= Kernels.across
        if self.body.scans:
            kernels &= ~(Kernels.framed_short | Kernels.along)
        if self.column_sums:
            kernels &= Kernels.held | Kernels.single | Kernels.long
        return kernels

    def has(self, kernel: str) -> bool:
        return Kernels[kernel] in self.kernels

    @property
    def can_run_serially(self) -> bool:
        """Its only call is a row_cumsum() of 64 bits, and it writes whole rows: cpu_serial.j2."""
        is_cumsum = [call.collective for call in self.body.calls] == [COLLECTIVES["row_cumsum"]]
        has_more = self.per_row or self.column_sums or self.at_risk or self.body.has_rare_rows
        return is_cumsum and not has_more and self.instance.acc.size == 8

    @property
    def widest_in_panels(self) -> int:
        """The CPU takes rows up to this width in panels, to spare the fixed cost of each.

        A scan has to transpose its panels, and halves gain by being converted together.
        """
        return 64 if self.body.scans else 256 if self.instance.dtype.is_half else 128

    @property
    def record_bytes(self) -> int:
        """Room for the states of all the calls, and the inputs at risk."""
        numbers = sum(call.collective.size for call in self.body.calls) + len(self.at_risk)
        return 16 * -(-numbers // 2)

    @property
    def facts(self) -> list[int]:
        """Whether rows have several axes, and then RowsFacts of skeletons/rows/facts.plan.h."""
        op, axes, body = self.axes.op, self.axes, self.body
        parameters, symbols = [p.name for p in op.parameters], list(op.symbols)
        return [
            int(axes.are_several),
            sum(1 << axes.shape.index(term) for term in axes.terms),
            axes.shape.index(axes.grouped) if axes.grouped else -1,
            int(axes.groups) if axes.groups.isdigit() else -1,
            symbols.index(axes.groups) if axes.groups in symbols else -1,
            parameters.index(axes.groups) if axes.groups in parameters else -1,
            *map(self.bits, (self.stepped, self.per_row, self.column_sums)),
            int(self.kernels),
            len(body.passes),
            body.common,
            int(bool(body.scans)),
            self.widest_in_panels,
            int(self.has_last_pass),
            int(self.is_ordered),
            int(any(call.collective.needs_elements for call in body.calls)),
            self.record_bytes,
            self.column_bytes,
            int(self.holds),
        ]


def stage_rows(
    op: Declaration, instance: Instance, backend: Backend, row: str, functions: str, text: str
) -> Rows:
    """From the rendered text of the template's blocks."""
    block = strip_marks(row).strip()
    try:
        axes = read_axes(op, block)
        check_arrays(axes)
    except AuthorError as mistake:
        placed = mistake_in(mistake.message, row) if block else mistake
        raise placed.at(op.path, op.line) from None
    outputs = [a for a in op.outputs if axes.is_per_row(a)]
    at_risk = [
        a
        for a in op.inputs
        if axes.is_per_row(a) and any(instance.value(a) == instance.value(b) for b in outputs)
    ]
    hidden = {*re.findall(r"(\w+)\s*[(<]", _code(functions)), *(p.name for p in op.parameters)}
    hidden -= {*SKELETON.reserved, "row_rare"}

    def stage(text: str, is_ordered: bool) -> Rows:
        varying = [a.name for a in op.inputs if not axes.is_fixed(a, is_ordered)]
        assigned = [a.name for a in op.inputs if a.written]
        body = stage_body(text, functions, hidden, varying, assigned)
        return Rows(instance, backend, axes, body, at_risk)

    draft = stage(text, False)
    calls = draft.body.calls
    if not calls and not block:
        raise AuthorError("a body of rows.j2 calls a reduction such as row_sum, or a scan")
    if not instance.acc.is_float and any(call.collective.needs_floats for call in calls):
        raise mistake_in(
            f"a row's mean, moments or logsumexp needs floats, not {instance.name}", text
        )
    # The kernels find rare rows and save the inputs at risk after the first pass, so there is one.
    needs_pass = not draft.body.common and (calls or at_risk)
    return stage(f"row_first(0);\n{text}" if needs_pass else text, draft.is_ordered)


def _code(text: str) -> str:
    return re.sub(OPAQUE, " ", text, flags=re.DOTALL)


def _check(op: Declaration) -> None:
    """The other arrays are checked once the template has said what a row is."""
    check_spans("rows", op.inputs[0], op.inputs[:1])


SKELETON = Skeleton(
    "rows",
    _check,
    headers=(*STATE_HEADERS, "rows/layout.h", "rows/reductions.h"),
    hooks=(stage_rows,),
    reserved=(
        *("row_sum", "row_mean", "row_mean_square", "row_max", "row_min", "row_first"),
        *("N", "row_column", "row_width", "row_keep"),
    ),
    plan="plan_rows",
    takes_notes=True,
    in_place=True,
    is_loop=True,
    needs_elements=True,
)
