"""Follows the tutorial in a new environment, and then goes on using the project that it made.

On that page an `sh` block is run. A block whose first line names a file under ops/ is written
there, and any other `python` block is run. A `text` block is part of the last block's output, in
which "..." stands for anything.
"""

import json
import re
import shlex
import sys
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest
from harness import prerequisites
from harness.shell import ROOT, copy_checkout, emptied, run

pytestmark = pytest.mark.xdist_group("tutorial")

PAGE = ROOT / "docs" / "authoring" / "tutorial.md"
_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_FILE = re.compile(r"\{?# (ops/\S+)")
# Every GPU architecture would treble the time to build, and test_release.py compiles for them.
_FEWER = {"HIPCXX": "absent", "CMAKE_ARGS": "-DCMAKE_CUDA_ARCHITECTURES=80"}
_SETTINGS = {} if prerequisites.FULL else _FEWER


class Terminal:
    """A shell whose folder, and activated environment, last from one command to the next."""

    def __init__(self, folder):
        self.folder = folder
        self.activation = f'PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"'

    def __call__(self, line, status=0):
        if line.startswith("cd "):
            self.folder = (self.folder / line[3:]).resolve()
        elif line.startswith(". "):
            self.activation = f". {shlex.quote(str(self.folder / line[2:]))}"
        else:
            script = f"{self.activation} && {line}"
            return run("bash", "-c", script, cwd=self.folder, status=status, **_SETTINGS)


@pytest.fixture(scope="module")
def followed():
    """The terminal afterwards, and each output that the page shows beside the real one."""
    prerequisites.package_index()
    terminal = Terminal(copy_checkout(emptied("tutorial") / "with spaces" / "kernelwright"))
    shown, output = [], ""
    for language, text in _BLOCK.findall(PAGE.read_text()):
        if file := _FILE.match(text):
            (terminal.folder / file[1]).write_text(text)
        elif language == "python":
            output = terminal(shlex.join(["python", "-c", text])).stdout
        elif language == "text":
            shown.append((text, output))
        else:
            done = [terminal(line, int(line.endswith("# fails"))) for line in text.splitlines()]
            output = "".join(process.stdout for process in done if process)
    return terminal, shown


@pytest.fixture
def terminal(followed):
    """Whatever a test does to the ops is undone."""
    terminal = followed[0]
    files = {path: path.read_bytes() for path in (terminal.folder / "ops").iterdir()}
    yield terminal
    for path in (path for path, content in files.items() if path.read_bytes() != content):
        path.write_bytes(files[path])


def edit(terminal, name, old, new):
    path = terminal.folder / "ops" / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_commands_print_what_the_page_shows(followed):
    assert followed[1]
    for shown, output in followed[1]:
        assert re.search(".*".join(map(re.escape, shown.strip().split("..."))), output), output


def test_a_failure_comes_with_a_command_that_repeats_it(terminal):
    edit(terminal, "scale_shift.j2", "slope * v", "slope * x")
    command = "kernelwright check scale_shift --backend hip --dtype f32 --json"
    report = json.loads(terminal(command, status=1).stdout)
    difference = report["results"][0]["differences"][0]
    again = json.loads(terminal(f"{difference['repeat']} --json", status=1).stdout)
    assert not report["passed"]
    assert again["results"][0]["differences"] == [difference]


@pytest.mark.parametrize("command", ["check scale_shift", "build"])
def test_a_compile_error_is_shown_once_at_the_templates_line(terminal, command):
    edit(terminal, "scale_shift.j2", "slope * v", "slop * v")
    said = terminal(f"kernelwright {command}", status=1).stderr
    place = f"{terminal.folder}/ops/scale_shift.j2:5: error: "
    assert said.count(place) == 1
    assert "    5 | return v > 0 ? v : slop * v;" in said


def test_bench_reports_consistent_figures_and_draws_them(terminal):
    command = "kernelwright bench scale_shift --dtype f16,f64 --set ...=3x5 --set n=64 --json"
    half, double = json.loads(terminal(f"{command} --backend cpu --plot chart.svg").stdout)
    assert half["shape"] == [3, 5, 64]
    assert half["bytes_per_second"] * half["seconds"] == pytest.approx(2 * 64 * (15 + 2 + 15))
    assert double["bytes_per_second"] * double["seconds"] == pytest.approx(8 * 64 * (15 + 2 + 15))
    assert half["reference_seconds"] > 0
    assert "scale_shift f64 cpu" in xml.parse(terminal.folder / "chart.svg").getroot().itertext()


def test_the_wheel_is_small_and_needs_only_numpy(terminal):
    (wheel,) = (terminal.folder / "dist").glob("*.whl")
    assert wheel.stat().st_size < 1_500_000
    assert sys.platform != "linux" or "manylinux" in wheel.name
    assert "Requires: numpy\n" in terminal("pip show my-ops").stdout
    from_wheel = terminal("kernelwright inspect --json dist/*.whl").stdout
    assert terminal("kernelwright inspect --json my_ops").stdout == from_wheel


SMALL = (
    "CMAKE_ARGS='-DKERNELWRIGHT_CUDA=OFF -DKERNELWRIGHT_HIP=OFF -DKERNELWRIGHT_OPS=axpy "
    "-DKERNELWRIGHT_DTYPES=f32'"
)
AWKWARD_DOC = 'Say """hi""" \\n \\N{x} {{ 1 }} */ ± é 漢 🙂, and end with a quote: "'
THEIR_AXPY = f"""\ufefffrom kernelwright_build import Tensor, op\r
@op("T[...], T[...] -> T[...]")\r
def axpy(x: Tensor, y: Tensor) -> Tensor:\r
    {AWKWARD_DOC!r}\r
    return x - y\r
"""
THEIR_BODY = '{% extends "map.j2" %}\r\n{% block body %}\r\nreturn x - y;\r\n{% endblock %}\r\n'


def test_two_authors_wheels_share_a_process_and_take_each_others_arrays(terminal):
    """The second is built in isolation, through its sdist, and has an op of the same name."""
    terminal("kernelwright new ../their-ops")
    (terminal.folder / "../their-ops/ops/axpy.py").write_text(THEIR_AXPY, encoding="utf-8")
    (terminal.folder / "../their-ops/ops/axpy.j2").write_text(THEIR_BODY)
    terminal(f"pip install build && {SMALL} python -m build ../their-ops")
    terminal("pip install ../their-ops/dist/*.whl")
    script = """
import json, numpy as np, my_ops, their_ops
mine = my_ops.asarray(np.float32([1, 2]), "cpu")
theirs = their_ops.asarray(np.float32([5, 7]), "cpu")
added, subtracted = my_ops.axpy(mine, theirs), their_ops.axpy(theirs, mine)
assert (type(added), type(subtracted)) == (my_ops.Array, their_ops.Array)
assert my_ops.Array is not their_ops.Array and not their_ops.backends()["cuda"].compiled
their_ops.axpy(added, subtracted, out=mine)
values = [array.numpy().tolist() for array in (added, subtracted, mine)]
print(json.dumps([*values, their_ops.axpy.__doc__]))
"""
    *values, doc = json.loads(terminal(shlex.join(["python", "-c", script])).stdout)
    assert values == [[6, 9], [4, 5], [2, 4]]
    assert doc == AWKWARD_DOC


def test_an_editable_install_works_and_check_is_not_misled_by_it(terminal):
    terminal(f"{SMALL} pip install --no-build-isolation -e .")
    terminal("pytest tests/test_ops.py::test_axpy_scales_x_and_adds_y")
    assert list(json.loads(terminal("kernelwright inspect --json my_ops").stdout)["ops"]) == [
        "axpy"
    ]
    # The installed package lacks this op, so only check's own build can pass.
    terminal("kernelwright check scale_shift --backend cpu --dtype f32")
