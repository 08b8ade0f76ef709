"""Works a fake driver's ledger (ledger.h), from inside a process that runs on that driver."""

import collections
import ctypes
import os


class Control:
    def __init__(self):
        self.library = ctypes.CDLL(os.environ["KW_FAKE_LIBRARY"])
        self.library.kw_fake_counts.restype = ctypes.c_char_p

    def fail(self, function, code, skipped=0):
        """Makes one call of a function return `code`: the one after `skipped` more."""
        self.library.kw_fake_fail(function.encode(), code, skipped)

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
