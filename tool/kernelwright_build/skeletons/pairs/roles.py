"""Which argument of an op is what to pairs.j2. Most are known by their names."""

from collections.abc import Callable
from dataclasses import dataclass

from ...declare.declaration import Declaration
from ...declare.parameters import Kind, Parameter
from ...errors import AuthorError


@dataclass(frozen=True)
class PairRoles:
    positions: Parameter
    energy: Parameter
    forces: Parameter
    properties: list[Parameter]  # the arrays with a number for each atom
    box: Parameter | None
    cutoff: Parameter | None
    exclusions: Parameter | None
    neighbours: Parameter | None
    skin: Parameter | None
    with_energy: Parameter | None
    add_to: Parameter | None

    def places(self, op: Declaration) -> list[int]:
        """As `PairRoles` in skeletons/pairs/plan.h lists them."""
        told = (
            self.box,
            self.cutoff,
            self.exclusions,
            self.neighbours,
            self.skin,
            self.with_energy,
        )
        return [op.parameters.index(role) if role else -1 for role in told]


def _spelled(array: Parameter) -> str:
    return array.pattern.element + array.pattern.shape


def pair_roles(op: Declaration) -> PairRoles:
    """Refuses a declaration that the skeleton cannot serve."""
    positions = op.inputs[0]
    n = next(iter(positions.pattern.terms), None)
    vectors = f"T[{n}, 3]"
    is_plain = n and n.is_name and not (n.many or positions.may_be_absent or positions.written)
    if not is_plain or _spelled(positions) != vectors:
        raise AuthorError('the first array of pairs.j2 is the positions, a Tensor of "T[n, 3]"')
    if [_spelled(result) for result in op.results] != ["T[]", vectors]:
        raise AuthorError(f'the results of pairs.j2 are "energy: T[], forces: {vectors}"')
    if any(dtype != dtype.acc for dtype in op.dtypes):
        raise AuthorError('pairs.j2 works in f32 and f64 only: give dtypes=("f32", "f64")')

    def is_table(p: Parameter, *widths: str) -> bool:
        terms = p.pattern.terms
        is_rows = bool(terms) and not terms[0].many and tuple(map(str, terms[1:])) == widths
        return is_rows and p.pattern.element == "i32" and not p.or_number

    tests: dict[str, tuple[str, Callable[[Parameter], bool]]] = {
        "box": ("a Triple", lambda p: p.kind is Kind.triple),
        "cutoff": ("a float", lambda p: p.kind is Kind.real),
        "exclusions": ('a Tensor of "i32[m, 2]"', lambda p: is_table(p, "2") and not p.written),
        "neighbours": ('a Cache of "i32[words]"', lambda p: is_table(p) and p.is_cache),
        "skin": ("a float", lambda p: p.kind is Kind.real and not p.optional),
        "with_energy": ("a bool", lambda p: p.kind is Kind.flag),
        "add_to": (
            f'a Tensor of "{vectors}"',
            lambda p: _spelled(p) == vectors and not (p.written or p.or_number),
        ),
    }
    named = {p.name: p for p in op.parameters if p.name in tests and p is not positions}
    for name, parameter in named.items():
        if not tests[name][1](parameter):
            raise AuthorError(f"to pairs.j2, {name} is {tests[name][0]}")
    for name, needed in (("box", "cutoff"), ("neighbours", "cutoff"), ("neighbours", "skin")):
        if name in named and needed not in named:
            raise AuthorError(f"an op of pairs.j2 that takes {name} also takes {needed}")

    properties = [p for p in op.inputs[1:] if p.name not in named]
    taken = {p.name for p in op.parameters}
    for p in properties:
        if _spelled(p) != f"T[{n}]" or p.written:
            raise AuthorError(f'to pairs.j2, {p.name} is a Tensor of "T[{n}]": one for each atom')
        for clash in sorted({f"{p.name}_i", f"{p.name}_j"} & taken):
            raise AuthorError(f"{clash!r} cannot name a parameter: kernels use it for {p.name}")
    energy, forces = op.results
    return PairRoles(positions, energy, forces, properties, **{k: named.get(k) for k in tests})
