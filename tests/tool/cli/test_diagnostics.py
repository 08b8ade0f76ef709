import shutil
import subprocess

import pytest
from harness import prerequisites
from kernelwright_build import resources
from kernelwright_build.cli.diagnostics import explain

COMPILERS = {
    "cpu": ["c++", "-xc++", "-std=c++17", "-fsyntax-only", f"-I{resources.CSRC}", "-DKW_LEVEL=a"],
    "hip": ["clang++-20", "-xhip", "-fsyntax-only", "-nogpuinc", "-nogpulib", "--cuda-device-only"],
    "cuda": ["nvcc", "-x", "cu", "-std=c++17", "-ptx"],
}
UNORDERED = """\
{% extends "map.j2" %}
{% block functions %}struct Pair { acc a, b; };{% endblock %}
{% block body %}
return isinf(Pair{x, y});
{% endblock %}
"""


@pytest.mark.parametrize("backend", COMPILERS)
def test_an_error_in_a_dialect_is_shown_at_the_line_that_led_to_it(command, project, backend):
    if not shutil.which(COMPILERS[backend][0]):
        prerequisites.missing(f"{COMPILERS[backend][0]} is not on the path")
    template = project / "ops" / "axpy.j2"
    template.write_text(UNORDERED)
    source = command("render", "axpy", "--backend", backend, "--dtypes", "f16,f32", "--lines").out
    (project / "source").write_text(source)
    done = subprocess.run([*COMPILERS[backend], "source"], capture_output=True, text=True)
    error, quoted = explain(done.stderr, project / "ops").split("\n")
    assert error.startswith(f"{template}:4: error: ")
    assert "(in dialects/portable.h:" in error
    assert quoted == "    4 | return isinf(Pair{x, y});"


def test_an_error_is_shown_once_with_its_line_whichever_compilers_met_it(tmp_path):
    template = tmp_path / "my op (new).j2"
    template.write_text("first\nreturn y;\n")
    output = (
        "FAILED: op.o\n"
        f"{template}:2:8: error: 'y' was not declared in this scope\n"
        f'{template}(2): error: identifier "y" is undefined\n'
        "skeletons/map.j2:10:1: error: expected ';'\n"
    )
    assert explain(output) == (
        f"{template}:2: error: 'y' was not declared in this scope\n    2 | return y;"
    )


def test_other_failures_are_shown_without_their_long_commands():
    output = f"[1/2] Building\nFAILED: op.o\nc++ {'-Iwherever ' * 80}\nld: cannot find -lm\n"
    assert explain(output) == "FAILED: op.o\nld: cannot find -lm"
