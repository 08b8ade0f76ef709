"""The example simulates a PDB file, and writes what other programs can read."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from templates.ops.molecules.proteins import EXAMPLE, VILLIN, openmm, read_protein, villin

pytestmark = pytest.mark.xdist_group("proteins")


def simulate(folder, *arguments):
    command = [sys.executable, EXAMPLE / "simulate.py", "--time=0.03", "--frames=3", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.unsanitized("a whole protein takes minutes")
def test_the_example_runs_villin_by_default(tmp_path):
    done = simulate(tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("582 atoms on ")
    assert re.search(r"dropped 2761 water.*\n.*dropped 2 ions.*: Cl\n.*periodic box", done.stdout)
    assert re.search(r"100% +0.030 ps .* K +[1-9\d.]+ ns/day", done.stdout)

    pdb = openmm.app.PDBFile(str(tmp_path / "md" / "trajectory.pdb"))
    assert (pdb.getNumFrames(), pdb.topology.getNumResidues()) == (4, 35)
    assert pdb.topology.getNumBonds() == len(villin()[1].terms[0])
    start = villin()[1].positions - villin()[1].positions.mean(axis=0)
    frames = [pdb.getPositions(True, k) / openmm.unit.nanometer for k in range(4)]
    assert all(abs(frame - start).max() < 0.15 for frame in frames)
    assert all(np.any(step) for step in np.diff(frames, axis=0))

    plot = ElementTree.parse(tmp_path / "md" / "energy.svg")
    assert [len(line.get("points").split()) for line in plot.findall(".//{*}polyline")] == [4] * 3
    assert {"energy, kJ/mol", "temperature, K"} <= {
        text.text for text in plot.findall(".//{*}text")
    }

    before = (tmp_path / "md" / "trajectory.pdb").read_bytes()
    assert "exists; give another --output" in simulate(tmp_path).stderr
    assert (tmp_path / "md" / "trajectory.pdb").read_bytes() == before


@pytest.mark.parametrize("text", [None, "no atoms here\n", "ligand"])
def test_a_pdb_file_that_cannot_be_used_is_refused_in_a_line(tmp_path, text):
    if text == "ligand":
        atoms = [line for line in VILLIN.read_text().splitlines() if line.startswith("ATOM")]
        text = "\n".join(atoms[:5]).replace("LEU", "XYZ")
    if text:
        (tmp_path / "mine.pdb").write_text(text)
    done = simulate(tmp_path, "mine.pdb")
    assert done.returncode == 1 and done.stderr.startswith("cannot read a protein from mine.pdb: ")
    assert not (tmp_path / "md").exists()


def test_whatever_is_dropped_from_a_pdb_file_or_added_is_told(tmp_path):
    atoms = [line for line in VILLIN.read_text().splitlines() if line.startswith("ATOM")][:582]
    heavy = [line for line in atoms if not line[12:16].strip().lstrip("123").startswith("H")]
    model = [*(heavy[0][:16] + place + heavy[0][17:] for place in "AB"), *heavy[1:], "ENDMDL"]
    (tmp_path / "mine.pdb").write_text(
        "\n".join(["MODEL        1", *model, "MODEL        2", *model])
    )
    changes = []
    read_protein(tmp_path / "mine.pdb", changes.append)
    assert changes == [
        "took the first of 2 models",
        "dropped 1 alternative or repeated positions of atoms",
        f"added {582 - len(heavy)} hydrogens, for pH 7",
    ]
