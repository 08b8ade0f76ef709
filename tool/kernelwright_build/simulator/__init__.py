"""Runs a GPU backend's kernel text on the CPU. docs/internals/simulator.md describes it.

To check a package's ops on a backend, with neither the GPU nor its compiler:

    environment = simulate_package(installed / "my_ops", ops, BACKENDS["hip"], scratch)
    instances = [(op, dtype) for op in ops for dtype in op.dtypes(BACKENDS["hip"])]
    for outcome in check_simulated("my_ops", instances, "hip", environment):
        print(outcome)
"""

from .checking import ORDERS, Outcome, check_simulated
from .dialect import dialect_of
from .libraries import compile_ops, compile_source, runtime_library
from .places import lines_not_run
from .stand_in import simulate_package
from .toolchain import sanitizer_environment

__all__ = [
    "ORDERS",
    "Outcome",
    "check_simulated",
    "compile_ops",
    "compile_source",
    "dialect_of",
    "lines_not_run",
    "runtime_library",
    "sanitizer_environment",
    "simulate_package",
]
