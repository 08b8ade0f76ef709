"""Forks, for scripts that run in a process of their own."""

import os
import signal
import sys
import traceback

PATIENCE = 120  # seconds, after which a child that hangs is ended


def in_child(function, *arguments):
    """Calls a function in a forked child, and fails if that does."""
    if (child := os.fork()) == 0:
        signal.alarm(PATIENCE)
        try:
            function(*arguments)
        except BaseException:
            traceback.print_exc()
            sys.stderr.flush()
            os._exit(1)
        os._exit(0)
    assert_ends_well(child, function.__name__, *arguments)


def assert_ends_well(child, *about):
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code == 0, f"a child ended with {code}: {about}"
