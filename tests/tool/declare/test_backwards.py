"""What a declaration's backward may be, what of it a wheel gets, and how it is checked."""

import importlib
import textwrap
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from harness import prerequisites
from kernelwright_build.check import check_op
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.errors import AuthorError
from kernelwright_build.library import load_ops

F32 = ELEMENTS["f32"]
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
        ("grad * weight, 0", "the gradient of weight is 0, which is no array"),
        ("None, None", "gives no gradient"),
        ("grad * weight", "gives 1 gradient(s) for x, weight"),
        ("grad.unsqueeze(0), None", "the backward raised AttributeError"),
    ],
)
def test_the_checker_compares_a_backward_with_the_references_slope(declare, gradients, problem):
    found = problems(declare(f"def backward(ops, grad, x, weight): return {gradients}"))
    assert problem in found[0] if problem else not found


def problems(declared):
    def scale(x, weight, out=None):
        with np.errstate(invalid="ignore"):
            return np.multiply(x, weight, out=out)

    differences = check_op(SimpleNamespace(scale=scale), declared, F32, "cpu", effort="quick")
    return [difference.fault.problem for difference in differences]


def doing(statements):
    """A right backward, which first runs these on line 5 of its file."""
    return f"def backward(ops, grad, x, weight):\n {statements}\n return grad * weight, grad * x"


@pytest.mark.parametrize(
    ("statements", "said"),
    [
        ("x.var()", "cannot use .var"),
        ("(grad * x)[..., None].size", "cannot use .size"),
        ("ops.scale(x, weight=weight).max(-1)", "cannot use .max"),
        ("x[None, None].T", ".T is for a matrix"),
        ("x.reshape(-1, order='F')", "unexpected keyword argument 'order'"),
        ("x[..., ::-1]", "no negative steps"),
        ("x[x > 0]", "indexed by a mask"),
        ("x[[0]]", "no list as a whole index"),
        ("x[None, None][0, :, [0]]", "orders the axes"),
        ("y = x * 1; y[..., 0] = 0", "cannot be assigned to"),
        ("max(weight[0], 0)", "no value"),
        ("math.exp(weight[0])", "no value"),
        ("1 - (x > 0)", "subtract with a mask"),
        ("x * [1.0]", "arrays and Python's numbers"),
        ("y = grad[...]; y *= 1", "an array of the caller's"),
        ("y = z = x * 1; y += 1; z * 2", "has changed this array too"),
        ("y = weight * 1; y += x[None]", "shape or dtype"),
    ],
)
def test_what_frameworks_do_not_share_is_refused_at_its_line(declare, statements, said):
    declared = declare(doing(statements))
    problem = problems(declared)[0]
    assert said in problem
    assert f"{declared.declaration.path}:5: " in problem


def test_each_gradient_is_also_checked_alone(declare):
    source = """
        def backward(ops, grad, x, weight, needed):
            return (grad * weight, grad * x) if "x" in needed else (None, grad)
    """
    assert "the gradient of weight gives a slope" in problems(declare(source))[0]


SHARED = """
def backward(ops, grad, x, weight):
    rows = x.reshape(-1, x.shape[-1]).T.swapaxes(0, 1)[None][0, ::1][:, [0], ...]
    one = (abs(-rows) ** 2 + +rows // 2 % 3 > -9) & ~(rows != rows) | (rows < 0) ^ (rows >= 0)
    total = 2 / (1 + 1.0 * one.T @ (1.0 * one) / len(rows)) * grad
    total *= weight
    total -= 0 * next(iter(weight))
    return total.reshape(x.shape), grad * x
"""


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_what_is_offered_is_the_same_in_each_framework(declare, library):
    prerequisites.installed(library)
    declared = declare(SHARED)
    assert problems(declared) == []
    module, backward = importlib.import_module(library), declared.declaration.backward.function
    grad, x, weight = (np.random.default_rng(0).random(s, "f4") for s in ((2, 3), (2, 3), 3))
    if library == "torch":
        found = backward(None, *map(module.from_numpy, (grad, x, weight)))
    else:
        found = module.jit(partial(backward, None))(grad, x, weight)
    np.testing.assert_allclose(found[0], grad * weight, rtol=1e-6)
