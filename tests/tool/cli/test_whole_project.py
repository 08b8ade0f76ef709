"""A project at an awkward path, with Python of its own and ops that not every GPU can have."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from fakes.driver import FakeDriver
from harness import prerequisites
from harness.installed import GPUS
from harness.shell import TOOL, emptied, run

pytestmark = pytest.mark.xdist_group("whole_project")

AWKWARD = "a, b;c'd\"e $(touch f) ${g} `h` 100% é漢 |&<>[*?\\:#"
DECLARATION = """\
from __future__ import annotations

from dataclasses import dataclass

from kernelwright_build import Tensor, op


@dataclass
class Gain:
    value: float = 2


@op("T[n] -> T[n]", dtypes=["f32"]{options})
def {name}(x: Tensor) -> Tensor:
    return Gain().value * x
"""
NATIVE = """\
{first}
extern "C" __global__ void twice(const float* x, float* y, int n) {{
  const int i = blockIdx.x * 64 + threadIdx.x;
  {inside}
  if (i < n) y[i] = 2 * x[i];
}}
"""
PLAN = """\
#include "_threads.h"
void plan(Call& call) {{
  const View &x = call.array("x"), &y = call.array("result");
  const i32 n = x.shape[0];
  call.require(x.strides[0] == 1 && y.strides[0] == 1 && ({accepted}), "not for this kernel");
  call.launch(call.symbol("twice"), {{(n + kThreads - 1) / kThreads}}, {{kThreads}}, x, y, n);
}}
"""
OWN_PYTHON = {
    "__init__.py": '''\
"""My own words."""
from __future__ import annotations

from . import runtime
from .layers import Axpy


def axpy(x, y):
    return runtime.ops.axpy(x, y, a=10.0)
''',
    "layers.py": """\
import pathlib

from . import axpy


class Axpy:
    a = pathlib.Path(__file__).with_name("data").joinpath("a.bin").read_bytes()[0]

    def __call__(self, x, y):
        return axpy(x, y, a=self.a)
""",
}


def native(name, options="", first="", inside="", accepted="true"):
    return {
        f"{name}.py": DECLARATION.format(name=name, options=options),
        f"{name}.cuda.j2": NATIVE.format(first=first, inside=inside),
        f"{name}.plan.h": PLAN.format(accepted=accepted),
    }


OPS = {
    "_threads.h": "constexpr i32 kThreads = 64;\n",
    **native("with_cub", first="#include <cub/version.cuh>"),
    **native("picky", accepted="n % 2 == 0"),
    **native("never", accepted="n < 0"),
    **native(
        "hopper",
        ', architectures=["sm_90a"]',
        inside='asm volatile("wgmma.fence.sync.aligned;");',
    ),
    **native("recent", ', architectures=["compute_90"]', "static_assert(__CUDA_ARCH__ >= 900);"),
    "unreached.py": DECLARATION.format(name="unreached", options=""),
    "unreached.j2": '{% extends "map.j2" %}{% block body %}\nif (x == 7.25)\n'
    "  return sqrt(x * x * 4);\nreturn 2 * x;\n{% endblock %}",
    "rdna.py": DECLARATION.format(name="rdna", options=', architectures=["gfx1100", "sm_80"]'),
    "rdna.hip.j2": '{% extends "map.j2" %}{% block body %}'
    "static_assert(WARP == 32); return 2 * x;{% endblock %}",
}
CHECK = [
    *("check", "--simulate", "--dtype", "f32", "--effort", "quick", "--backends", "cuda,hip,cpu"),
    *("-DKERNELWRIGHT_CUDA=ON", "-DKERNELWRIGHT_HIP=ON", "-DKERNELWRIGHT_DTYPES=f32"),
    *("-DCMAKE_CUDA_ARCHITECTURES=80", "-DCMAKE_HIP_ARCHITECTURES=gfx942;gfx1100"),
    "-DKERNELWRIGHT_CPU_ARCHITECTURES=",
]


@pytest.fixture(scope="module")
def root():
    for compiler in ("nvcc", "clang++-20"):
        if not shutil.which(compiler):
            prerequisites.missing(f"{compiler} is not on the path")
    root = emptied("whole_project") / AWKWARD / "my-ops"
    run(*TOOL, "new", root)
    (root / "src/my_ops/data").mkdir(parents=True)
    (root / "src/my_ops/data/a.bin").write_bytes(b"\xff\xfe")
    for folder, files in (("ops", OPS), ("src/my_ops", OWN_PYTHON)):
        for name, text in files.items():
            (root / folder / name).write_text(text)
    return root


@pytest.fixture(scope="module")
def report(root):
    """Of a check that follows one which was killed as it configured, and left its children."""
    command = [*TOOL, *CHECK, "--verbose"]
    with subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE, text=True) as killed:
        next(line for line in killed.stderr if "CXX compiler identification" in line)
        killed.send_signal(signal.SIGKILL)
    return json.loads(run(*TOOL, *CHECK, "--json", cwd=root, status=1).stdout)


def verdicts(report, op):
    return {r["device"]: r["passed"] for r in report["results"] if r["op"] == op}


def in_package(root, script, **variables):
    site = (root / "build/trial/site").resolve()
    script = f"import sys; sys.path.insert(0, {str(site)!r})\nimport my_ops, numpy as np\n{script}"
    return run(sys.executable, "-c", script, **variables).stdout.splitlines()


def test_a_projects_path_is_only_ever_text(root, report):
    assert verdicts(report, "axpy") == {"cuda": True, "hip": True, "cpu": True}
    assert [path.name for path in root.parents[1].iterdir()] == [AWKWARD]
    assert not [*root.rglob("f"), *(root / "build/trial").resolve().rglob("f")]


def test_a_projects_own_python_is_shipped_and_may_wrap_an_op(root, report):
    script = """
x = np.float32([1])
print(my_ops.__doc__, my_ops.Axpy()(x, x), my_ops.axpy(x, x), my_ops.picky.__module__, sep="\\n")
"""
    assert in_package(root, script) == ["My own words.", "[256.]", "[11.]", "my_ops"]
    assert (root / "src/my_ops/__init__.py").read_text() == OWN_PYTHON["__init__.py"]


def test_an_op_that_the_simulator_cannot_run_is_skipped_with_its_line(root, report):
    assert report["skipped"].keys() == {
        "with_cub on cuda (simulated)",
        "hopper on cuda (simulated)",
    }
    assert f"{root}/ops/with_cub.cuda.j2:1: " in report["skipped"]["with_cub on cuda (simulated)"]
    assert verdicts(report, "with_cub") == verdicts(report, "hopper") == {}


def test_a_line_that_no_case_ran_is_listed(root, report):
    line = {"op": "unreached", "file": f"{root}/ops/unreached.j2", "line": 3, "whole": True}
    assert line in report["not_run"]
    assert {(entry["op"], entry["line"]) for entry in report["not_run"]} == {("unreached", 3)}


def test_a_plan_may_refuse_calls_but_not_every_one(report):
    assert (verdicts(report, "picky"), verdicts(report, "never")) == (
        {"cuda": True},
        {"cuda": False},
    )
    (difference,) = next(r for r in report["results"] if r["op"] == "never")["differences"]
    assert "refused every call" in difference["problem"]
    assert "not for this kernel" in difference["problem"]


def test_an_op_is_compiled_and_simulated_for_the_architectures_that_it_names(root, report):
    assert (verdicts(report, "recent"), verdicts(report, "rdna")) == ({"cuda": True}, {"hip": True})
    images = root / "build/trial/site/my_ops/runtime/images"
    built = {op: set() for op in ("axpy", "hopper", "recent", "rdna")}
    for backend in ("cuda", "hip"):
        for image in json.loads((images / f"{backend}.json").read_text()):
            built.get(image["op"], set()).add(image["architecture"])
    assert built == {
        "axpy": {"sm_80", "compute_80", "gfx942", "gfx1100"},
        "hopper": {"sm_90a"},
        "recent": {"compute_90"},
        "rdna": {"gfx1100"},
    }
    assert "sm_90a" in run(*TOOL, "inspect", images.parents[1]).stdout


COVERED = """
for device in {devices}:
    x = my_ops.asarray(np.float32([1, 2]), device)
    for op in (my_ops.picky, my_ops.hopper, my_ops.recent):
        try:
            print(device, op.__name__, op(x).numpy().tolist() if {runs} else op(x).shape)
        except my_ops.NotCovered as lack:
            print(device, lack)
"""


def test_an_op_for_hopper_is_not_covered_on_another_architecture(root, report):
    driver = FakeDriver.build("cuda", "libcuda.cpp", "libcuda.so.1", [], name="whole-project")
    settings = {f"KW_FAKE_CAPABILITY_{n}": number for n, number in enumerate((86, 90, 100))}
    settings |= {"KW_FAKE_DEVICES": 3, "KW_FAKE_DRY": 1, **driver.environment}
    script = COVERED.format(devices=["cuda:0", "cuda:1", "cuda:2"], runs=False)
    assert [line for line in in_package(root, script, **settings) if "(2,)" not in line] == [
        "cuda:0 hopper: there is no kernel for sm_86; there are ones for sm_90a",
        "cuda:0 recent: there is no kernel for sm_86; there are ones for compute_90",
        "cuda:2 hopper: there is no kernel for sm_100; there are ones for sm_90a",
    ]


@pytest.mark.gpu
@pytest.mark.skipif("cuda" not in GPUS, reason="there is no NVIDIA GPU")
def test_an_op_for_hopper_runs_on_hopper(root, report):
    if "sm_90" not in in_package(root, "print(my_ops.backends()['cuda'].detail)")[0]:
        pytest.skip("the GPU is no Hopper")
    printed = in_package(root, COVERED.format(devices=["cuda"], runs=True))
    assert printed == [f"cuda {op} [2.0, 4.0]" for op in ("picky", "hopper", "recent")]


def test_a_mistake_fails_its_op_alone_whatever_a_killed_check_left(root, report):
    (half_removed,) = (root / "build/trial").glob("simulated-cuda/sm_80/my_ops/runtime/simulated")
    shutil.rmtree(half_removed)
    template = root / "ops/picky.cuda.j2"
    template.write_text(NATIVE.format(first="#ifndef __NVCC__\nint a = b;\n#endif", inside=""))
    try:
        printed = run(*TOOL, *CHECK, "--backends", "cuda", cwd=root, status=1).stdout
    finally:
        template.write_text(OPS["picky.cuda.j2"])
    rows = dict(line.split(maxsplit=1) for line in printed.partition("\n\n")[0].splitlines())
    assert (rows["axpy"], rows["picky"], rows["with_cub"]) == ("ok", "FAILED in f32", "skipped")
    assert f"{template}:2: error: " in printed
