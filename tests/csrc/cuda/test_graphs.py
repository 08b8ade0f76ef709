"""Every op can be captured in a CUDA graph, and replayed on new values."""

import gc
import time
import weakref
from functools import partial

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import OPS
from harness.libraries import LIBRARIES, CuPy, Own, cuda, in_new_process  # noqa: F401
from harness.sample_calls import arguments_in, outputs_of, with_arrays
from kernelwright_build.declare.dtypes import ELEMENTS
from scripts.kernel_calls import busy_cases, larger_cases

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cuda")]


@pytest.fixture(params=["torch", "cupy"])
def library(request, cuda):  # noqa: F811
    library = LIBRARIES[request.param]("cuda")
    with library.new_stream():
        yield library


def full(library, value, shape=1000):
    return library.put(np.full(shape, value, np.float32))


def replay_every_op(name):
    """Each op is first used in its graph, and all graphs are made before any is replayed."""
    library = LIBRARIES[name]("cuda")

    def capture(op):
        dtypes = [ELEMENTS[n] for n in ("f16", "f32") if ELEMENTS[n] in op.declaration.dtypes]
        cases = [(dtype, case) for dtype in dtypes for case in busy_cases(op, dtype)]
        cases += [(dtypes[0], case) for case in larger_cases(op)]
        calls = [with_arrays(library.put, keywords_of(op, *case)) for case in cases]
        outputs, replay = library.capture(lambda: [call(op, keywords) for keywords in calls])
        return op, cases, calls, outputs, replay

    def counters_of(op):
        return [p.name for p in op.declaration.inputs if p.is_counter]

    def keywords_of(op, dtype, case, count=0):
        counter = {"elapsed": np.zeros((), np.int64)} if op.name == "langevin" else {}
        counter |= {name: np.array(count, np.int64) for name in counters_of(op)}
        return arguments_in(op, dtype, case) | counter

    def call(op, keywords):
        return outputs_of(op, keywords, getattr(kw, op.name)(**keywords))

    def put_changed(op, values):
        factor = -1 if op.name == "argmax" else 0.875
        return library.put(
            np.asarray(values * factor, values.dtype) if values.dtype.kind == "f" else values
        )

    def bits(arrays):
        return [library.get(array).tobytes() for array in arrays]

    with library.new_stream():
        graphs = [capture(op) for op in OPS.values()]
        for op, cases, calls, outputs, replay in graphs:
            replay()
            expected = []
            for (dtype, case), keywords in zip(cases, calls, strict=True):
                new = with_arrays(partial(put_changed, op), keywords_of(op, dtype, case, 5))
                for key in {*case.operands, *counters_of(op)}:
                    keywords[key][...] = new[key]
                expected.append(bits(call(op, new)))
            before = list(map(bits, outputs))
            replay()
            assert expected != before, f"{op.name}'s new values change nothing"
            assert list(map(bits, outputs)) == expected, op.name


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_every_op_is_replayed_on_new_values(name):
    in_new_process(replay_every_op, name)


def test_a_replay_writes_to_no_memory_that_was_handed_out_since(library):
    x = full(library, 1, 1 << 20)
    total, replay = library.capture(lambda: kw.sum(kw.add(x, x)))
    later = [full(library, 9, 2**n) for n in (7, 8, 9, 10, 20) for _ in range(8)]
    replay()
    assert library.get(total) == 1 << 21
    assert all((library.get(array) == 9).all() for array in later)


def test_a_graph_keeps_an_array_alive_for_as_long_as_it_lives(library):
    own, x = Own("cuda"), full(library, 1)
    arrays = [full(own, 2)]
    alive = weakref.ref(arrays[0])
    result, replay = library.capture(lambda: kw.add(x, arrays.pop()))
    later = [full(own, 9) for _ in range(8)]
    kw.runtime.empty_cache("cuda")
    replay()
    assert (library.get(result) == 3).all() and alive() is not None and later

    del replay
    gc.collect()
    end = time.monotonic() + 20  # the driver tells us from a thread of its own
    while alive() is not None and time.monotonic() < end:
        kw.synchronize("cuda")
    assert alive() is None


def test_a_call_that_would_run_outside_the_graph_is_refused(library):
    array, x = full(Own("cuda"), 1), full(library, 1)

    def work():
        with pytest.raises(RuntimeError, match=r"add: b's stream is being captured.*but a's"):
            kw.add(array, x)
        with pytest.raises(RuntimeError, match=r"add: \w+ is capturing a graph, which would miss"):
            kw.add(array, array)
        return kw.add(x, array)

    result, replay = library.capture(work)
    replay()
    assert (library.get(result) == 2).all()


@pytest.mark.parametrize("by_op", [False, True])
def test_a_fault_in_a_replay_is_raised_once_by_the_next_op_or_wait(library, by_op):
    positions, ones = library.put(np.eye(3, dtype=np.float32)), full(library, 1, 3)
    (energy, _), replay = library.capture(lambda: kw.nonbonded(positions, ones, ones, ones))
    for _ in range(2):
        positions[0, 0] = np.nan
        replay()
        library.get(energy)
        with pytest.raises(ValueError, match=r"^nonbonded: a position is not finite \(atom 0\)"):
            kw.relu(ones) if by_op else kw.synchronize("cuda")
        positions[0, 0] = 1
        replay()
        kw.synchronize("cuda")
        assert np.isfinite(library.get(energy))


@pytest.mark.parametrize("counts", [False, True])
def test_langevin_draws_new_noise_in_a_replay_only_if_elapsed_has_changed(library, counts):
    positions, velocities, forces = (full(library, 0, (50, 3)) for _ in range(3))
    mass, elapsed = full(library, 1, 50), library.put(np.zeros((), np.int64))
    arguments = positions, velocities, forces, mass, 0.002, 300.0, 1.0, 7

    def noise_of(step):
        velocities[...] = 0
        step()
        return library.get(velocities).tobytes()

    _, replay = library.capture(lambda: kw.langevin(*arguments, 0, elapsed=elapsed))
    first = noise_of(replay)
    elapsed[...] = int(counts)
    second = noise_of(replay)
    assert second == noise_of(lambda: kw.langevin(*arguments, int(counts)))
    assert (second != first) == counts


def test_langevin_is_not_captured_without_a_counter(library):
    atoms = [full(library, 0, (50, 3)) for _ in range(3)] + [full(library, 1, 50)]

    def work():
        with pytest.raises(ValueError, match=r"langevin: .*same noise; give elapsed"):
            kw.langevin(*atoms, 0.002, 300.0, 1.0, 7, 0)
        return kw.relu(atoms[0])  # PyTorch warns of a graph that is empty

    library.capture(work)


@pytest.mark.parametrize("fill", [kw.fill_uniform, kw.fill_normal], ids=["uniform", "normal"])
def test_a_replay_draws_from_where_its_offset_stands(library, fill):
    x, whole, offset = full(library, 0), full(library, 0, 2000), library.put(np.zeros((), np.int64))
    fill(whole, 7)

    def work():
        with pytest.raises(ValueError, match="offset"):
            fill(x, 7, 0)
        fill(x, 7, offset)
        kw.add(offset, 1000, out=offset)

    _, replay = library.capture(work)
    for expected in library.get(whole).reshape(2, 1000):
        replay()
        assert np.array_equal(library.get(x), expected)


def test_cupy_can_capture_on_a_stream_that_blocks():
    library = CuPy("cuda")
    x, array = full(library, 1, 1 << 20), full(Own("cuda"), 2, 1 << 20)
    with library.package.cuda.Stream():
        total, replay = library.capture(lambda: kw.sum(kw.add(x, array)))
        replay()
        assert library.get(total) == 3 << 20
