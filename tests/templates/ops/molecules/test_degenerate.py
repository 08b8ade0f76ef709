"""Atoms that coincide, nearly do, or lie far off, and parameters at their extremes.

Each gives the true value or its limit, or else a fault that names the atom or the term.
test_simulated.py runs these too.
"""

from decimal import Decimal, localcontext

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import for_instances
from kernelwright_build.check.buffers import to_numpy
from templates.ops.molecules.calls import (
    assert_agrees,
    assert_fault,
    assert_same_bits,
    atoms_at,
    call,
    clumps,
    for_nonbonded,
    lattice,
    placed,
)

COULOMB = 138.93545764438198
TOO_CLOSE = "a force or energy is not finite: atoms are too close.*"
for_bonded = for_instances(["bonded"])
for_solvent = for_instances(["implicit_solvent"])
for_integrators = for_instances(["verlet", "langevin"])


def assert_close(dtype, got, expected, ulps=32):
    np.testing.assert_allclose(got, expected, rtol=ulps * dtype.epsilon, atol=0)


def apart(dtype, r):
    """Two atoms on the x axis, and their distance as the dtype has it."""
    r = float(np.asarray(r, dtype.numpy))
    return np.array([[0, 0, 0], [r, 0, 0]]), r


def chain(name, parameters):
    length = {"bond": 2, "angle": 3, "torsion": 4, "pair": 2}[name]
    atoms = np.arange(length, dtype=np.int32)[None]
    return {f"{name}s": atoms, f"{name}_parameters": np.array([parameters], float)}


def ways(device):
    """Options that take nonbonded through its tiles, its cells and its list."""
    neighbours = kw.runtime.neighbour_list(64, 64, 4, device)
    return [{}, {"cutoff": 1.0}, {"cutoff": 1.0, "box": (4, 4, 4), "neighbours": neighbours}]


def lennard_jones(sigma, epsilon, r):
    sixth = (sigma / r) ** 6
    return 4 * epsilon * sixth * (sixth - 1), 4 * epsilon * sixth * (12 * sixth - 6) / r


def distances(dtype):
    """From one at which the force nearly overflows, to one at which it is tiny."""
    return (5e-4, 0.04, 900) if dtype.name == "f32" else (2e-24, 0.04, 1e20)


@for_bonded
@pytest.mark.parametrize("with_energy", [True, False])
def test_a_close_or_distant_pair_has_its_true_force(op, dtype, device, with_energy):
    for distance in distances(dtype):
        positions, r = apart(dtype, distance)
        terms = chain("pair", [0, 0.328125, 0.25]) | {"with_energy": with_energy}
        energies, forces = call(op.name, dtype, device, positions=positions, **terms)
        energy, force = lennard_jones(0.328125, 0.25, r)
        assert_close(dtype, forces, [[-force, 0, 0], [force, 0, 0]])
        assert_close(dtype, energies[3], energy if with_energy else np.nan)


@for_bonded
def test_tiny_and_huge_forces_keep_their_digits_side_by_side(op, dtype, device):
    most = 37 if dtype.name == "f32" else 300
    stiffness = (10.0 ** np.linspace(-most, most, 150)).astype(dtype.numpy).astype(float)
    positions = np.tile([[0, 0, 0], [0, 1.5, 0]], (150, 1))
    bonds, parameters = (
        np.arange(300, dtype=np.int32).reshape(-1, 2),
        np.c_[np.ones(150), stiffness],
    )
    energies, forces = call(
        op.name, dtype, device, positions=positions, bonds=bonds, bond_parameters=parameters
    )
    assert_close(dtype, forces[::2, 1], stiffness / 2, ulps=2)
    assert_close(dtype, energies[0], stiffness.sum() / 8, ulps=4)


@for_instances(["bonded"], ["f32"])
def test_a_sum_of_many_terms_does_not_wrap_round(op, dtype, device):
    if device != "cpu":
        pytest.skip("only NumPy has a broadcast view")
    terms, stiffness = (1 << 24) + 9, np.float32(4) - 2.0**-22  # the most that one bin takes
    bonds = np.broadcast_to(np.int32([0, 1]), (terms, 2))
    parameters = np.broadcast_to(np.float32([0, stiffness]), (terms, 2))
    forces = kw.bonded(np.float32([[0, 0, 0], [1, 0, 0]]), bonds, parameters, with_energy=False)[1]
    assert_close(dtype, forces[0, 0], terms * float(stiffness), ulps=2)


@for_bonded
@pytest.mark.parametrize("name", ["bond", "angle", "torsion"])
def test_a_term_may_be_of_any_size(op, dtype, device, name):
    """Without its rest length, a bond's force grows with its size, and the others' fall."""
    positions = np.array([[0, 0, 0], [1, 0.25, 0], [1.5, 1, 0.125], [1, 2, 1]])
    terms = chain(name, {"bond": [0, 3], "angle": [1, 3], "torsion": [2, 1, 3]}[name])
    usual = assert_agrees(op.name, dtype, device, positions=positions, **terms)[1]
    for size in 2.0 ** (np.array([-100, 100]) * (1 if dtype.name == "f32" else 9)):
        arguments = terms | {"positions": size * positions, "with_energy": False}
        forces = call(op.name, dtype, device, **arguments)[1]
        assert_close(dtype, forces, usual * (size if name == "bond" else 1 / size))


@for_bonded
@pytest.mark.parametrize("steps", [(0, 1, 2, 4), (0, 0, 1, 2), (1, 1, 1, 1)])
def test_atoms_in_line_or_in_one_place_have_no_bending_force(op, dtype, device, steps):
    positions = np.outer(steps, [0.1, 0.3, 0.7])
    terms = chain("angle", [2, 300]) | chain("torsion", [3, 1, 5])
    energies, forces = call(op.name, dtype, device, positions=positions, **terms)
    assert_close(dtype, energies[2], 5 * (1 + np.cos(1)))
    assert np.isfinite(energies).all() and not forces.any()


@for_bonded
def test_bonded_names_the_term_that_has_no_value(op, dtype, device):
    positions, table = np.array([[1, 2, 3], [0, 0, 0], [0, 0, 0.0]]), np.int32([[0, 1], [1, 2]])
    for nothing in ([0, 0.3, 0], [0, 0, 1]):
        given = {"pairs": table, "pair_parameters": np.array([nothing] * 2, float)}
        assert not any(map(np.any, call(op.name, dtype, device, positions=positions, **given)))
    huge, bad = float(np.finfo(dtype.numpy).max), np.where(positions == 3, np.nan, 0)
    for message, given in {
        rf"{TOO_CLOSE} \(pair 1\)": {"pairs": table, "pair_parameters": np.ones((2, 3))},
        r"a parameter is not finite \(bond 0\)": chain("bond", [1, np.nan]),
        r"a parameter is not finite \(angle 0\)": chain("angle", [np.inf, 1]),
        r"add_to is not finite \(atom 0\)": {"add_to": bad},
        r"a force overflows \(atom [01]\)": {
            "bonds": table[[0] * 9],
            "bond_parameters": np.array([[3, huge / 4]] * 9),
            "with_energy": False,
        },
        "the energy overflows": {
            "bonds": table[[1] * 9],
            "bond_parameters": np.array([[1, huge / 2]] * 9),
        },
    }.items():
        assert_fault(op.name, dtype, device, message, positions=positions, **given)


@for_nonbonded
def test_close_atoms_have_their_true_force_while_it_fits(op, dtype, device):
    atoms = {"charge": np.zeros(2), "sigma": np.full(2, 0.328125), "epsilon": np.full(2, 0.25)}
    for options in ways(device):
        for distance in distances(dtype)[:2]:
            positions, r = apart(dtype, distance)
            results = call(op.name, dtype, device, positions=positions, **atoms, **options)
            energy, force = lennard_jones(0.328125, 0.25, r)
            assert_close(dtype, results[0], energy, ulps=64)
            assert_close(dtype, results[1], [[-force, 0, 0], [force, 0, 0]], ulps=64)
        for distance in (distances(dtype)[0] / 4, 0):
            given = atoms | options | {"positions": apart(dtype, distance)[0]}
            assert_fault(op.name, dtype, device, rf"{TOO_CLOSE} \(atom [01]\)", **given)


def assert_ghost_has_no_effect(op, dtype, device, arguments, ghost, host):
    """An atom with no charge and no epsilon may lie on another."""
    arguments["charge"][ghost] = arguments["epsilon"][ghost] = 0
    energy, forces = call(op.name, dtype, device, **arguments)
    arguments["positions"][ghost] = arguments["positions"][host]
    got = call(op.name, dtype, device, **arguments)
    assert got[0] == pytest.approx(energy, rel=1e-5) and not got[1][ghost].any()
    np.testing.assert_allclose(got[1], forces, rtol=0, atol=1e-5 * abs(forces).max())


@for_nonbonded
def test_a_ghost_may_lie_on_an_atom_that_has_exclusions(op, dtype, device):
    for options in ways(device):
        arguments = atoms_at(lattice((4, 4, 4), 0.25)) | options
        nearest = np.argsort(
            np.linalg.norm(arguments["positions"] - arguments["positions"][9], axis=1)
        )
        arguments["exclusions"] = np.int32([[9, nearest[1]], [nearest[2], 9], [9, nearest[1]]])
        assert_ghost_has_no_effect(op, dtype, device, arguments, nearest[-1], 9)


@for_instances(["nonbonded"], ["f32"])
def test_a_ghost_may_lie_on_one_of_the_many_atoms_of_rings(op, dtype, device):
    assert_ghost_has_no_effect(op, dtype, device, clumps(op.name, 1300), 1299, 700)


@for_nonbonded
@pytest.mark.parametrize(
    ("name", "value", "problem"),
    [
        ("charge", np.nan, "not finite"),
        ("sigma", np.inf, "not finite"),
        ("epsilon", -1, "out of range"),
        ("add_to", np.nan, "not finite"),
    ],
)
def test_nonbonded_names_the_atom_with_a_bad_parameter(op, dtype, device, name, value, problem):
    for options in ways(device):
        arguments = atoms_at(lattice((4, 4, 4), 0.25)) | options | {"add_to": np.zeros((64, 3))}
        arguments[name][37] = value
        assert_fault(op.name, dtype, device, rf"{name} is {problem} \(atom 37\)", **arguments)


@for_nonbonded
def test_a_conductors_reaction_field_is_the_limit(op, dtype, device):
    atoms = atoms_at(lattice((3, 3, 3), 0.3)) | {"cutoff": 0.7}
    limit = assert_agrees(op.name, dtype, device, **atoms, dielectric=1e30)
    assert_same_bits(call(op.name, dtype, device, **atoms, dielectric=np.inf), limit)
    assert_fault(op.name, dtype, device, TOO_CLOSE, **atoms, dielectric=np.nan)


@for_instances(["nonbonded", "bonded"])
def test_no_digit_is_lost_between_far_images_or_across_a_face(op, dtype, device):
    """Each position is exact, and so is the distance of 1/8 + 2^-20 that the box leaves."""
    r, unit = 0.125 + 2.0**-20, 1 if dtype.name == "f32" else 2**29
    places = [(3, 3 * 2.0**k * unit) for k in (8, 60)] + [(4096 * unit, 4096 * unit)]
    for side, far in places:
        positions = np.array([[0, far, 0], [0, r, 0]])
        if op.name == "bonded":
            terms, force = chain("bond", [0.125, 2**20]), -1
        else:
            terms = {"charge": np.ones(2), "sigma": np.zeros(2), "epsilon": np.zeros(2)}
            terms, force = terms | {"cutoff": 1, "dielectric": 1}, COULOMB / r**2
        forces = call(op.name, dtype, device, positions=positions, box=(side,) * 3, **terms)[1]
        assert_close(dtype, forces, [[0, -force, 0], [0, force, 0]], ulps=16)


def solvation(r, charge, radius, scale):
    """OBC2 for two atoms, from its closed forms."""
    own, energy, born = [value - Decimal("0.009") for value in radius], 0, []
    for i, j in ((0, 1), (1, 0)):
        s, integral = own[j] * scale[j], 0
        if own[i] < r + s:
            inner, outer = 1 / max(own[i], abs(r - s)), 1 / (r + s)
            integral = inner - outer + (s * s / r - r) * (inner**2 - outer**2) / 4
            integral += (outer / inner).ln() / (2 * r) + (own[i] < s - r) * 2 * (1 / own[i] - inner)
        psi = own[i] * integral / 2
        buried = 1 - 2 / (
            (2 * (psi - Decimal("0.8") * psi**2 + Decimal("4.85") * psi**3)).exp() + 1
        )
        born.append(1 / (1 / own[i] - buried / radius[i]))
        energy += charge[i] ** 2 / born[i] / 2
    width = born[0] * born[1]
    energy += charge[0] * charge[1] / (r * r + width * (-r * r / 4 / width).exp()).sqrt()
    return Decimal(COULOMB) * (1 / Decimal(64) - 1) * energy


@for_solvent
@pytest.mark.parametrize(("radii", "scale"), [((0.125, 0.25), 0.875), ((0.25, 0.25), 1)])
@pytest.mark.parametrize("distance", [0, 1e-30, 1e-7, 1e-4, 0.02, 0.04, 1e25])
def test_solvent_is_right_at_any_distance(op, dtype, device, radii, scale, distance):
    positions, r = apart(dtype, distance)
    atoms = {
        "charge": np.array([0.5, 1]),
        "radius": np.array(radii),
        "scale": np.full(2, scale, float),
    }
    options = {"solvent_dielectric": 64, "surface_tension": 0}
    energy, forces = call(op.name, dtype, device, positions=positions, **atoms, **options)
    with localcontext() as context:
        context.prec = 200
        exact = [[Decimal(value) for value in values] for values in atoms.values()]
        at = Decimal(r or 1e-40)
        before, after = (solvation(at * (1 + k * Decimal("1e-30")), *exact) for k in (0, 1))
        force = float((before - after) / (at * Decimal("1e-30"))) if r else 0
    assert_close(dtype, energy, float(before))
    expected, tiny = [[-force, 0, 0], [force, 0, 0]], np.finfo(dtype.numpy).tiny
    np.testing.assert_allclose(forces, expected, rtol=2000 * dtype.epsilon, atol=tiny)


@for_solvent
@pytest.mark.parametrize("atoms", [1, 40])
def test_solvent_names_the_atom_with_a_bad_parameter(op, dtype, device, atoms):
    for name, value, problem in [
        ("radius", 0, "out of range"),
        ("radius", 0.009, "out of range"),
        ("radius", np.nan, "not finite"),
        ("charge", np.inf, "not finite"),
        *[("scale", -0.5, "out of range")] * (atoms > 1),
    ]:
        arguments = clumps(op.name, atoms)
        arguments[name][atoms // 2] = value
        message = rf"{name} is {problem} \(atom {atoms // 2}\)"
        assert_fault(op.name, dtype, device, message, **arguments)


def step_of(op):
    x, v, forces = np.random.default_rng(0).normal(size=(3, 200, 3))
    arguments = {"positions": x, "velocities": v, "forces": forces, "mass": np.full(200, 2.0)}
    noise = {"temperature": 300, "friction": 1, "seed": 0, "step": 0}
    return arguments | {"dt": 0.5} | (noise if op.name == "langevin" else {})


@for_integrators
@pytest.mark.parametrize(
    ("name", "value", "problem"),
    [
        ("forces", np.nan, "a force is not finite"),
        ("velocities", np.inf, "a velocity is not finite"),
        ("positions", np.nan, "a position is not finite"),
        ("mass", np.nan, "a mass is negative or NaN"),
        ("mass", -1, "a mass is negative or NaN"),
        ("forces", "max", "the step overflows"),
    ],
)
def test_a_step_that_is_not_finite_is_named_and_not_taken(op, dtype, device, name, value, problem):
    arguments = step_of(op)
    arguments["mass"][150] = 0.125
    arguments[name][150] = np.finfo(dtype.numpy).max if value == "max" else value
    after = assert_fault(op.name, dtype, device, rf"{problem} \(atom 150\)", **arguments)
    for updated in ("positions", "velocities"):
        got, before = to_numpy(after[updated]), arguments[updated].astype(dtype.numpy)
        np.testing.assert_array_equal(got[150], before[150])
        assert np.isfinite(np.delete(got, 150, 0)).all() and (got[151] != before[151]).all()


@for_integrators
def test_a_step_takes_the_limit_of_an_extreme_mass_or_force(op, dtype, device):
    arguments, huge = step_of(op) | {"dt": 4.0}, float(np.finfo(dtype.numpy).max) / 2
    arguments["mass"][:3], arguments["velocities"][:3] = (0, np.inf, huge), 1
    arguments["forces"][:3] = np.array([np.nan, 1, huge])[:, None]
    given = placed(dtype, device, arguments | {"friction": 0} if "seed" in arguments else arguments)
    getattr(kw, op.name)(**given)
    assert_close(dtype, to_numpy(given["velocities"])[:3, 0], [1, 1, 5])
    with pytest.raises(ValueError, match=f"^{op.name}: dt.* must be finite"):
        getattr(kw, op.name)(**given | {"dt": np.nan})
