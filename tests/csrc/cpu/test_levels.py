"""Each instruction-set level that this processor has gives right results."""

import os
import platform
import subprocess
import sys

import pytest
from harness import authored
from harness.installed import run_python

pytestmark = [authored.shares_the_build, pytest.mark.unsanitized("it builds another package")]

LEVELS = {"x86_64": ["sse2", "avx2", "avx512"]}.get(platform.machine(), ["neon"])


def environment(level):
    authored.package()
    paths = [authored.SITE, *filter(None, [os.environ.get("PYTHONPATH")])]
    return {"KERNELWRIGHT_CPU_LEVEL": level, "PYTHONPATH": os.pathsep.join(map(str, paths))}


@pytest.mark.parametrize("level", LEVELS)
def test_a_level_passes_the_checks_of_conversions_maths_and_skeletons(level):
    detail = "import authored_ops; print(authored_ops.backends()['cpu'].detail)"
    if level not in run_python(detail, **environment(level)):
        assert level != LEVELS[0]
        pytest.skip(f"this processor lacks {level}")
    checks = authored.ROOT / "tests" / "csrc" / "cpu" / "level_checks.py"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", checks]
    done = subprocess.run(
        command, env=os.environ | environment(level), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_an_unknown_level_is_explained():
    script = "import authored_ops, numpy; authored_ops.sum(numpy.ones(3))"
    with pytest.raises(AssertionError, match=f"KERNELWRIGHT_CPU_LEVEL must be one of {LEVELS[0]}"):
        run_python(script, **environment("mmx"))
