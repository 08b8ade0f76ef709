"""Has daemon threads at work when Python exits."""

import sys
import threading
import time


class Lingering:
    """Its end, late in Python's, lets the threads come back for Python's lock."""

    def __del__(self, sleep=time.sleep):
        sleep(0.2)


def exit_during(*works):
    def repeat(work, has_run):
        while True:
            work()
            has_run.set()

    for work in works:
        has_run = threading.Event()
        threading.Thread(target=repeat, args=(work, has_run), daemon=True).start()
        assert has_run.wait(120)
    sys.lingering = Lingering()
