"""What pairs.j2 refuses in a declaration, and what its NumPy side gives a reference."""

import numpy as np
import pytest
from kernelwright_build import Pairs, resources
from kernelwright_build.cli.workload import make_workload
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.declare.references import Refusal
from kernelwright_build.errors import AuthorError
from kernelwright_build.library import load_ops

DECLARATION = """
from kernelwright_build import *

@op("{inputs} -> {results}", dtypes={dtypes})
def mine(positions: Tensor, {parameters}): ...
"""
RIGHT = {"inputs": "T[n, 3]", "results": "T[], T[n, 3]", "dtypes": ["f32"], "parameters": ""}
WITH_LIST = {"inputs": "T[n, 3], i32[words]"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": "T[n, 2]"}, "the first array of pairs.j2 is the positions"),
        ({"results": "T[n, 3]"}, "the results of pairs.j2 are"),
        ({"dtypes": ["f16"]}, "f32 and f64 only"),
        ({"parameters": "box: float, cutoff: float"}, "box is a Triple"),
        ({"parameters": "box: Triple"}, "takes box also takes cutoff"),
        ({"parameters": "r: float"}, "'r' cannot name a parameter: pairs.j2 reserves it"),
        ({"inputs": "T[n, 3], T[k]", "parameters": "q: Tensor"}, "one for each atom"),
        ({"inputs": "T[n, 3], T[n]", "parameters": "q: Tensor, q_i: float"}, "'q_i' cannot name"),
        ({"inputs": "T[n, 3], i64[m, 2]", "parameters": "exclusions: Tensor"}, "exclusions is a"),
        (WITH_LIST | {"parameters": "neighbours: Tensor"}, "neighbours is a Cache"),
        (WITH_LIST | {"parameters": "neighbours: Cache"}, "neighbours: Cache | None = None"),
        (
            WITH_LIST | {"parameters": "cutoff: float, neighbours: Cache | None = None"},
            "takes neighbours also takes skin",
        ),
    ],
)
def test_a_mistake_is_told_at_the_declaration(tmp_path, changes, message):
    (tmp_path / "mine.py").write_text(DECLARATION.format(**RIGHT | changes))
    (tmp_path / "mine.j2").write_text('{% extends "pairs.j2" %}{% block body %}{% endblock %}')
    with pytest.raises(AuthorError, match=r"mine\.py:4") as raised:
        load_ops(tmp_path)
    assert message in str(raised.value)


def test_pairs_are_nearest_images_within_the_cutoff_that_are_not_excluded():
    positions = np.outer([0.5, 9.5, 1, 2, 5], [1, 0, 0])
    pairs = Pairs(positions, (10, 10, 10), 1.2, np.array([[2, 0]]))
    assert (pairs.i.tolist(), pairs.j.tolist(), pairs.r.tolist()) == ([0, 2], [1, 3], [1, 1])
    energy, forces = pairs.total(np.array([3, 4]), np.array([1, 2]))
    assert (energy, forces[:, 0].tolist()) == (7, [1, -1, -2, 2, 0])
    with pytest.raises(Refusal):
        Pairs(positions, (10, 2, 10), 1.2)


def test_bench_gives_an_op_on_pairs_no_more_atoms_than_its_reference_can_hold():
    (op,) = load_ops(resources.TEMPLATES / "ops", ["nonbonded"])
    work = make_workload(op, ELEMENTS["f32"], {}, 1 << 26)
    assert work.shape == (2048, 3) and "neighbours" not in work.arguments
    assert work.arguments["exclusions"].max() < 2048
