"""What a skeleton tells the rest of the tool: once, and each time that its template is rendered."""

import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

from ..declare.declaration import Declaration


class Fault(NamedTuple):
    message: str
    rest: str | None = None  # of a message that has a number, what follows it

    @property
    def code(self) -> int:
        """It depends on nothing but the text, so all backends and dtypes agree on it."""
        return zlib.crc32(repr(tuple(self)).encode()) or 1


@dataclass
class Notes:
    """What the host must know of an op's kernels on one backend. Rendering fills it in.

    A template has it as `kw_notes`, to pass to a hook.
    """

    op_name: str = ""
    has_plan: bool = False  # whether there is a NAME.plan.h
    plan_constants: dict[str, tuple[int, ...]] = field(default_factory=dict)  # by C++ condition
    launches: dict[str, tuple[str, ...]] = field(default_factory=dict)  # a plan's C++, likewise
    body_launcher: str = ""  # the C++ type of `launch_body`, for NAME.plan.h
    has_warps: bool | None = None  # on the CPU: of fibers, rather than of one lane
    has_requirements: bool = False  # a template has called `require`
    sorts: bool = False  # a kernel needs lib/sort/
    # What `tune` may choose among, if anything: by the instance's label, and then by target.
    candidates: dict[str, dict[str, list[dict[str, int]]]] = field(default_factory=dict)
    faults: set[Fault] = field(default_factory=set)

    def declare_fault(self, problem: str, has_number: bool | None = None) -> str:
        """The code by which a kernel reports it. A number takes the place of the first {}."""
        message = f"{self.op_name}: {problem}"
        has_number = "{}" in problem if has_number is None else has_number
        fault = Fault(*message.split("{}", 1)) if has_number else Fault(message)
        self.faults.add(fault)
        return f"{fault.code:#x}u"


# From an op, its package's run time, a device, a seed and a call's arguments: more arguments.
Caches = Callable[[Declaration, ModuleType, str, int, Mapping[str, Any]], dict[str, Any]]


@dataclass(frozen=True)
class Skeleton:
    name: str
    check: Callable[[Declaration], object]  # refuses a declaration that the loop cannot serve
    headers: tuple[str, ...]  # put before the kernels; "{kind}" is "cpu" or "gpu"
    hooks: tuple[Callable[..., object], ...] = ()  # what its template may call, by their own names
    reserved: Collection[str] = ()  # names in a body's scope, which no parameter can have
    names_sizes: bool = False  # a body has a variable for each named size
    masks: bool = False  # it takes an input of T|bool

    # For the build.
    family: str = ""  # skeletons of one family share their kernels
    plan: str = ""  # the C++ function of skeletons/NAME/plan.h, a template on the number of arrays
    yields_to_plan: bool = False  # an op's NAME.plan.h may call `plan`, as launch_product
    takes_notes: bool = False  # so the op table needs its template rendered
    facts: Callable[[Declaration, Notes], dict[str, Any]] | None = None  # for the manifest
    heavy: bool = False  # slow to compile, so each dtype has a CUDA image of its own
    unfused: bool = False  # its kernels must agree in every bit, so no multiply-add is fused

    # For a call.
    in_place: bool = False  # `out` may be an input's identical view
    keeps_order: bool = False  # results follow the first unbroadcast input's memory order
    is_loop: bool = False  # its work is in proportion to its largest array
    is_stencil: bool = False  # likewise, and its arrays are fields on one grid

    # For `check` and `bench`.
    needs_elements: bool = False  # it refuses to give results for an empty first input
    has_own_indices: bool = False  # its integer arrays need no `domain`
    largest_reference: int | None = None  # the elements of an array, if the reference is costly
    caches: Caches | None = None  # makes the Cache arguments of a trial
