"""compute_sanitizer.py reaches every kernel, and passes on what the sanitizer finds."""

import os
import subprocess
import sys

import pytest
from fakes.driver import require_backend
from harness.installed import ROOT
from scripts.compute_sanitizer import report

pytestmark = pytest.mark.unsanitized("it builds a library, and runs no kernel")


def test_the_sanitizers_calls_launch_every_kernel_of_the_images(tmp_path):
    require_backend("cuda")
    script = ROOT / "tests" / "scripts" / "compute_sanitizer.py"
    done = subprocess.run(
        [sys.executable, script, "--tool=dry", "--jobs=1", f"--logs={tmp_path}"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


CALL = "========= COMPUTE-SANITIZER\ncall add f32 @n=1\nlaunched 0.001 add_dense_f32/256/0\n"
CLEAN = "========= RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)\n"


@pytest.mark.parametrize(
    ("log", "status", "kernels", "said"),
    [
        (CALL + CLEAN, 0, ["add_dense_f32"], None),
        (CALL + CLEAN, 0, ["add_dense_f32", "add_tiled_f32"], "never launched: add_tiled_f32"),
        (CALL + "========= Warning: Race reported\n", 0, [], "call add f32 @n=1\n    ========= W"),
        (CALL, -11, [], "exit status -11"),
    ],
    ids=["clean", "missed", "warning", "crash"],
)
def test_only_a_clean_log_of_every_kernel_passes(tmp_path, capsys, log, status, kernels, said):
    (tmp_path / "log").write_text(log)
    passed = report("racecheck", [(tmp_path / "log", status)], dict.fromkeys(kernels))
    assert passed == (said is None)
    assert (said or "clean in 1 calls") in capsys.readouterr().out
