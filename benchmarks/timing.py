"""Times rivals in alternation, so that throttling and noise fall on all of them alike."""

import ctypes
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial

import torch

Work = Callable[[], object]


def as_graph(work: Work) -> Work:
    """The same work on the device, without the host's time to launch it."""
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return partial(graph.replay)


def on_gpu(rivals: Sequence[Work], rounds: int = 7, calls: int = 5) -> list[float]:
    """The median seconds of device time for one call of each rival."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds):
        for work, record in zip(rivals, times, strict=True):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            work()  # keeps the device busy while the timed calls are queued
            start.record()
            for _ in range(calls):
                work()
            end.record()
            end.synchronize()
            record.append(start.elapsed_time(end) / calls / 1e3)
    return [statistics.median(record) for record in times]


def on_cold_gpu(rivals: Sequence[Work], rounds: int = 15) -> list[float]:
    """The median seconds of device time for one call of each rival, with nothing of its in L2."""
    ballast = torch.empty(2**27, device="cuda")
    events = [
        [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(rounds)]
        for _ in rivals
    ]
    for turn in range(rounds):
        for work, record in zip(rivals, events, strict=True):
            ballast.sum()  # a read leaves L2 nothing to write back, and hides the launch
            record[turn][0].record()
            work()
            record[turn][1].record()
    torch.cuda.synchronize()
    return [statistics.median(a.elapsed_time(b) for a, b in record) / 1e3 for record in events]


def on_host(
    rivals: Sequence[Work],
    rounds: int,
    calls: int,
    settle: Work = lambda: None,
    pause: float = 0.02,
) -> list[float]:
    """The median wall-clock seconds for one call of each rival. `settle` ends each round."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds):
        for work, record in zip(rivals, times, strict=True):
            time.sleep(pause)  # lets the other side's threads stop spinning
            work()
            start = time.perf_counter()
            for _ in range(calls):
                work()
            settle()
            record.append((time.perf_counter() - start) / calls)
    return [statistics.median(record) for record in times]


def keep_freed_memory() -> None:
    """Otherwise glibc returns some results' pages, and which rival faults them in is chance."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, most_mappings = -1, -4
        for option, value in (trim_threshold, 2**31 - 1), (most_mappings, 0):
            ctypes.CDLL(None).mallopt(option, value)


def on_this_thread(rivals: Sequence[Work], rounds: int = 5, long: float = 0.01) -> list[float]:
    """The least processor seconds for one call of each rival, which must use no other thread.

    Other processes disturb this less than they do the clock. A rival that has had `long` seconds
    for each round sits out the rest.
    """
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds):
        for work, record in zip(rivals, times, strict=True):
            for _ in range(2 * (sum(record) < long * rounds)):  # the second has warm caches
                start = time.thread_time()
                work()
                record.append(time.thread_time() - start)
    return [min(record) for record in times]


def processes(programs: Sequence[str], rounds: int) -> list[float]:
    """The median seconds from starting Python to the end of each program, before it cleans up."""
    times: list[list[float]] = [[] for _ in programs]
    for _ in range(rounds):
        for program, record in zip(programs, times, strict=True):
            command = [sys.executable, "-c", f"{program}\nimport time; print(time.time())"]
            start = time.time()
            record.append(float(subprocess.check_output(command)) - start)
    return [statistics.median(record) for record in times]
