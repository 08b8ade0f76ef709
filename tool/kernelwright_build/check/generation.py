"""Makes an op's cases: its samples, the scenes, each option of each parameter, and random calls."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..declare.dtypes import Element, dtype_named
from ..declare.overloads import Overload
from ..declare.parameters import Kind, Parameter
from ..declare.signature import BROADCAST
from ..errors import AuthorError
from ..library import Op
from ..render.instance import Instance
from .case import BROADCASTS, IN_PLACE, Case, Operand
from .expectation import number_type
from .scenes import BUDGETS, MAP_SCENES, SCENES, STENCIL_SCENES, Effort, Scene
from .shapes import resolve
from .values import integer_range
from .views import VIEWS, WRITABLE_VIEWS, Shape

_ATTEMPTS = 60  # at drawing a call that meets the op's requirements
_SIZES = (
    1,
    2,
    3,
    4,
    5,
    7,
    8,
    9,
    16,
    17,
    31,
    32,
    33,
    63,
    64,
    65,
    127,
    128,
    129,
    255,
    256,
    257,
    1025,
)
_MOST_SPACE_AXES = 4
_HAND_WRITTEN_ELEMENTS = 5_000  # outside a skeleton, work may grow with the square of a size


def generate_cases(
    op: Op, dtypes: Sequence[Element], dtype: Element, seed: int, effort: Effort
) -> list[Case]:
    """The cases for `T = dtype`. A DType parameter that is not T takes each of `dtypes`."""
    source = random.Random(f"{op.name} {dtype.name} {seed}")
    if choices := op.declaration.choices:
        dtypes = [each for each in dtypes if each in choices] or choices
    overloads = None, *(o for o in op.declaration.overloads if dtype in o.dtypes)
    draws = (_Draw(op, dtypes, dtype, overload, source) for overload in overloads)
    return [case for draw in draws for case in _cases(op, draw, effort)]


def _cases(op: Op, draw: "_Draw", effort: Effort) -> list[Case]:
    budget = BUDGETS[effort]
    elements = budget.elements if op.is_loop or op.is_stencil else _HAND_WRITTEN_ELEMENTS
    small = min(budget.random_elements, elements)
    cases: list[Case | None] = []
    for index in range(len(op.declaration.samples)):
        cases += draw.samples(index, 2 if effort == "quick" else 4)
    for scene in STENCIL_SCENES if op.is_stencil else SCENES:
        if math.prod(scene.shape) <= elements:
            cases.append(draw.accepted(partial(draw.scene, scene), elements))
    for parameter in op.declaration.parameters:
        for option in draw.options(parameter):
            cases.append(draw.accepted(partial(draw.call, small, {parameter.name: option}), small))
    # Scenes are made for the loops of the skeletons, so other ops rely more on chance.
    for _ in range(budget.random_cases + 16 * (not op.is_loop)):
        cases.append(draw.accepted(partial(draw.call, small, {}), small))
    if any(skeleton and skeleton.name == "map" for skeleton in op.skeletons):
        cases += [draw.accepted(partial(draw.scene, scene), elements) for scene in MAP_SCENES]
    return [case for case in cases if case]


class _Draw:
    def __init__(
        self,
        op: Op,
        dtypes: Sequence[Element],
        dtype: Element,
        overload: Overload | None,
        source: random.Random,
    ) -> None:
        self.op = op.declaration
        self.outs = (None, None, *WRITABLE_VIEWS, *[IN_PLACE] * (2 * bool(op.out_may_be)))
        self.staggered = op.staggered
        self.follows = op.follows
        self.dtypes = dtypes if self.op.converts else [dtype]
        self.instance = Instance(dtype, dtypes[0] if self.op.converts else None, (), overload)
        self.needed = [p for p in self.op.inputs if overload and overload.needs(p)]
        self.random = source
        self.symbols = {n: many for n, many in self.op.symbols.items() if n not in self.op.derived}

    def accepted(self, draw: Callable[[], Case], elements: float) -> Case | None:
        for _ in range(_ATTEMPTS):
            case = self._with_built_dtype(self._without_caches(draw()))
            if overload := self.instance.overload:
                absent = {p.name: Operand() for p in self.needed if p.name not in case.operands}
                arguments = {**case.arguments, **absent}
                case = replace(case, arguments=arguments, overload=overload.number)
            shapes = resolve(self.op, case)
            if shapes and shapes.largest <= elements:
                return case
        return None

    def _without_caches(self, case: Case) -> Case:
        caches = {p.name for p in self.op.inputs if p.is_cache}
        return replace(case, arguments={k: v for k, v in case.arguments.items() if k not in caches})

    def _with_built_dtype(self, case: Case) -> Case:
        """A default or a sample may name a dtype that is not being checked."""
        for p in self.op.of_kind(Kind.dtype):
            if dtype_named(case.arguments.get(p.name, p.default)) not in self.dtypes:
                return replace(case, arguments={**case.arguments, p.name: self.dtypes[0].name})
        return case

    def options(self, parameter: Parameter) -> list[Any]:
        """The values of a parameter that each must be tried."""
        options: list[Any] = [None] if parameter.optional else []
        if parameter.or_number:
            options.append(self._real(parameter))
        if self.instance.may_be_wide(parameter):
            options += [Operand(wide=True), Operand("offset", wide=True), Operand()]
        by_kind: dict[Kind, Sequence[Any]] = {
            Kind.flag: (False, True),
            Kind.choice: parameter.choices,
            Kind.variant: parameter.variants,
            Kind.dtype: [element.name for element in self.dtypes],
            Kind.axes: (None, (), (0, -1)),
        }
        return [*options, *by_kind.get(parameter.kind, ())]

    def call(
        self, elements: int, arguments: Mapping[str, Any], sizes: Mapping[str, Any] | None = None
    ) -> Case:
        """A random call, with the arguments and sizes that are given."""
        given = sizes or {}
        sizes = {**self._sizes(elements), **given}
        if self.staggered:
            sizes = {**sizes, **self._staggered(sizes), **given}
        drawn = {
            p.name: arguments[p.name] if p.name in arguments else self._argument(p, sizes)
            for p in self.op.parameters
            if p.name in arguments or p.required or self.random.random() < 0.7
        }
        out = self.random.choice(self.outs) if self.op.results else None
        return Case(
            sizes, drawn, out, self.random.random() < 0.15, seed=self.random.randrange(1000)
        )

    def scene(self, scene: Scene) -> Case:
        arguments: dict[str, Any] = {}
        for p in self.op.inputs:
            spreads = p is not self.op.inputs[0] and self._may_broadcast(p)
            view = scene.view if scene.view in self._views(p) else "dense"
            arguments[p.name] = Operand(view, scene.broadcast if spreads else None, self._wide(p))
        for p in self.op.of_kind(Kind.axis, Kind.axes)[:1]:
            arguments[p.name] = -1 if scene.axis is None and p.kind is Kind.axis else scene.axis
        case = self.call(64, arguments, self._fit(self.op.inputs[0], scene.shape))
        out = scene.out if scene.out in self.outs else "dense"
        return replace(case, out=out if self.op.results else None, special=scene.special)

    def samples(self, index: int, variations: int) -> Iterator[Case | None]:
        """A sample as it stands, in both memory orders if it has them, then in random views: at
        its own sizes, and at others near them."""
        sample = self.op.samples[index]
        sizes = {
            name: tuple(np.ravel(sample[name]).astype(int).tolist()) if many else sample[name]
            for name, many in self.symbols.items()
            if name in sample
        }
        scalars, arrays = {}, []
        for p in (p for p in self.op.parameters if p.name in sample):
            if p.kind is Kind.array and np.ndim(sample[p.name]):
                sizes.update(self._fit(p, np.shape(sample[p.name])))
                arrays.append(p)
            else:
                value = sample[p.name]
                scalars[p.name] = dtype_named(value).name if p.kind is Kind.dtype else value

        def draw(plain: bool, sizes: Mapping[str, Any] = sizes) -> Case:
            given = {
                p.name: Operand("dense" if plain else self.random.choice(WRITABLE_VIEWS))
                for p in self.op.inputs
                if p.required or p in arrays or not plain
            }
            case = self.call(256, given | scalars, sizes)
            # What a sample does not name keeps its default.
            needed = {p.name: case.arguments[p.name] for p in self.op.parameters if p.required}
            arguments = needed | given | scalars
            return replace(case, arguments=arguments, special=False, sample=index)

        plain = self.accepted(partial(draw, True), math.inf)
        if plain is None:
            message = f"{self.op.name} does not accept its own samples[{index}]"
            raise AuthorError(message, self.op.path, self.op.line)
        yield plain
        if self.follows and self.op.space and len(sizes.get(self.op.space, ())) > 0:
            # An op's fastest kernels want its result to lie as its input does.
            for view in ("dense", "channels_last"):
                first = {self.op.inputs[0].name: Operand(view)}
                yield replace(plain, arguments={**plain.arguments, **first}, out=view)
                every = {p.name: Operand(view) for p in self.op.inputs if not p.is_cache}
                full = replace(plain, arguments={**plain.arguments, **every}, out=view)
                yield full if resolve(self.op, full) and full.operands != plain.operands else None
        spread = [p.name for p in self.op.inputs[1:] if self._may_broadcast(p) and p not in arrays]
        if spread := [name for name in spread if name in plain.operands]:
            for view in ("dense", "stepped"):  # a kernel has a version for each
                views = dict.fromkeys(spread, Operand(broadcast="row"))
                views[self.op.inputs[0].name] = Operand(view)
                out = view if self.op.results else None
                shared = replace(plain, arguments={**plain.arguments, **views}, out=out)
                yield shared if resolve(self.op, shared) else None
        for turn in range(variations):
            if turn % 2 == 0:
                yield self.accepted(partial(draw, False), math.inf)
            if not arrays:
                yield self.accepted(
                    lambda: draw(self.random.random() < 0.5, self._near(sizes)), math.inf
                )

    def _near(self, sizes: Mapping[str, Any]) -> dict[str, Any]:
        """Some are a little less or more, since a sample's author seldom picks ragged ones."""

        def moved(size: Any) -> Any:
            if isinstance(size, tuple):
                return tuple(map(moved, size))
            return max(size + self.random.choice((-3, -1, 0, 0, 0, 1, 2)), min(size, 1))

        return {name: moved(size) for name, size in sizes.items()}

    def _fit(self, parameter: Parameter, shape: Shape) -> dict[str, Any]:
        """The sizes that bring an array as near to `shape` as its pattern allows."""
        terms = parameter.pattern.terms
        least = sum(not term.many or self._is_space(term.text) for term in terms)
        left = [1] * (least - len(shape)) + list(shape)
        if not any(term.many for term in terms) and 0 < least < len(left):
            left[: len(left) - least + 1] = [math.prod(left[: len(left) - least + 1])]
        spare = len(left) - len(terms) + 1
        sizes: dict[str, Any] = {}
        for term in terms:
            taken = tuple(left.pop(0) for _ in range(spare if term.many else 1))
            if self._is_space(term.text):
                taken = taken[-_MOST_SPACE_AXES:]
            if term.is_name:
                sizes[term.text] = taken if term.many else taken[0]
        return sizes

    def _staggered(self, sizes: Mapping[str, Any]) -> dict[str, int]:
        """The other fields' sizes, within one of the first field's, and often all alike in that."""
        steps = (self.random.choice((-1, 0, 1)),) * 9 + (-1, 0, 1)
        return {a: max(sizes[b] + self.random.choice(steps), 0) for a, b in self.staggered.items()}

    def _is_space(self, name: str) -> bool:
        return name == self.op.space and bool(self.op.of_kind(Kind.per_axis, Kind.padding))

    def _sizes(self, elements: int) -> dict[str, Any]:
        """Sizes whose product is at most `elements`. Some repeat, as requirements often ask."""
        ranks = {
            name: self.random.choice((1, 2, 2, 3) if self._is_space(name) else (0, 1, 2, 2, 3, 4))
            if many
            else 1
            for name, many in self.symbols.items()
        }
        drawn: list[int] = []
        for remaining in range(sum(ranks.values()), 0, -1):
            share = (elements / math.prod(n or 1 for n in drawn)) ** (2 / (remaining + 1))
            choices = [n for n in (*_SIZES, *drawn * 3) if n <= share] or [1]
            drawn.append(0 if self.random.random() < 0.02 else self.random.choice(choices))
        self.random.shuffle(drawn)
        return {
            name: tuple(drawn.pop() for _ in range(rank)) if self.symbols[name] else drawn.pop()
            for name, rank in ranks.items()
        }

    def _argument(self, p: Parameter, sizes: Mapping[str, Any]) -> Any:
        choose = self.random.choice
        if p.optional and self.random.random() < 0.25:
            return None
        first = self.op.inputs[0].pattern.terms
        rank = sum(len(sizes[term.text]) if term.many else 1 for term in first)
        match p.kind:
            case Kind.array if not p.or_number or self.random.random() < 0.8:
                broadcast = (
                    choose((None, None, None, *BROADCASTS)) if self._may_broadcast(p) else None
                )
                return Operand(choose(("dense", *self._views(p))), broadcast, self._wide(p))
            case Kind.array | Kind.real | Kind.number:
                return self._real(p)
            case Kind.triple:
                return tuple(self._real(p) for _ in range(3))
            case Kind.integer:
                return self._integer(p, 1)
            case Kind.axis:
                return choose(range(-rank, rank) or [0])
            case Kind.axes:
                axes = self.random.sample(range(rank), self.random.randint(min(rank, 1), rank))
                axes = [axis - choose((0, rank)) for axis in axes]
                return axes[0] if len(axes) == 1 else tuple(axes)
            case Kind.per_axis:
                entries = tuple(self._integer(p, 1) for _ in sizes[self.op.space or ""])
                return choose((self._integer(p, 1), entries))
            case Kind.padding:
                pairs = [
                    (self._integer(p, 0), self._integer(p, 0)) for _ in sizes[self.op.space or ""]
                ]
                return choose((self._integer(p, 0), tuple(choose((a, (a, b))) for a, b in pairs)))
        return choose(self.options(p))

    def _real(self, p: Parameter) -> float:
        """Without a domain, a value that suits a slope, an epsilon and a probability alike."""
        element = number_type(p, self.instance)
        if not element.is_float:
            least, most = integer_range(self.op, p, element)
            if p.holds_integers and p.name not in self.op.domain:  # a counter, as a rule
                least, most = 0, min(most, 1 << 40)
            return self.random.randint(least, most)
        low, high = self.op.domain.get(p.name, (0.1, 0.9))
        return min(max(float(f"{self.random.uniform(low, high):.3g}"), low), high)

    def _integer(self, p: Parameter, least: int) -> int:
        least = p.default if p.kind is Kind.integer and isinstance(p.default, int) else least
        low, high = self.op.domain.get(p.name, (least, least + 2))
        return self.random.randint(math.ceil(low), math.floor(high))

    def _views(self, p: Parameter) -> tuple[str, ...]:
        return WRITABLE_VIEWS if p.written else tuple(VIEWS)

    def _wide(self, p: Parameter) -> bool:
        return self.instance.may_be_wide(p) and self.random.random() < 0.4

    def _may_broadcast(self, p: Parameter) -> bool:
        spread = [q for q in self.op.inputs if any(t.text == BROADCAST for t in q.pattern.terms)]
        return p in spread and len(spread) > 1 and not p.written
