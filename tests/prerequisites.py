"""What a test does when this machine lacks a compiler or a package, and how much is tested."""

import os

import pytest

FULL = os.environ.get("KERNELWRIGHT_TEST_FULL") == "1"
# Whether the library was built with KERNELWRIGHT_SAMPLE, as .ci/run builds it.
SAMPLE = os.environ.get("KERNELWRIGHT_TEST_SAMPLE") == "1"
# Whether it was built with KERNELWRIGHT_SANITIZE, and the tests were started by sanitized.py.
SANITIZED = os.environ.get("KERNELWRIGHT_TEST_SANITIZED") == "1"


def missing(reason):
    """Skips the test; where everything is meant to be installed, fails it."""
    if os.environ.get("KERNELWRIGHT_TEST_STRICT") == "1":
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)
