"""Long work on the CPU, and waits for a GPU, let Python's other threads run."""

from functools import partial

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import OPS, on_skeleton
from harness.libraries import Gate, cuda, in_new_process  # noqa: F401
from harness.progress import bystander, lets_others_run
from harness.sample_calls import F32, arguments_in, arguments_of, with_arrays
from kernelwright_build.check.shapes import resolve
from scripts.kernel_calls import busy_cases


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize("name", on_skeleton("map", "rows", "reduce"))
def test_a_loop_over_a_large_array_lets_others_run(name):
    op = OPS[name]
    case = busy_cases(op, F32)[0]
    assert resolve(op.declaration, case).largest > 1 << 14
    call = partial(getattr(kw, name), **arguments_in(op, F32, case))
    call()  # the first may import
    assert lets_others_run(call)


POSITIONS = np.random.default_rng(0).uniform(0, 9, (3000, 3)).astype(np.float32)
QUADRATIC = {
    "attention": [ones(1, 1, 4000, 1)] * 3,
    "conv": [ones(1, 1, 8000), ones(1, 1, 4000)],
    "max_pool": [ones(1, 1, 8000), 4000, 1],
    "matmul": [ones(127, 127)] * 2,
    "nonbonded": [POSITIONS, *ones(3, 3000)],
}


@pytest.mark.unsanitized("the work is long already")
@pytest.mark.parametrize("name", QUADRATIC)
def test_long_work_on_small_arrays_lets_other_threads_run(name):
    call = partial(getattr(kw, name), *QUADRATIC[name])
    call()
    assert lets_others_run(call)


@pytest.mark.parametrize("name", ["relu", "softmax", "sum"])
def test_a_small_loop_keeps_the_lock(name):
    call = partial(getattr(kw, name), ones(4096))
    call()
    assert not lets_others_run(call, patience=0.1)


def test_a_call_keeps_to_the_arrays_that_it_was_given():
    """Whatever other threads do to their names and shapes; and NumPy refuses to resize them."""
    given, refusals = {}, []

    def meddle():
        if given:
            given["x"].resize(64 << 16)  # which only changes its shape
            try:
                given["x"].resize(1)
            except ValueError as error:
                refusals.append(error)
            given.clear()
            ones(64, 1 << 16).fill(9)

    with bystander(meddle):
        for _ in range(1000):
            given["x"] = ones(64, 1 << 16)
            total = kw.sum(given["x"], 1)
            assert total.tolist() == [1 << 16] * 64
            if refusals:
                break
    assert refusals


WAITS = {
    "synchronize": lambda array: kw.synchronize("cuda"),
    "numpy": lambda array: array.numpy(),
    "empty_cache": lambda array: kw.runtime.empty_cache("cuda"),
}


@pytest.mark.gpu
@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize("wait", WAITS)
def test_a_wait_lets_another_thread_end_it(wait):
    gate, array = Gate(), kw.asarray(ones(100), "cuda")
    kw.empty(1 << 24, "f32", "cuda")  # for the cache
    gate.close(0)
    with bystander(gate.open):
        WAITS[wait](array)
    gate.finish()


def load_every_image():
    calls = {name: with_arrays(kw.asarray, arguments_of(op)) for name, op in OPS.items()}
    kw.relu(**calls.pop("relu"))
    steps = []
    with bystander(lambda: steps.append(None)):
        for name, keywords in calls.items():
            getattr(kw, name)(**keywords)
        assert steps


@pytest.mark.gpu
@pytest.mark.usefixtures("cuda")
def test_loading_images_lets_others_run():
    in_new_process(load_every_image)
