"""Calls that between them launch every kernel of the library on a GPU that has few processors.

They are the checker's cases, and for the kernels that only larger problems reach, those below.
"""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import kernelwright as kw
import numpy as np
from harness.sample_calls import arguments_in, instance_in, outputs_of
from kernelwright.runtime import _core
from kernelwright_build.check.buffers import Guarded
from kernelwright_build.check.case import IN_PLACE, Case, Operand
from kernelwright_build.check.generation import generate_cases
from kernelwright_build.check.numbers import numpy_dtype
from kernelwright_build.check.shapes import resolve
from kernelwright_build.check.views import layout_of
from kernelwright_build.declare.parameters import Kind

# Rows, depth and columns. Most take several tiles for each processor, and end inside a tile.
_PRODUCTS = [
    (500, 264, 504),
    (1000, 1096, 504),
    (1000, 264, 504),
    (500, 136, 248),
    (4000, 200, 56),
    (250, 200, 120),
    (120, 456, 504),
    (333, 131, 277),
    (8, 4104, 136),
    (40, 8200, 24),
    (56, 520, 120),
    (12, 264, 1000),
    (1000, 72, 24),
]
_STACK = (2, 2, 2)  # more axes than a streamed kernel takes, if they do not coalesce
_FACTORS = list(itertools.product(("dense", "transposed"), repeat=2))

# Batch, groups, a group's channels and filters, the space, taps and stride.
_CONVOLUTIONS = [
    (2, 6, 1, 1, (9, 20), 3, 1),
    (1, 70, 1, 1, (5, 12), 5, 1),
    (2, 4, 1, 1, (10, 16), 7, 1),
    (1, 6, 1, 1, (11, 19), 5, 2),
    (2, 34, 1, 1, (20, 19), 3, 1),
    (1, 6, 1, 1, (3, 5, 12), 3, 1),
    (1, 5, 1, 2, (4, 6, 12), 3, 1),
    (2, 1, 64, 64, (40, 40), 3, 1),
    (1, 1, 264, 24, (5, 5), 1, 1),
    (1, 1, 264, 520, (3, 3), 1, 1),
    (1, 1, 128, 1000, (3, 4), 3, 1),
    (1, 1, 520, 40, (2, 2, 2, 2), 2, 1),
    (1, 1, 64, 64, (9, 48, 48), 3, 1),
    (2, 6, 8, 8, (13, 24), 3, 1),
    (1, 12, 4, 4, (9, 12), 3, 1),
    (1, 2, 12, 24, (3, 5, 6), 3, 2),
    (2, 1, 3, 64, (30, 34), 7, 2),
    (1, 1, 72, 3, (18, 20), 3, 1),
    (1, 1, 64, 72, (7, 8), 3, 1),
    (1, 1, 520, 40, (3, 4), 3, 1),
    (2, 1, 64, 56, (27, 26), 3, 1),
    (1, 1, 72, 120, (15, 15), 3, 1),
    (2, 1, 64, 248, (31, 32), 1, 1),
    (2, 1, 128, 256, (31, 32), 3, 2),
    (2, 1, 520, 504, (23, 22), 1, 1),
    (1, 2, 64, 96, (500,), 5, 1),
    (1, 1, 64, 128, (4, 10, 12), 3, 1),
    (1, 1, 40, 136, (3, 4, 5, 6), 2, 1),
]

# Heads, heads of keys, queries, keys, width and the width of values.
_ATTENTIONS = [
    (10, 5, 200, 300, 64, 56),
    (56, 56, 20, 72, 64, 64),  # so many pieces that a block's ring of them goes round
    (56, 56, 20, 72, 128, 128),
    (56, 56, 20, 72, 256, 256),
    (5, 5, 380, 300, 64, 64),
    (5, 5, 140, 300, 88, 96),
    (5, 1, 140, 300, 128, 128),
    (1, 1, 130, 1290, 128, 128),
    (6, 2, 380, 2080, 128, 120),
    (5, 5, 140, 300, 192, 128),
    (5, 5, 140, 203, 256, 256),
    (3, 3, 140, 120, 512, 504),
    (4, 2, 2, 700, 33, 17),
    (3, 3, 150, 270, 50, 70),
]

# Rows and their length.
_RANKED = [(1, 300), (600, 300), (20, 9000), (1, 80_000)]
_CUTS = [{}, {"top_k": 50}, {"top_k": 250}, {"top_k": 20_000}]


def _operands(**views):
    return {name: Operand(view) for name, view in views.items()}


def _matmuls():
    for (m, k, n), (a, b) in zip(_PRODUCTS * 2, itertools.cycle(_FACTORS)):
        out = "transposed" if a == b == "transposed" else None
        yield Case({"left": (m, k), "right": (k, n)}, _operands(a=a, b=b), out)
    yield Case({"left": (300, 1100), "right": (1100, 600)}, _operands(a="stepped", b="offset"))
    yield Case(
        {"left": (*_STACK, 4, 9000), "right": (*_STACK, 9000, 4)}, _operands(a="fortran", b="dense")
    )


def _gemms():
    for (m, k, n), (a, b) in zip(_PRODUCTS, itertools.cycle(_FACTORS)):
        for addend in ((n,), (m, n)):
            sizes = {"...": (), "m": m, "k": k, "n": n, "addend": addend}
            yield Case(sizes, _operands(a=a, b=b, c="dense"))
    sizes = {"...": _STACK, "m": 4, "k": 9000, "n": 4, "addend": (4,)}
    yield Case(sizes, _operands(a="fortran", b="dense", c="dense"))


def _linears():
    for m, k, n in [*_PRODUCTS, (1000, 1099, 504)]:  # Hopper has to copy the last one's operands
        sizes = {"rows": (m,), "k": k, "n": n}
        arrays = _operands(x="dense", weight="dense", bias="dense")
        yield Case(sizes, arrays)
        yield Case(sizes, arrays | _operands(residual="dense") | {"activation": "gelu"})
    yield Case({"rows": (*_STACK, 2), "k": 9000, "n": 4}, _operands(x="fortran", weight="dense"))


def _convolutions():
    for batch, groups, channels, filters, space, taps, stride in _CONVOLUTIONS:
        sizes = {"batch": batch, "channels": groups * channels, "space": space}
        sizes |= {"filters": groups * filters, "group_channels": channels}
        sizes |= {"taps": (taps,) * len(space), "places": space}
        for order in ("dense", "channels_last"):
            arrays = _operands(x=order, weight=order, bias="dense")
            yield Case(sizes, arrays | {"stride": stride, "padding": taps // 2, "groups": groups})


def _attentions():
    names = ("heads", "key_heads", "queries", "keys", "width", "value_width")
    for problem in _ATTENTIONS:
        sizes = {"batch": 1, **dict(zip(names, problem, strict=True)), "...": problem[2:4]}
        arrays = _operands(q="dense", k="dense", v="dense")
        for more in ({}, {"causal": True}, {"mask": Operand()}, {"softcap": 2.0}):
            yield Case(sizes, arrays | more)


def _paged_attentions():
    arrays = dict.fromkeys(("q", "k_pages", "v_pages", "table", "lengths"), Operand())
    for queries, width in itertools.product((1, 40), (64, 128, 136)):
        sizes = {"batch": 2, "heads": 2, "key_heads": 1, "pages": 9, "slots": 16, "entries": 40}
        yield Case(sizes | {"queries": queries, "width": width, "value_width": width}, arrays)


def _ragged_attentions():
    arrays = dict.fromkeys(("q", "k", "v", "offsets"), Operand())
    shapes = [(1, 60), (5, 250), (5, 380), (1, 2100)]
    for (heads, tokens), width in itertools.product(shapes, (64, 128, 256, 264)):
        sizes = {"tokens": tokens, "heads": heads, "key_heads": 1, "bounds": 5}
        for more in ({}, {"softcap": 2.0}) if tokens < 1000 else [{}] * (width == 128):
            yield Case(sizes | {"width": width, "value_width": width}, arrays | more)


def _grouped_linears():
    arrays = dict.fromkeys(("x", "weight", "offsets"), Operand())
    for m, (k, n) in itertools.product((100, 700), [(136, 264), (131, 77)]):
        yield Case({"m": m, "k": k, "n": n, "groups": 4, "bounds": 5}, arrays)


def _scaled_linears():
    arrays = dict.fromkeys(("x", "weight", "x_scale", "weight_scale", "bias"), Operand())
    for (m, n), k in itertools.product([(20, 72), (100, 136), (300, 600)], (1040, 131)):
        yield Case({"rows": (m,), "k": k, "n": n}, arrays)


def _int4_linears():
    arrays = dict.fromkeys(("x", "packed", "scales", "zeros", "bias"), Operand())
    shapes = itertools.product((3, 12, 30, 100, 300), (40, 600), (4, 16))
    for m, n, groups in [*shapes, (3, 40, 32)]:
        yield Case({"rows": (m,), "k": 512, "bytes": 256, "n": n, "groups": groups}, arrays)


def _nonbondeds():
    arrays = _operands(**dict.fromkeys(("positions", "charge", "sigma", "epsilon"), "dense"))
    sizes = {"n": 1330, "m": 500, "words": 0}
    for more in ({}, {"cutoff": 0.4}, {"cutoff": 0.4, "box": (3.0, 3.0, 3.0)}):
        yield Case(sizes, arrays | more)
        yield Case(sizes, arrays | more | _operands(exclusions="dense"))


def _solvents():
    yield Case({"n": 1330}, dict.fromkeys(("positions", "charge", "radius", "scale"), Operand()))


def _rankings(name, *options):
    """Rows that take each of the ways to sort and select."""
    for (rows, n), view, more in itertools.product(_RANKED, ("dense", "stepped"), options):
        arguments = {key: min(value, n) for key, value in more.items()}
        yield Case({"...": (rows,), "n": n}, _operands(**{name: view}) | arguments)


def _scatters():
    shapes = itertools.product((300, 3000, 80_000), ((), (3,)))
    for (count, rest), view in itertools.product(shapes, ("dense", "stepped")):
        sizes = {"n": 30, "rest": rest, "picks": (count,), "entries": (count, *rest)}
        yield Case(sizes, _operands(table=view, index=view, values=view))


def _ropes():
    for tables, pairs, view in itertools.product(("row", None), (8, 3), ("dense", "stepped")):
        sizes = {"...": (5, 6), "width": 2 * pairs, "pairs": pairs}
        arrays = _operands(x=view) | dict.fromkeys(("cos", "sin"), Operand(view, tables))
        yield from (Case(sizes, arrays | {"interleaved": way}) for way in (False, True))


def _instance_norms():
    yield Case({"b": 2, "c": 3, "space": (1001,)}, _operands(x="dense"))
    yield Case({"b": 2, "c": 40, "space": (50,)}, _operands(x="channels_last"), "dense")


def _upsamples():
    for view in "dense", "stepped":
        yield Case({"b": 2, "c": 3, "space": (5, 16)}, _operands(x=view) | {"scale": 2})


_LARGER = {
    "sort": partial(_rankings, "x", {}),
    "topk": partial(_rankings, "x", {"k": 50}, {"k": 20_000}),
    "sample": partial(_rankings, "logits", *({"seed": 1} | k for k in _CUTS)),
    "index_add": _scatters,
    "index_copy": _scatters,
    "upsample": _upsamples,
    "instance_norm": _instance_norms,
    "rope": _ropes,
    "matmul": _matmuls,
    "gemm": _gemms,
    "linear": _linears,
    "conv": _convolutions,
    "attention": _attentions,
    "paged_attention": _paged_attentions,
    "ragged_attention": _ragged_attentions,
    "grouped_linear": _grouped_linears,
    "scaled_linear": _scaled_linears,
    "int4_linear": _int4_linears,
    "nonbonded": _nonbondeds,
    "implicit_solvent": _solvents,
}


def larger_cases(op):
    return list(_LARGER.get(op.name, list)())


def busy_cases(op, dtype):
    """The checker's three largest cases that are sure to be accepted. Many need a workspace."""
    cases = [case for case in generate_cases(op, [dtype], dtype, 0, "quick") if not case.special]
    cases = [case for case in cases if not case.overload]
    cases.sort(key=lambda case: len(case.operands))  # a sample's last case stands for it
    samples = {case.sample: case for case in cases if case.sample is not None}
    return sorted(
        samples.values() or cases, key=lambda case: -resolve(op.declaration, case).largest
    )[:3]


class Call(NamedTuple):
    description: str
    make: Callable[[], list]  # gives the arrays that it wrote
    elements: int  # of all its inputs
    is_larger: bool


def calls_of(op, dtype, effort, watcher):
    def without_hopper(case):
        with watcher.hiding_copy_engine():
            return _call(op, dtype, case)

    def call(case, make, note=""):
        elements = sum(map(math.prod, resolve(op.declaration, case).inputs.values()))
        return Call(f"{case}{note}", partial(make, case), elements, case in larger)

    larger = larger_cases(op)
    for overload in (o for o in op.declaration.overloads if dtype in o.dtypes):
        needed = {p.name: Operand() for p in op.declaration.inputs if overload.needs(p)}
        larger += [
            replace(case, arguments=needed | case.arguments, overload=overload.number)
            for case in larger_cases(op)
        ]
    cases = [*larger, *generate_cases(op, [dtype], dtype, 0, effort)]
    for p in op.declaration.of_kind(Kind.dtype):
        choices = itertools.product(cases, op.declaration.choices or [dtype])
        cases = [replace(c, arguments={**c.arguments, p.name: to.name}) for c, to in choices]
    calls = [call(case, partial(_call, op, dtype)) for case in cases]
    if dtype.is_half:
        calls += [call(case, without_hopper, " as on sm_80") for case in larger[::2]]
    if op.is_stencil:
        calls.append(Call("a halo's copy", partial(_copy_halo, op, dtype), 0, False))
    return calls


def sample_of(calls, launches):
    """The calls for the slow tools. `launches` says what each call launches, and in what shape.

    Each shape of launch gets the checker's three largest cases that have it, or else the least of
    the larger ones. Hopper's kernels get all of theirs, since their barriers are the most involved.
    """
    counts, sample = Counter(), []
    for call in sorted(calls, key=lambda c: c.elements if c.is_larger else -c.elements):
        own, wanted = launches[call.description], 1 if call.is_larger else 3
        if any(counts[launch] < wanted or "hopper" in launch for launch in own):
            counts.update(own)
            sample.append(call)
    return sample


def _call(op, dtype, case):
    """Each array ends where its allocation does, and results start out unwritten."""

    def blank(shape, result):
        layout = layout_of(case.out, shape).without_guards()
        element = instance_in(op, dtype, case).element(result)
        return layout.view(kw.empty(layout.length, element.name, "cuda"))

    declaration, arguments = op.declaration, arguments_in(op, dtype, case)
    for name, operand in case.operands.items():
        arguments[name] = Guarded(kw, "cuda", arguments[name], operand.view, False, False).array
    if case.out not in (None, IN_PLACE):
        outs = tuple(map(blank, resolve(declaration, case).results, declaration.results))
        arguments["out"] = outs[0] if len(outs) == 1 else outs
    function = getattr(kw, op.name)
    try:
        returned = function(**arguments)
    except ValueError:
        if case.sample is not None or case in larger_cases(op):
            raise
        return []  # a plan may refuse what was drawn at random
    if any(p.name == "neighbours" for p in declaration.inputs) and arguments.get("cutoff"):
        kept = kw.runtime.neighbour_list(case.sizes["n"], 16, case.sizes["m"], "cuda")
        for _ in ("builds the list", "finds it built"):
            with contextlib.suppress(ValueError):  # an earlier call's fault
                function(**arguments, neighbours=kept)
    return outputs_of(op, arguments, returned)


def _copy_halo(op, dtype):
    """As runtime/mpi/_boxes.py does, which cannot be imported without mpi4py."""
    field = kw.asarray(np.zeros((9, 20, 37), numpy_dtype(dtype)), "cuda")
    halo = kw.empty((9, 20, 2), dtype.name, "cuda")
    _core.copy_halo(op.name, halo, field[:, :, -2:])
    return [halo]
