"""Runs pytest, with these arguments, on a library that was built with KERNELWRIGHT_SANITIZE."""

import os
import sys

from harness.prerequisites import FULL
from kernelwright_build.simulator import sanitizer_environment


def environment():
    variables = sanitizer_environment()
    # An abort makes pytest show which test was running. NVIDIA's driver maps memory in the gap.
    variables["ASAN_OPTIONS"] += ":abort_on_error=1:protect_shadow_gap=0"
    # Python frees and allocates all the time: this much of that history is cheap to keep.
    variables["ASAN_OPTIONS"] += ":malloc_context_size=4:quarantine_size_mb=32"
    variables["UBSAN_OPTIONS"] = "abort_on_error=1:print_stacktrace=1"
    # Python's allocator hides the use of a freed object. Its debug form spoils such an object,
    # which catches most uses; plain malloc catches all, and makes Python three times slower.
    variables["PYTHONMALLOC"] = "malloc" if FULL else "debug"
    return variables | {"KERNELWRIGHT_TEST_SANITIZED": "1"}


if __name__ == "__main__":
    # A report goes straight to the file descriptor, and would be lost with the process if captured.
    command = [sys.executable, "-m", "pytest", "--capture=sys"]
    # xdist would give the test that ended a worker to the next one, over and over.
    command += ["--max-worker-restart=0", *sys.argv[1:]]
    os.execve(sys.executable, command, os.environ | environment())
