"""A whole step on PyTorch's tensors can be compiled, and captured in a graph."""

import kernelwright as kw
import numpy as np
import pytest
from harness import prerequisites
from templates.ops.molecules.calls import atoms_at, lattice

try:
    import torch
except ImportError:
    prerequisites.missing("PyTorch is not installed")

BOX = (2.0, 2.0, 2.0)


def begin(device):
    atoms = atoms_at(lattice((5, 5, 5), 0.4)).values()
    x, charge, sigma, epsilon = (torch.tensor(a, dtype=torch.float32, device=device) for a in atoms)
    bonds = torch.arange(124, dtype=torch.int32, device=device).reshape(-1, 2)
    neighbours = torch.from_dlpack(kw.runtime.neighbour_list(125, 64, device=device))
    elapsed = torch.zeros((), dtype=torch.int64, device=device)
    springs, mass, v = torch.ones(62, 2, device=device), 10 + epsilon, torch.zeros_like(x)

    def step():
        _, forces = kw.bonded(x, bonds, springs, box=BOX)
        _, forces = kw.implicit_solvent(x, charge, 2 * sigma, 0.8 + sigma, add_to=forces)
        energy, forces = kw.nonbonded(
            x, charge, sigma, epsilon, BOX, 0.7, neighbours=neighbours, skin=0.01, add_to=forces
        )
        kw.langevin(x, v, forces, mass, 0.002, 300.0, 1.0, 7, 0, elapsed=elapsed)
        kw.verlet(x, v, forces, mass, 0.001, "last")
        elapsed.add_(1)
        return energy

    return step, x, neighbours


def assert_same_run(device, convert):
    (plain, x, neighbours), (other, y, theirs) = begin(device), begin(device)
    converted = convert(other)
    for _ in range(8):
        assert plain().item() == converted().item()
    np.testing.assert_array_equal(x.cpu(), y.cpu())
    assert 1 < neighbours[0] == theirs[0] < 8


def test_a_step_compiles_to_one_graph():
    assert_same_run("cpu", lambda step: torch.compile(step, fullgraph=True, backend="aot_eager"))


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")
def test_a_captured_step_rebuilds_its_list_and_draws_new_noise():
    def capture(step):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            energy = step()
        return lambda: graph.replay() or energy

    assert_same_run("cuda", capture)
