"""Tells whether a call lets go of Python's lock, by whether another thread gets to run."""

import contextlib
import sys
import threading
import time


@contextlib.contextmanager
def bystander(step):
    """Has a thread repeat `step`, which it can do only while this one lets go of the lock."""

    def repeat():
        while not stop.wait(1e-4):
            if has_begun:
                step()

    stop, has_begun, interval = threading.Event(), False, sys.getswitchinterval()
    thread = threading.Thread(target=repeat)
    sys.setswitchinterval(1000)
    thread.start()
    has_begun = True
    try:
        yield
    finally:
        has_begun = False
        stop.set()
        thread.join()
        sys.setswitchinterval(interval)


def lets_others_run(call, patience=20):
    """The other thread may miss a chance, so the call is repeated for up to `patience` seconds."""
    steps, end = [], time.monotonic() + patience
    with bystander(lambda: steps.append(None)):
        while not steps and time.monotonic() < end:
            call()
        return bool(steps)
