"""The report of a failed case."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Fault:
    """What went wrong. Where one element shows it, that is the first such element."""

    problem: str
    index: tuple[int, ...] | None = None
    got: float | None = None
    expected: float | None = None
    allowed: float | None = None  # the declared bound there, before rounding


@dataclass(frozen=True)
class Difference:
    """A call on which an op and its reference disagree."""

    op: str
    dtype: str
    device: str
    case: str  # repeats the call, values included
    call: str
    shapes: Mapping[str, tuple[int, ...]]  # of the array arguments
    fault: Fault
    values: str = ""  # of the arrays that are short enough to show

    def __str__(self) -> str:
        fault = self.fault
        lines = [f"{self.op} ({self.dtype}, {self.device}): {fault.problem}", f"call: {self.call}"]
        lines += [f"values: {self.values}"] if self.values else []
        if fault.index is not None:
            bound = f" ± {fault.allowed:.3g}" if fault.allowed else ""
            values = f"got {fault.got!r}, expected {fault.expected!r}{bound}"
            lines.append(f"first at {list(fault.index)}: {values}")
        return "\n  ".join([*lines, f"case: {self.case}"])

    def as_json(self) -> dict[str, Any]:
        """Plain data. JSON has no NaN or infinity, so those are strings."""
        fields = asdict(self)
        fields["shapes"] = {name: list(shape) for name, shape in self.shapes.items()}
        for name, value in fields.pop("fault").items():
            if isinstance(value, float) and not math.isfinite(value):
                value = str(value)
            fields[name] = list(value) if isinstance(value, tuple) else value
        return fields
