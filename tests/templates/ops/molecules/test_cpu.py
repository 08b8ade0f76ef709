"""The CPU's search by clusters and its sums over SIMD lanes, at their limits."""

import os

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import ROOT, run_python
from kernelwright_build.declare.dtypes import ELEMENTS
from templates.ops.molecules.calls import assert_agrees, atoms_at, call, lattice, random_pairs

for_dtypes = pytest.mark.parametrize(
    "dtype", [ELEMENTS["f32"], ELEMENTS["f64"]], ids=["f32", "f64"]
)


@for_dtypes
@pytest.mark.parametrize("capacity", [None, 2100, 2200])
def test_an_atom_may_have_more_neighbours_than_a_search_holds_at_once(dtype, capacity):
    """With a dielectric of 1, a cutoff that reaches every atom changes no force."""
    arguments = atoms_at(lattice((13, 13, 13), 0.2)) | {"exclusions": random_pairs(13**3, 3000)}
    expected = call("nonbonded", dtype, "cpu", **arguments)[1]
    neighbours = capacity and kw.runtime.neighbour_list(13**3, capacity, 3000, "cpu")
    arguments |= {"cutoff": 5, "dielectric": 1, "neighbours": neighbours}
    forces = call("nonbonded", dtype, "cpu", **arguments)[1]
    assert abs(forces - expected).max() < 32 * dtype.epsilon * abs(expected).max()
    if capacity == 2200:
        assert neighbours[:2].numpy().tolist() == [1, 0]


@for_dtypes
@pytest.mark.parametrize("box", [None, (3.5, 3.5, 7), (40, 1, 1.5)])
def test_cells_that_share_a_bucket_give_each_pair_once(dtype, box):
    """With 64 atoms there are 64 buckets, for hundreds of cells."""
    for seed in range(10):
        positions = np.random.default_rng(seed).uniform(-1, 1, (64, 3))
        assert_agrees("nonbonded", dtype, "cpu", **atoms_at(positions), box=box, cutoff=0.45)


LIQUID = """
import zlib, kernelwright as kw
from kernelwright_build.declare.dtypes import ELEMENTS
from templates.ops.molecules.calls import assert_agrees, atoms_at, lattice, random_pairs
atoms = atoms_at(lattice((9, 8, 7), 0.25)) | {"exclusions": random_pairs(504, 500), "cutoff": 0.5}
for dtype in ELEMENTS["f32"], ELEMENTS["f64"]:
    for box in None, (2.25, 2, 1.75):
        for kept in None, kw.runtime.neighbour_list(504, 40, 500, "cpu"):
            results = assert_agrees("nonbonded", dtype, "cpu", **atoms, box=box, neighbours=kept)
            print(zlib.crc32(b"".join(result.tobytes() for result in results)))
"""


@pytest.mark.parametrize("level", kw.backends()["cpu"].architectures)
def test_each_level_is_right_and_the_number_of_threads_changes_no_bit(level):
    paths = [*filter(None, [os.environ.get("PYTHONPATH")]), ROOT / "tests", ROOT / "tool"]
    settings = {"KERNELWRIGHT_CPU_LEVEL": level, "PYTHONPATH": os.pathsep.join(map(str, paths))}
    one, many = (run_python(LIQUID, KERNELWRIGHT_NUM_THREADS=n, **settings) for n in ("1", "7"))
    assert one == many and len(one.split()) == 8
