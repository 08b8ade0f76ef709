"""Eight threads call every op at once, each on a stream of its own."""

import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import OPS
from harness.libraries import LIBRARIES, ON_CPU, ON_CUDA, in_new_process, require
from harness.prerequisites import FULL
from harness.sample_calls import arguments_in, outputs_of, with_arrays
from kernelwright_build.declare.dtypes import ELEMENTS
from scripts.kernel_calls import busy_cases, larger_cases

THREADS = 8
LENGTH = 1 << 16  # of the Arrays that threads share


def calls_for(device):
    """Ops and NumPy keywords. On a GPU some are of 16 bits, and so reach the matrix units."""
    f16, f32 = ELEMENTS["f16"], ELEMENTS["f32"]
    singles = [op for op in OPS.values() if f32 in op.declaration.dtypes]
    calls = [(op, f32, case) for op in singles for case in busy_cases(op, f32)]
    if device == "cuda":
        halves = [op for op in OPS.values() if f16 in op.declaration.dtypes]
        calls += [(op, f16, case) for op in halves for case in larger_cases(op)[::5]]
    return [(op, arguments_in(op, dtype, case)) for op, dtype, case in calls]


class Caller:
    """One thread's library, and its own arrays, whose values are no other thread's."""

    def __init__(self, number, device, calls, shared, tally):
        self.number = number
        self.library = LIBRARIES[(ON_CUDA if device == "cuda" else ON_CPU)[number % 4]](device)
        self.calls = [(op, with_arrays(self._put_own, keywords)) for op, keywords in calls]
        self.ones = self.library.put(np.ones(LENGTH, np.float32))
        self.shared, self.tally = shared, tally[number]

    def _put_own(self, values):
        scale = 1 - self.number / 64 if values.dtype.kind == "f" else 1
        return self.library.put(np.asarray(values * scale, values.dtype))

    def call_all(self, order):
        """The bytes that each call wrote. All are launched before the first is read."""
        outputs = {}
        for index in order:
            op, keywords = self.calls[index]
            updated = [p.name for p in op.declaration.inputs if p.written and p.name in keywords]
            keywords = keywords | {name: kw.copy(keywords[name]) for name in updated}
            outputs[index] = outputs_of(op, keywords, getattr(kw, op.name)(**keywords))
        return {i: [self.library.get(a).tobytes() for a in arrays] for i, arrays in outputs.items()}

    def run(self, start, seconds):
        """The results, which are the same in every round, and the number of rounds."""
        order, first, rounds = list(range(len(self.calls))), None, 0
        with self.library.new_stream():
            start.wait()
            end = time.monotonic() + seconds
            while rounds < 2 or time.monotonic() < end:
                random.Random(rounds * THREADS + self.number).shuffle(order)
                total = kw.sum(kw.mul(self.ones, kw.add(self.shared, self.number)))
                kw.add(self.ones, self.tally, out=self.tally)
                results = self.call_all(order)
                first = first or results
                self.assert_same(results, first)
                assert self.library.get(total) == (self.number + 1) * LENGTH
                rounds += 1
        return first, rounds

    def assert_same(self, results, others):
        wrong = {self.calls[index][0].name for index in results if results[index] != others[index]}
        assert not wrong, f"{wrong} differ in thread {self.number}"


def call_from_threads(device, seconds):
    sys.setswitchinterval(1e-4)
    calls, start = calls_for(device), threading.Barrier(THREADS)
    shared = kw.asarray(np.ones(LENGTH, np.float32), device)
    tally = kw.asarray(np.zeros((THREADS, LENGTH), np.float32), device)
    callers = [Caller(number, device, calls, shared, tally) for number in range(THREADS)]
    kw.synchronize(device)
    with ThreadPoolExecutor(THREADS) as pool:
        outcomes = list(pool.map(lambda caller: caller.run(start, seconds), callers))
    for caller, (results, rounds) in zip(callers, outcomes, strict=True):
        caller.assert_same(results, caller.call_all(results))
        assert (caller.tally.numpy() == rounds).all()
    print(sum(rounds for _, rounds in outcomes) * len(calls), "calls")


@pytest.mark.unsanitized("its rounds would take minutes")
def test_eight_threads_get_the_bits_that_one_does_on_the_cpu():
    require("cpu")
    print(in_new_process(call_from_threads, "cpu", 60 if FULL else 3))


@pytest.mark.gpu
def test_eight_threads_on_their_own_streams_get_the_bits_that_one_does():
    require("cuda")
    print(in_new_process(call_from_threads, "cuda", 60))
