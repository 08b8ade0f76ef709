"""What a declaration's backward may be, what of it a wheel gets, and how it is checked."""

import textwrap
from types import SimpleNamespace

import numpy as np
import pytest
from kernelwright_build.check import check_op
from kernelwright_build.dtypes import ELEMENTS
from kernelwright_build.errors import AuthorError
from kernelwright_build.library import load_ops

SCALE = """
@op("T[..., n], T[n] -> T[..., n]", backward=backward)
def scale(x: Tensor, weight: Tensor) -> Tensor:
    return x * weight
"""


@pytest.fixture
def declare(tmp_path):
    """Gives the op `scale`, with the backward that some source defines."""

    def load(source, declaration=SCALE, **modules):
        for name, text in modules.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(text))
        imports = "import math\nimport numpy as np\nfrom kernelwright_build import *\n"
        (tmp_path / "scale.py").write_text(imports + textwrap.dedent(source) + declaration)
        (tmp_path / "scale.j2").write_text('{% extends "map.j2" %}')
        return load_ops(tmp_path)[0]

    return load


def test_a_backward_is_copied_with_what_it_uses_and_nothing_else(declare):
    source = '''
        from _halving import half as halved

        LIMITS, UNUSED = (-math.inf, "\\n\\"'"), np.ones(3)

        def backward(ops: Ops, grad: Tensor, weight: Tensor, n: int) -> tuple[Tensor, None]:
            """Two lines
            of documentation."""
            return [halved(ops.scale(grad, weight)) for _ in range(n)], LIMITS
    '''
    halving = """
        import math as maths
        FACTOR = 0.5
        def half(x, by=FACTOR, *, power=1): return x * maths.pow(by, power)
    """
    backward = declare(source, _halving=halving).declaration.backward
    assert (backward.takes, backward.calls) == (("weight", "n"), ("scale",))
    copied = {}
    exec(f"if True:\n{textwrap.indent(backward.source, '    ')}", copied)
    found = copied["backward"](SimpleNamespace(scale=lambda a, b: a * b), 3, 4, 2)
    assert found == ([6, 6], (-np.inf, "\n\"'"))
    assert "UNUSED" not in copied


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("backward = 'mul'", "backward is a function, not 'mul'"),
        ("backward = lambda ops, grad: grad", "top-level def"),
        ("def backward(grad): ...", r"starts backward\(ops, grad"),
        ("def backward(ops, grad, *rest): ...", r"no \* or /"),
        (
            "def backward(ops, grad, y): ...",
            "takes y, which is none of x, weight, result, n, needed",
        ),
        ("def backward(ops, grad): return np.exp(grad)", "cannot use np"),
        ("def backward(ops, grad): return ops.mul(grad, 2)", "calls mul, which is no op"),
        ("def backward(ops, grad): return scale(grad, 2)", "cannot use scale"),
        ("def backward(ops, grad):\n import torch", "cannot import"),
        ("from os.path import join\ndef backward(ops, grad): return join()", "cannot use join"),
        ("def f(x=[]): ...\ndef backward(ops, grad): return f()", "default that is no constant"),
    ],
)
def test_a_mistake_is_explained_in_the_authors_file(declare, source, message):
    with pytest.raises(AuthorError, match=message) as raised:
        declare(source)
    assert raised.value.path.name == "scale.py"


def test_an_op_that_updates_in_place_has_no_backward(declare):
    with pytest.raises(AuthorError, match="in place cannot have a backward"):
        declare("def backward(ops, grad): ...", SCALE.replace("x: Tensor", "x: InPlace"))


@pytest.mark.parametrize(
    ("gradients", "problem"),
    [
        ("ops.scale(grad, weight), grad * x", None),
        ("grad * weight, None", None),
        ("grad * weight, grad * x * 1.001", "the gradient of weight gives a slope of"),
        ("grad, grad * x", "the gradient of x gives a slope of"),
        ("grad * weight * math.nan, grad * x", "the gradient of x gives a slope of nan"),
        ("None, None", "gives no gradient"),
        ("grad * weight", "gives 1 gradient(s) for x, weight"),
        ("grad.unsqueeze(0), None", "the backward raised AttributeError"),
    ],
)
def test_the_checker_compares_a_backward_with_the_references_slope(declare, gradients, problem):
    def scale(x, weight, out=None):
        with np.errstate(invalid="ignore"):
            return np.multiply(x, weight, out=out)

    declared = declare(f"def backward(ops, grad, x, weight): return {gradients}")
    package = SimpleNamespace(scale=scale)
    differences = check_op(package, declared, ELEMENTS["f32"], "cpu", effort="quick")
    assert problem in differences[0].fault.problem if problem else not differences
