"""Calls the molecular ops on a device, and makes atoms to call them on."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import OPS, for_instances, place
from kernelwright_build.check.expectation import expect
from kernelwright_build.declare.dtypes import ELEMENTS

for_nonbonded = for_instances(["nonbonded"])


def rounded(dtype, arguments):
    def convert(value):
        is_real = isinstance(value, np.ndarray) and value.dtype.kind == "f"
        return value.astype(dtype.numpy) if is_real else value

    return {name: convert(value) for name, value in arguments.items()}


def placed(dtype, device, arguments):
    return {key: place(value, device) for key, value in rounded(dtype, arguments).items()}


def start(name, dtype, device, /, **arguments):
    """The op's results, which may not have been computed yet."""
    results = getattr(kw, name)(**placed(dtype, device, arguments))
    return [kw.asarray(result, device) for result in results]


def assert_fault(name, dtype, device, message, /, **arguments):
    """`message` is a pattern for all that follows the op's name. Gives the arguments as placed."""
    arguments = placed(dtype, device, arguments)
    with pytest.raises(ValueError, match=f"^{name}: {message}$"):
        getattr(kw, name)(**arguments)
        assert device != "cpu", "the call itself has to raise"
        kw.synchronize(device)
    kw.synchronize(device)
    return arguments


def call(name, dtype, device, /, **arguments):
    return [result.numpy() for result in start(name, dtype, device, **arguments)]


def assert_agrees(name, dtype, device, /, **arguments):
    """Holds an op to its reference, and gives its results."""
    results = call(name, dtype, device, **arguments)
    expected = expect(
        OPS[name].declaration, dtype, rounded(dtype, arguments) | {"neighbours": None}
    )
    for expectation, result in zip(expected, results, strict=True):
        assert np.isfinite(result).all()
        assert expectation.fault_in(result) is None
    return results


def assert_agrees_with_f64(name, device, arguments):
    """For more atoms than a reference can take: f32 on a device is held to f64 on the CPU."""
    arguments = rounded(ELEMENTS["f32"], arguments)
    energy, forces = call(name, ELEMENTS["f64"], "cpu", **arguments)
    got = call(name, ELEMENTS["f32"], device, **arguments)
    assert got[0] == pytest.approx(energy, rel=1e-5)
    assert abs(got[1] - forces).max() < 1e-4 * np.sqrt(np.mean(forces**2))
    return got


def assert_same_bits(results, others):
    assert [result.tobytes() for result in results] == [other.tobytes() for other in others]


def atoms_at(positions, seed=0):
    """Arguments of nonbonded. Atoms are small, so that no pair's force hides the others'."""
    random, count = np.random.default_rng(seed), len(positions)
    return {
        "positions": np.array(positions, float),
        "charge": random.uniform(-1, 1, count),
        "sigma": random.uniform(0.05, 0.1, count),
        "epsilon": random.uniform(0.1, 1, count),
    }


def lattice(shape, spacing, jitter=0.25, seed=0):
    """Points of a grid in any order, each moved by up to `jitter` spacings along each axis."""
    random = np.random.default_rng(seed)
    points = random.permutation(np.indices(shape).reshape(3, -1).T)
    return spacing * (points + random.uniform(-jitter, jitter, points.shape))


def random_pairs(atoms, count, seed=0):
    return np.random.default_rng(seed).integers(atoms, size=(count, 2), dtype=np.int32)


def clumps(name, atoms):
    """Arguments without a cutoff, for clumps of 512 atoms that lie apart."""
    corners = lattice((4, 4, 4), 3.5, jitter=0)
    arguments = atoms_at((corners[:, None] + lattice((8, 8, 8), 0.2, 0.1)).reshape(-1, 3)[:atoms])
    arguments["charge"] = (arguments["charge"] + 0.2) / 2  # so that the energy does not cancel
    if name == "nonbonded":
        return arguments | {"exclusions": random_pairs(atoms, 2 * atoms)}
    del arguments["epsilon"]
    return arguments | {"radius": 2 * arguments.pop("sigma"), "scale": np.full(atoms, 0.8)}
