"""A type checker knows each op's parameters, and that results are of the first array's library."""

import importlib.util
import re
import subprocess
import sys

import pytest
from harness import prerequisites

pytestmark = pytest.mark.unsanitized("it only runs mypy")

CALLER = """\
import kernelwright as kw
import numpy as np
from numpy.typing import NDArray

x: NDArray[np.float32] = np.ones((2, 3), np.float32)
y: NDArray[np.float32] = kw.layer_norm(kw.add(x, 1), x[0], eps=1e-3, out=x)
array: kw.Array = kw.sum(kw.gelu(kw.asarray(x), "tanh")[0], axis=(0,), keepdims=True)
shape: tuple[int, ...] = kw.cast(array, np.float16).numpy().shape
available: bool = kw.backends()[kw.backend()].available
kw.gelu(x, approximate="erf")  # wrong
kw.softmax(x, axis="last")  # wrong
kw.relu([1.0])  # wrong
kw.relu(x, x)  # wrong
kw.teleport(x)  # wrong
text: str = kw.relu(array)  # wrong
"""


def test_mypy_finds_exactly_the_wrong_calls(tmp_path):
    if importlib.util.find_spec("mypy") is None:
        prerequisites.missing("mypy is not installed")
    (tmp_path / "caller.py").write_text(CALLER)
    command = [sys.executable, "-m", "mypy", "--strict", "caller.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    found = set(re.findall(r"^(\S+:\d+): error", report, re.MULTILINE))
    lines = enumerate(CALLER.splitlines(), 1)
    assert found == {f"caller.py:{n}" for n, line in lines if line.endswith("# wrong")}, report
