"""Systems far larger than the reference can take whole."""

import time

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import OPS, for_instances, on_every_gpu, place
from kernelwright_build.declare.dtypes import ELEMENTS
from templates.ops.molecules.calls import (
    assert_agrees_with_f64,
    assert_same_bits,
    atoms_at,
    call,
    clumps,
    lattice,
    rounded,
)

CELL = 4  # atoms along an edge of the crystal's cell, which is 1 wide


def crystal(cells):
    """One periodic cell, and copies of it in any order. Positions are exact, even in f32."""
    cell = atoms_at(np.rint(lattice((CELL,) * 3, 1 / CELL) * 1024) / 1024)
    order = np.random.default_rng(0).permutation(cells**3 * CELL**3)
    copy, atom = np.divmod(order, CELL**3)
    whole = {name: values[atom] for name, values in cell.items()}
    whole["positions"] += np.stack(np.unravel_index(copy, (cells,) * 3), axis=1)

    slots = np.empty(len(order), np.int32)
    slots[order] = np.arange(len(order))
    cell["exclusions"] = np.arange(CELL**3, dtype=np.int32).reshape(-1, 2)
    whole["exclusions"] = slots.reshape(-1, 2)
    return cell, whole, atom


def assert_close(got, energy, forces, dtype):
    tolerance = {"f32": 1e-5, "f64": 1e-11}[dtype.name]
    assert got[0].sum() == pytest.approx(energy, rel=tolerance)
    assert abs(got[1] - forces).max() < tolerance * abs(forces).max()


@for_instances(["nonbonded"])
def test_every_atom_of_a_crystal_feels_what_its_twin_in_one_cell_does(op, dtype, device):
    cells = 10 if device == "cpu" else 33  # which is more than 2^21 atoms
    cell, whole, twin = crystal(cells)
    # The cell's excluded partners are nearest images, so only those inside it stay excluded.
    gaps = np.diff(cell["positions"][cell["exclusions"]], axis=1)[:, 0]
    inside = (abs(gaps) < 0.5).all(axis=1)
    cell["exclusions"] = cell["exclusions"][inside]
    whole["exclusions"] = whole["exclusions"][np.tile(inside, cells**3)]
    energy, forces = op.declaration(**cell, box=(1, 1, 1), cutoff=0.45)

    whole = {name: place(values, device) for name, values in rounded(dtype, whole).items()}
    whole |= {"box": (cells,) * 3, "cutoff": 0.45}
    lists = [kw.runtime.neighbour_list(len(twin), 64, len(twin), device) for _ in range(2)]
    results = [call(op.name, dtype, device, **whole, neighbours=kept) for kept in (*lists, None)]
    assert_same_bits(results[0], results[1])
    for got in results[1:]:
        assert_close(got, cells**3 * energy, forces[twin], dtype)


@on_every_gpu
@pytest.mark.large
def test_bonds_and_steps_reach_the_last_of_more_than_2_to_the_21_atoms(device):
    f32, (cell, whole, twin) = ELEMENTS["f32"], crystal(33)
    one = {
        "bonds": cell["exclusions"],
        "bond_parameters": np.full((len(cell["exclusions"]), 2), 0.5),
    }
    energies, forces = OPS["bonded"].declaration(cell["positions"], **one)
    every = {"bonds": whole["exclusions"], "bond_parameters": np.full((len(twin) // 2, 2), 0.5)}
    got = call("bonded", f32, device, positions=whole["positions"], **every)
    assert_close(got, 33**3 * energies.sum(), forces[twin], f32)

    for name, rest in [("verlet", ()), ("langevin", (300, 1, 0, 0))]:
        arrays = [whole["positions"].copy(), forces[twin], forces[twin], 1 + whole["epsilon"]]
        placed = [place(np.float32(array), device) for array in arrays]
        getattr(kw, name)(*placed, 0.5, *rest)
        OPS[name].declaration(*arrays, 0.5, *rest)
        for ours, expected in zip(placed[:2], arrays[:2], strict=True):
            assert abs(ours.numpy() - expected).max() < 1e-4


@on_every_gpu
@pytest.mark.parametrize("name", ["nonbonded", "implicit_solvent"])
@pytest.mark.parametrize("atoms", [4500, 17_000])
def test_all_pairs_of_thousands_of_atoms_are_right_and_repeat(device, name, atoms):
    arguments = clumps(name, atoms)
    results = assert_agrees_with_f64(name, device, arguments)
    assert_same_bits(results, call(name, ELEMENTS["f32"], device, **arguments))


@pytest.mark.parametrize("shape", ["ball", "line"])
@pytest.mark.parametrize("box", [None, (1e5, 1e5, 1e5)], ids=["open", "in a huge box"])
def test_time_grows_linearly_however_empty_space_is(shape, box):
    def seconds(edge):
        grid = (edge,) * 3 if shape == "ball" else (1, edge**3, 1)
        atoms, times = atoms_at(lattice(grid, 0.3)), []
        for _ in range(3):
            before = time.process_time()
            kw.nonbonded(**atoms, box=box, cutoff=0.4)
            times.append(time.process_time() - before)
        return min(times)

    assert seconds(36) < 200 * seconds(12)  # 27 times the atoms, and 729 times the pairs
