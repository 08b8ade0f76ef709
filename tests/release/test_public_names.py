"""What is public stays so. public_names.txt is the record."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest
from harness import prerequisites
from harness.shell import run

RECORD = Path(__file__).with_name("public_names.txt")


@pytest.fixture(scope="module")
def found():
    for name in ("torch", "mpi4py"):
        if importlib.util.find_spec(name) is None:
            prerequisites.missing(f"{name} is not installed")
    # In a process of its own, since importing runtime.mpi starts MPI.
    path = os.pathsep.join(sys.path)
    return run(sys.executable, RECORD.with_suffix(".py"), PYTHONPATH=path).stdout.splitlines()


def test_the_public_names_and_signatures_are_those_on_record(found):
    recorded = RECORD.read_text().splitlines()
    gone = [line for line in recorded if line not in found]
    assert not gone, "a public name stays in the code and the user docs, and its line may only grow"
    new = [line for line in found if line not in recorded]
    assert not new, "what is new is public for good: record it with public_names.py"
