"""The CPU's thread pool: its size, forks, and callers on several threads."""

import importlib.util
import sys
from concurrent.futures import ThreadPoolExecutor

import kernelwright as kw
import numpy as np
import pytest
from harness import prerequisites
from harness.installed import run_python

COUNTING = """
import os, zlib, kernelwright as kw, numpy as np
x = np.random.default_rng(0).normal(size=(64, 20_000)).astype(np.float32)
def threads(): return len(os.listdir("/proc/self/task"))
def digest(): return zlib.crc32(kw.sum(kw.softmax(x), 0).tobytes() + kw.sum(x).tobytes())
"""

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")


@on_linux
def test_the_pool_has_the_threads_asked_for_and_their_number_changes_no_bit():
    script = COUNTING + "before = threads(); print(digest(), threads() - before + 1)"
    answers = [run_python(script, KERNELWRIGHT_NUM_THREADS=n).split() for n in ("1", "3", "7")]
    assert [count for _, count in answers] == ["1", "3", "7"]
    assert len({digest for digest, _ in answers}) == 1


@on_linux
def test_a_small_op_starts_no_thread():
    script = COUNTING + "before = threads(); kw.relu(x[0, :16]); print(threads() - before)"
    assert run_python(script, KERNELWRIGHT_NUM_THREADS="4") == "0"


@on_linux
def test_a_forked_child_starts_a_pool_of_its_own():
    script = """
import signal
expected = digest()
if os.fork() == 0:
    signal.alarm(60)
    os._exit(0 if (digest(), threads()) == (expected, 3) else 1)
print(os.wait()[1], digest() == expected)
"""
    assert run_python(COUNTING + script, KERNELWRIGHT_NUM_THREADS="3") == "0 True"


def test_the_pool_flushes_subnormals_when_its_caller_does_and_only_then():
    if not importlib.util.find_spec("torch"):
        prerequisites.missing("PyTorch is not installed")
    script = """
        import kernelwright as kw, numpy as np, torch
        x = np.full(1 << 22, 1e-40, np.float32)
        for flushes in (False, True, False):
            torch.set_flush_denormal(flushes)
            print(*{np.count_nonzero(kw.add(x, x).view(np.int32)) / x.size for _ in range(20)})
    """
    assert run_python(script, KERNELWRIGHT_NUM_THREADS="3").split() == ["1.0", "0.0", "1.0"]


@pytest.mark.parametrize("count", ["0", "many", "2x"])
def test_a_bad_number_of_threads_is_explained(count):
    with pytest.raises(AssertionError, match=f"KERNELWRIGHT_NUM_THREADS must be.*'{count}'"):
        run_python(COUNTING + "digest()", KERNELWRIGHT_NUM_THREADS=count)


def test_python_threads_may_call_at_once():
    def total(value):
        return kw.sum(kw.add(np.zeros(1 << 18, np.float32), value)).item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(60))) == [value << 18 for value in range(60)]
