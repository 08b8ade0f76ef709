"""Each kernel and schedule of sm_90a agrees with its op's reference, and has no race."""

import re
from pathlib import Path

import kernelwright as kw
import pytest
from fakes.driver import BUILDS
from harness.installed import ROOT, run_python
from kernelwright_build.backends import BACKENDS
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import render
from kernelwright_build.simulator import ORDERS, simulate_package
from templates.ops.hopper_cases import CASES, DTYPES

pytestmark = pytest.mark.unsanitized("it tests simulated kernels")

# The trace of launches is sent to standard output, among the titles.
SCRIPT = """
    import os, sys
    sys.path += {paths}
    from templates.ops.hopper_cases import CASES
    os.dup2(1, 2)
    for order in {orders}:
        os.environ["KERNELWRIGHT_SIM_ORDER"] = order
        for title, case in CASES.items():
            if case.op == {name!r} and case.processors == {processors}:
                print("case:", title, flush=True)
                case.run()
"""


@pytest.mark.parametrize("name", DTYPES)
def test_the_cases_reach_every_kernel_and_pass_in_both_orders(name):
    (op,) = load_ops(ROOT / "templates" / "ops", [name], [ELEMENTS[DTYPES[name]]])
    built, site, cuda = Path(kw.__file__).parent, BUILDS / f"hopper-{name}", BACKENDS["cuda"]
    environment = simulate_package(built, [op], cuda, site, architecture="sm_90a")
    paths, cases = (
        [str(ROOT / "tool"), str(ROOT / "tests")],
        [c for c in CASES.values() if c.op == name],
    )

    def hoppers(text):
        return re.findall(rf"{name}_(hopper\w+|staging|merge)_{DTYPES[name]}\b", text)

    for processors in {case.processors for case in cases}:
        script = SCRIPT.format(paths=paths, orders=ORDERS, name=name, processors=processors)
        settings = {"KERNELWRIGHT_SIM_TRACE": "1", "KERNELWRIGHT_SIM_PROCESSORS": str(processors)}
        traces = run_python(script, **environment, **settings).split("case: ")[1:]
        wanted = [case.kernels.split() for case in cases if case.processors == processors]
        assert [hoppers(trace) for trace in traces] == wanted * len(ORDERS)
    every = hoppers(" ".join(kernel.symbol for kernel in render(op, cuda).kernels))
    assert {kernel for case in cases for kernel in case.kernels.split()} == set(every)
