"""An author's project from the first release, which uses each public skeleton, block and name.

It is never edited: if a change breaks it, the change is wrong. New features get a new project.
"""

import hashlib
import json

import pytest
from harness import prerequisites
from harness.installed import run_python
from harness.shell import ROOT, TOOL, run
from harness.source_lines import origins
from kernelwright_build.backends import BACKENDS
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import render
from kernelwright_build.skeletons import SKELETONS

pytestmark = pytest.mark.xdist_group("frozen")

PROJECT = ROOT / "tests" / "release" / "frozen"
BUILD = ROOT / "build" / "tests" / "frozen"
DIGEST = "3d63692f5f12470ac66c0131c8f978cb283505256ab92cb1a96e416446806f77"
OPS = load_ops(PROJECT / "ops")
CHECKED = tuple(BACKENDS) if prerequisites.FULL else ("cpu", "cuda")
EVERY_COMPILER = [f"-DKERNELWRIGHT_{name}=AUTO" for name in ("CUDA", "HIP", "METAL")]


@pytest.fixture(scope="module")
def report():
    options = ["--backends", ",".join(CHECKED), "--dtypes", "f32", "--effort", "quick", "--json"]
    options += EVERY_COMPILER if prerequisites.FULL else ["-DKERNELWRIGHT_CPU_ARCHITECTURES="]
    return json.loads(run(*TOOL, "check", "-C", PROJECT, "--build-dir", BUILD, *options).stdout)


def test_the_frozen_project_has_not_been_edited():
    digest = hashlib.sha256()
    for path in sorted([*PROJECT.glob("*.t*"), *PROJECT.glob("ops/*.*")]):
        digest.update(path.name.encode() + path.read_text().encode())
    assert digest.hexdigest() == DIGEST


def test_the_frozen_project_has_each_public_skeleton_and_native_code():
    used = {skeleton and skeleton.name for op in OPS for skeleton in op.skeletons}
    later = {"tile", "attention", "matmul", "convolution"}
    assert used == {None, *SKELETONS} - later


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.name)
def test_each_statement_of_a_frozen_op_reaches_every_backend(op):
    for name, implementation in op.implementations.items():
        template = implementation.template
        path = template if implementation.skeleton else template.with_name(f"{op.name}.cu")
        lines = enumerate(path.read_text().splitlines(), 1)
        statements = {(str(path), number) for number, line in lines if ";" in line}
        assert statements
        assert statements <= origins(render(op, BACKENDS[name]).text, ";")


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.name)
def test_a_frozen_op_agrees_with_its_reference(report, op):
    own = [result for result in report["results"] if result["op"] == op.name]
    passed = {result["device"].partition(":")[0] for result in own if result["passed"]}
    assert passed == set(CHECKED) & set(op.implementations)


def test_the_frozen_wheel_compiles_and_differentiates_beside_the_library(report):
    script = f"""
import sys
sys.path.insert(0, {str(BUILD / "trial" / "site")!r})
import frozen_ops, kernelwright as kw, torch

def loss(x, scale):
    return kw.sum(frozen_ops.gate(x, scale, slope=0.5))

for function in (loss, torch.compile(loss, fullgraph=True, dynamic=True, backend="aot_eager")):
    x, scale = (torch.tensor(values, requires_grad=True) for values in ([[-1.0, 3]], [2.0, 2]))
    print([grad.tolist() for grad in torch.autograd.grad(function(x, scale), (x, scale))])
"""
    printed = run_python(script).splitlines()
    assert printed == ["[[[1.0, 2.0]], [-0.5, 3.0]]"] * 2
