"""Runs a GPU backend's kernel text on the CPU. docs/simulator.md describes it."""

from .libraries import compile_ops, compile_source, runtime_library
from .toolchain import sanitizer_environment

ORDERS = ("forward", "reverse")  # the values of KERNELWRIGHT_SIM_ORDER

__all__ = ["ORDERS", "compile_ops", "compile_source", "runtime_library", "sanitizer_environment"]
