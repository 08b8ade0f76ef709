"""Atoms that are awkward for tiles, cells and lists. test_simulated.py runs these too."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import for_instances, place
from kernelwright_build.check.buffers import to_numpy
from templates.ops.molecules.calls import (
    assert_agrees,
    assert_agrees_with_f64,
    assert_fault,
    assert_same_bits,
    atoms_at,
    call,
    clumps,
    for_nonbonded,
    lattice,
    random_pairs,
    start,
)

BOX = (2.0, 2.5, 3.0)
LIQUID = lattice((4, 5, 6), 0.5)
SHIFTS = np.random.default_rng(1).integers(-20, 20, LIQUID.shape)
PLACES = {
    "inside": (LIQUID % BOX, BOX, 0.7),
    "outside the box": (LIQUID + SHIFTS * BOX, BOX, 0.7),
    "all in one cell": (lattice((5, 5, 6), 0.08, 0.1) + 10.05, (20, 20, 20), 1.0),
    "all in one cell of open space": (lattice((5, 5, 6), 0.08, 0.1) + 0.05, None, 1.0),
    "on the faces of cells": (lattice((8, 8, 8), 0.25, 0) + np.r_[0.25, 0, -2], (2, 2, 2), 0.49),
    "on the faces of open cells": (lattice((6, 6, 6), 0.25, 0) - 0.5, None, 0.4),
    "just outside a face": (np.where(LIQUID < 0.13, -1e-20, LIQUID), BOX, 0.7),
    "with a cutoff of half the box": (LIQUID, BOX, 1.0),
    "across a corner of a huge box": (LIQUID - 1, (3000, 3000, 3000), 0.7),
    "in a long thin box": (lattice((1, 150, 1), 0.3), (1, 45, 1), 0.5),
    "far from the origin": (LIQUID + np.r_[1e4, -1e4, 0], None, 0.7),
    "with one that has flown off": (np.vstack([LIQUID, [[1e15, -1e9, 1e12]]]), None, 0.7),
    "alone": (np.zeros((1, 3)), BOX, 0.7),
}


def counters(neighbours):
    return neighbours[:2].numpy().tolist()


@for_nonbonded
@pytest.mark.parametrize("name", PLACES)
def test_no_pair_is_lost_or_repeated(op, dtype, device, name):
    positions, box, cutoff = PLACES[name]
    atoms = len(positions)
    arguments = atoms_at(positions) | {"box": box, "cutoff": cutoff}
    arguments["exclusions"] = random_pairs(atoms, atoms)
    assert_agrees(op.name, dtype, device, **arguments)
    neighbours = kw.runtime.neighbour_list(atoms, atoms, atoms, device)
    assert_agrees(op.name, dtype, device, **arguments, neighbours=neighbours, skin=0.01)
    assert counters(neighbours) == [1, 0]


@for_nonbonded
def test_a_pair_exactly_at_the_cutoff_interacts_as_in_openmm(op, dtype, device):
    for distance, interacts in [(0.5, True), (0.5001, False)]:
        atoms = atoms_at([[0, 0, 0], [distance, 0, 0]])
        assert call(op.name, dtype, device, **atoms, cutoff=0.5)[1].any() == interacts


@for_nonbonded
@pytest.mark.parametrize("cutoff", [None, 0.6])
def test_exclusions_may_be_many_repeated_and_on_top_of_one_another(op, dtype, device, cutoff):
    arguments = atoms_at(lattice((9, 8, 8), 0.3))
    arguments["positions"][575] = arguments["positions"][0]
    of_first = np.int32([[0, other] for other in range(1, 576, 2)] * 7)
    exclusions = np.vstack([random_pairs(576, 900), of_first, of_first[:9, ::-1]])
    assert_agrees(op.name, dtype, device, **arguments, cutoff=cutoff, exclusions=exclusions)


@for_instances(["nonbonded", "implicit_solvent"], ["f32"])
@pytest.mark.parametrize("atoms", [1100, 1300])
def test_near_and_far_clumps_agree_with_f64(op, dtype, device, atoms):
    """The simulator has 8 processors, so it takes the first in tiles and the second in rings."""
    arguments = clumps(op.name, atoms)
    assert_agrees_with_f64(op.name, device, arguments)
    arguments["positions"][-1, 0] = np.inf
    assert_reported(op, dtype, device, arguments, rf"a position is not finite \(atom {atoms - 1}\)")


@for_instances(["nonbonded"], ["f32"])
def test_rings_may_take_several_launches(op, dtype, device):
    assert_agrees_with_f64(op.name, device, clumps(op.name, 4100))
    arguments = clumps(op.name, 1300) | {"exclusions": np.int32([[0, 1300]])}
    assert_reported(op, dtype, device, arguments, r"an exclusion's index is out of range \(row 0\)")


@for_nonbonded
@pytest.mark.parametrize("box", [BOX, None])
def test_a_list_is_kept_until_an_atom_has_moved_half_the_skin(op, dtype, device, box):
    neighbours = kw.runtime.neighbour_list(len(LIQUID), 60, device=device)
    arguments = atoms_at(LIQUID) | {"box": box, "cutoff": 0.6, "skin": 0.2}
    ways = np.random.default_rng(2).normal(size=LIQUID.shape)
    moved = LIQUID + 0.099 * ways / np.linalg.norm(ways, axis=1, keepdims=True)
    one_more = moved.copy()
    one_more[77] = LIQUID[77] + (0, 0.101, 0)
    wrapped = one_more + SHIFTS * (box or 0)
    for positions, builds in [(LIQUID, 1), (moved, 1), (one_more, 2), (wrapped, 2)]:
        arguments |= {"positions": positions, "charge": -arguments["charge"][::-1]}
        assert_agrees(op.name, dtype, device, **arguments, neighbours=neighbours)
        assert counters(neighbours) == [builds, 0]


@for_nonbonded
def test_a_list_is_built_again_for_other_arguments(op, dtype, device):
    neighbours = kw.runtime.neighbour_list(len(LIQUID), 60, 600, device)
    arguments = atoms_at(LIQUID) | {"box": BOX, "cutoff": 0.5}
    changes = [
        {"cutoff": 0.8},
        {"box": (2.0, 2.5, 2.75)},
        {"skin": 0.05},
        {"exclusions": random_pairs(120, 600)},
        {"exclusions": random_pairs(120, 600, seed=1)},
        {"exclusions": None},
        atoms_at(LIQUID[:100]),
    ]
    for builds, change in enumerate([{}, *changes], 1):
        arguments |= change
        assert_agrees(op.name, dtype, device, **arguments, neighbours=neighbours)
        assert counters(neighbours)[0] == builds


@for_nonbonded
@pytest.mark.parametrize("capacity", [0, 24])
def test_a_full_list_drops_no_pair(op, dtype, device, capacity):
    positions = np.vstack([lattice((5, 5, 5), 0.2), lattice((6, 6, 6), 0.7) + np.r_[1.5, 0, 0]])
    neighbours = kw.runtime.neighbour_list(len(positions), capacity, 400, device)
    arguments = atoms_at(positions) | {"box": (6, 6, 6), "cutoff": 0.8, "skin": 0.2}
    arguments |= {"exclusions": random_pairs(125, 400), "neighbours": neighbours}
    for nudge in (0, 0.055):
        noise = np.random.default_rng(3).uniform(-nudge, nudge, positions.shape)
        assert_agrees(op.name, dtype, device, **arguments | {"positions": positions + noise})
    builds, overflows = counters(neighbours)
    assert builds == 1 and overflows >= 125  # every atom of the dense clump
    assert not capacity or overflows < 150  # and of the rest, only those beside it


def chains(atoms):
    """Arguments of bonded, for one chain through all atoms."""
    random, arguments = np.random.default_rng(0), {}
    for name, length, count in [("bond", 2, 2), ("angle", 3, 2), ("torsion", 4, 3), ("pair", 2, 3)]:
        table = np.arange(atoms - 3, dtype=np.int32)[:, None] + np.arange(length, dtype=np.int32)
        arguments[f"{name}s"] = table
        arguments[f"{name}_parameters"] = random.uniform(0.1, 0.3, (atoms - 3, count))
    return arguments


def calls_of(op):
    """A call for each of the op's ways of working."""
    atoms = atoms_at(LIQUID)
    if op.name == "bonded":
        return [{"positions": LIQUID.copy(), **chains(len(LIQUID))}]
    if op.name == "implicit_solvent":
        sizes = {"radius": 2 * atoms["sigma"], "scale": np.full(len(LIQUID), 0.8)}
        return [{"positions": LIQUID.copy(), "charge": atoms["charge"], **sizes}]
    atoms["exclusions"] = random_pairs(len(LIQUID), 50)
    return [atoms, atoms | {"cutoff": 0.7}, atoms | {"cutoff": 0.7, "box": BOX}]


for_forces = for_instances(["nonbonded", "implicit_solvent", "bonded"])


@for_forces
def test_results_have_the_same_bits_each_time(op, dtype, device):
    for arguments in calls_of(op):
        first = call(op.name, dtype, device, **arguments)
        assert_same_bits(first, call(op.name, dtype, device, **arguments))
        energy, forces = call(op.name, dtype, device, **arguments, with_energy=False)
        assert np.isnan(energy).all()
        assert_same_bits([forces], first[1:])


@for_instances(["bonded"])
def test_bonded_forces_do_not_depend_on_the_order_of_terms(op, dtype, device):
    (arguments,) = calls_of(op)
    arguments["bond_parameters"] *= (1, 1e6)  # so that a sum has terms of very different sizes
    backwards = {name: value[::-1] for name, value in arguments.items()} | {"positions": LIQUID}
    results = assert_agrees(op.name, dtype, device, **arguments)
    assert_same_bits(results[1:], call(op.name, dtype, device, **backwards)[1:])


@for_instances(["bonded"])
def test_straight_chains_have_finite_forces(op, dtype, device):
    positions = np.outer(np.arange(8), [0.25, 0, 0])
    assert_agrees(op.name, dtype, device, positions=positions, **chains(8))


def assert_reported(op, dtype, device, arguments, message):
    for with_energy in (True, False) if op.name == "bonded" else (True,):  # its two ways of working
        out = np.zeros((4,) * (op.name == "bonded")), np.zeros_like(arguments["positions"])
        out = tuple(place(array.astype(dtype.numpy), device) for array in out)
        assert_fault(op.name, dtype, device, message, **arguments, with_energy=with_energy, out=out)
        assert all(np.isnan(to_numpy(result)).all() for result in out)


@for_forces
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_position_that_is_not_finite_is_reported(op, dtype, device, value):
    for arguments in calls_of(op):
        arguments["positions"][119, 2] = value
        assert_reported(op, dtype, device, arguments, r"a position is not finite \(atom 119\)")


@for_instances(["nonbonded", "bonded"])
@pytest.mark.parametrize("index", [-1, len(LIQUID), 2**31 - 1])
def test_an_index_out_of_range_is_reported(op, dtype, device, index):
    for arguments in calls_of(op):
        for name in {"exclusions", "bonds", "angles", "torsions", "pairs"} & set(arguments):
            table = arguments[name].copy()
            table[-1, -1] = index
            where = f"(row|{name[:-1]}) {len(table) - 1}"
            message = rf"an (exclusion|atom)'s index is out of range \({where}\)"
            assert_reported(op, dtype, device, arguments | {name: table}, message)


@for_nonbonded
def test_a_list_outlives_a_fault(op, dtype, device):
    good = calls_of(op)[-1] | {"neighbours": kw.runtime.neighbour_list(120, 60, 50, device)}
    for bad in ({"positions": LIQUID * np.nan}, {"exclusions": good["exclusions"] + 99}) * 2:
        assert_reported(op, dtype, device, good | bad, ".*")
        assert_agrees(op.name, dtype, device, **good)


@for_forces
def test_no_atoms_have_no_energy(op, dtype, device):
    for arguments in calls_of(op):
        empty = {k: v[:0] if isinstance(v, np.ndarray) else v for k, v in arguments.items()}
        energy, forces = call(op.name, dtype, device, **empty)
        assert not energy.any() and forces.shape == (0, 3)


@for_nonbonded
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"box": BOX, "cutoff": 1.001}, ValueError, "cutoff must be at most half"),
        ({"box": (9, 9, 1), "cutoff": 0.6}, ValueError, "cutoff must be at most half"),
        ({"box": BOX}, ValueError, "a box needs a cutoff"),
        ({"cutoff": 0}, ValueError, "cutoff must be positive and finite"),
        ({"cutoff": np.nan}, ValueError, "cutoff must be positive and finite"),
        ({"box": (2, np.inf, 2), "cutoff": 1}, ValueError, "box must be positive and finite"),
        ({"box": (2, 2), "cutoff": 1}, ValueError, r"box must be three numbers, not \(2, 2\)"),
        ({"box": 2, "cutoff": 1}, TypeError, "box must be three numbers, not int"),
        ({"box": (2, "2", 2), "cutoff": 1}, TypeError, "box must be three numbers"),
        ({"exclusions": np.zeros((1, 2), np.int64)}, TypeError, "exclusions has dtype int64"),
        (
            {"cutoff": 1, "neighbours": np.zeros(99, np.int32)},
            ValueError,
            "neighbours is too small",
        ),
        ({"cutoff": 1, "neighbours": np.zeros(9, np.int32), "skin": -1}, ValueError, "skin must"),
    ],
)
def test_a_bad_argument_is_refused(op, dtype, device, options, error, message):
    with pytest.raises(error, match=f"^nonbonded: {message}"):
        start(op.name, dtype, device, **atoms_at(LIQUID), **options)
