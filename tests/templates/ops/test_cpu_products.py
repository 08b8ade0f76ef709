"""Each way in which the CPU divides and reads a product gives the exact result."""

import os
from pathlib import Path

import kernelwright as kw
import pytest
from harness.installed import ROOT, run_python
from harness.prerequisites import FULL

LEVELS = kw.backends()["cpu"].architectures
CHECKS = Path(__file__).with_name("product_checks.py")


@pytest.mark.parametrize(
    ("level", "threads"),
    [(level, threads) for level in LEVELS for threads in (1, 2, 7)]
    if FULL
    else [(LEVELS[0], 1), (LEVELS[-1], 7)],
)
def test_products_of_integers_are_exact(level, threads):
    paths = [*filter(None, [os.environ.get("PYTHONPATH")]), ROOT / "tests", ROOT / "tool"]
    run_python(
        CHECKS.read_text(),
        KERNELWRIGHT_CPU_LEVEL=level,
        KERNELWRIGHT_NUM_THREADS=str(threads),
        PYTHONPATH=os.pathsep.join(map(str, paths)),
    )
