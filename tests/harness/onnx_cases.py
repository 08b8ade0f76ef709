"""ONNX's node test cases, which the `onnx` package makes when one of its modules is imported."""

import importlib
from dataclasses import dataclass
from functools import cache

from harness import prerequisites


@dataclass(frozen=True)
class NodeCase:
    name: str
    inputs: list  # by the operator's positions, with None for one that is left out
    outputs: list
    attributes: dict  # only those that the node sets
    rtol: float
    atol: float


@cache
def node_cases(operator, module=None):
    """The cases of an operator such as "Gemm". `module` is its file, if that is not "gemm".

    Only that file is imported, in a small part of the time that `collect_testcases` takes. Call
    this inside a test, so that a process which runs none never imports ONNX.
    """
    try:
        onnx = importlib.import_module("onnx")
    except ImportError:
        prerequisites.missing("onnx is not installed")
    package = "onnx.backend.test.case.node"
    importlib.import_module(f"{package}.{module or operator.lower()}")
    cases = []
    for case in importlib.import_module(package)._NodeTestCases:
        node, *others = case.model.graph.node
        if node.op_type != operator or others or "_expanded" in case.name:
            continue
        ((inputs, outputs),) = case.data_sets
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        cases.append(
            NodeCase(
                case.name,
                _by_position(node.input, inputs),
                _by_position(node.output, outputs),
                {k: v.decode() if isinstance(v, bytes) else v for k, v in attributes.items()},
                case.rtol,
                case.atol,
            )
        )
    assert cases, f"onnx has no case of {operator}"
    return cases


def _by_position(names, arrays):
    given = iter(arrays)
    return [next(given) if name else None for name in names]
