"""Works a fake driver's ledger (ledger.h), from inside a process that runs on that driver."""

import collections
import ctypes
import os
import threading
import time


class Control:
    def __init__(self):
        self.library = ctypes.CDLL(os.environ["KW_FAKE_LIBRARY"])
        self.library.kw_fake_counts.restype = ctypes.c_char_p

    def fail(self, function, code, skipped=0, times=1):
        """Makes `times` calls of a function return `code`: those after `skipped` more."""
        self.library.kw_fake_fail(function.encode(), code, skipped, times)

    def hold_a_thread_in(self, function, work):
        """Starts a daemon thread on `work`, and returns once that is in a slow `function`."""
        self.library.kw_fake_is_delaying.restype = ctypes.c_bool
        self.library.kw_fake_delay(function.encode())
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        while not self.library.kw_fake_is_delaying():
            assert thread.is_alive() or self.library.kw_fake_is_delaying()
            time.sleep(0.001)
        return thread

    def calls(self):
        """How often each function has been called."""
        return self._counts(live=False)

    def live(self):
        """How many objects of each kind have been made and not destroyed."""
        return self._counts(live=True)

    def _counts(self, live):
        lines = self.library.kw_fake_counts(live).decode().splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines)
        return collections.Counter({name: int(count) for name, count in pairs})
