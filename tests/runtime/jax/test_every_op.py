"""Each op gives under jax.jit what it gives on the same memory without JAX."""

from dataclasses import replace
from functools import cache
from itertools import cycle

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import OPS
from harness.prerequisites import FULL
from harness.sample_calls import F32, arguments_in, arguments_of, with_arrays
from kernelwright_build.check.generation import generate_cases
from kernelwright_build.check.numbers import bits
from kernelwright_build.check.shapes import resolve
from kernelwright_build.declare.dtypes import FLOATS
from runtime.jax.jax_devices import assert_close, in_one_process, jax, on_each_platform

pytestmark = [in_one_process, on_each_platform, pytest.mark.unsanitized("it reaches no new code")]


def must_write(op):
    return any(p.written and not p.optional for p in op.declaration.inputs)


PURE = [name for name, op in OPS.items() if not must_write(op)]


def split(op, arguments):
    """The arrays that the op only reads, and the arguments that are not arrays."""
    written = {p.name for p in op.declaration.inputs if p.written}
    arrays = {k: v for k, v in arguments.items() if isinstance(v, np.ndarray) and k not in written}
    return arrays, {k: v for k, v in arguments.items() if not isinstance(v, np.ndarray)}


def floats_of(op):
    return [d for d in op.declaration.dtypes if d in FLOATS] or op.declaration.dtypes


def usual_dtype(op):
    return F32 if F32 in op.declaration.dtypes else op.declaration.dtypes[0]


@cache
def cases_of(name):
    """The checker's that the op accepts, the small ones first: ten or so, but in a full run."""
    op = OPS[name]
    dtypes = floats_of(op)
    cases = generate_cases(op, dtypes, dtypes[-1], 0, "normal" if FULL else "quick")
    cases.sort(key=lambda case: resolve(op.declaration, case).largest)
    cases = cases if FULL else cases[:: max(len(cases) // 10, 1)]
    return [case for case in cases if accepts(op, case)]


def accepts(op, case):
    """A plan may refuse what the declaration allows, such as the largest of no elements."""
    try:
        getattr(kw, op.name)(**arguments_in(op, usual_dtype(op), case))
    except ValueError:
        return False
    return True


def calls_of(op):
    """The cases take turns at the dtypes."""
    for case, dtype in zip(cases_of(op.name), cycle(floats_of(op))):
        yield split(op, arguments_in(op, dtype, case))


@pytest.mark.parametrize("name", PURE)
def test_an_op_gives_the_bits_of_a_plain_call(device, x64, name):
    function, calls, expected = getattr(kw, name), [], []
    place = "cpu" if device.platform == "cpu" else "cuda"
    for arrays, rest in calls_of(OPS[name]):
        arrays = with_arrays(jax.device_put, arrays)
        results = function(**{k: kw.asarray(v, place) for k, v in arrays.items()}, **rest)
        calls.append((arrays, rest))
        expected += [result.numpy() for result in jax.tree.leaves(results)]

    def all_calls(operands):
        return [function(**arrays, **call[1]) for arrays, call in zip(operands, calls, strict=True)]

    got = jax.tree.leaves(jax.jit(all_calls)([arrays for arrays, _ in calls]))
    assert len(calls) >= 4
    for one, other in zip(got, expected, strict=True):
        assert (one.shape, one.dtype, one.device) == (other.shape, other.dtype, device)
        np.testing.assert_array_equal(bits(np.asarray(one)), bits(other))


@pytest.mark.parametrize("name", PURE)
def test_vmap_gives_what_a_loop_does(device, x64, name):
    op = OPS[name]
    case = next(case for case in cases_of(name) if resolve(op.declaration, case).largest > 50)
    calls = [
        arguments_in(op, usual_dtype(op), replace(case, seed=seed, special=False))
        for seed in range(3)
    ]
    members, rest = [split(op, call)[0] for call in calls], split(op, calls[0])[1]
    stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *members)

    def call(arrays):
        return getattr(kw, name)(**arrays, **rest)

    looped = jax.tree.map(lambda *results: np.stack(results), *map(call, members))
    assert_close(jax.jit(jax.vmap(call))(stacked), looped)


@pytest.mark.parametrize("name", [name for name in OPS if name not in PURE])
@pytest.mark.parametrize("wrap", [jax.jit, lambda function: function], ids=["jit", "eager"])
def test_an_op_that_updates_an_argument_is_refused(device, name, wrap):
    arguments = arguments_of(OPS[name])
    arrays = {k: jax.device_put(v) for k, v in arguments.items() if isinstance(v, np.ndarray)}
    with pytest.raises(ValueError, match=rf"^{name}: \w+ is updated in place"):
        wrap(lambda arrays: getattr(kw, name)(**arguments | arrays))(arrays)
