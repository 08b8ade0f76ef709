"""Writes frames as the models of one PDB file, which VMD, PyMOL and ChimeraX open."""

from typing import TextIO

from molecule import Array
from openmm import app


class Trajectory:
    """Each frame is written whole, so the file can be read while it grows."""

    def __init__(self, file: TextIO, topology: app.Topology) -> None:
        self._file, self._frames = file, 0
        self._atoms = [_columns(atom) for atom in topology.atoms()]

    def add(self, positions: Array) -> None:
        """A frame is centred, since a molecule drifts and the format has room for only 100 nm."""
        self._frames += 1
        angstroms = 10 * (positions - positions.mean(axis=0))
        lines = [
            f"{before}{x:8.3f}{y:8.3f}{z:8.3f}{after}\n"
            for (before, after), (x, y, z) in zip(self._atoms, angstroms, strict=True)
        ]
        self._file.write(f"MODEL {self._frames:8d}\n{''.join(lines)}ENDMDL\n")
        self._file.flush()

    def finish(self) -> None:
        self._file.write("END\n")


def _columns(atom: app.Atom) -> tuple[str, str]:
    """What comes before and after the coordinates in an ATOM record."""
    residue, symbol = atom.residue, atom.element.symbol.upper()
    name = f" {atom.name}" if len(atom.name) < 4 and len(symbol) == 1 else atom.name
    chain = chr(ord("A") + residue.chain.index % 26)
    return (
        f"ATOM  {(atom.index + 1) % 100_000:5d} {name:<4.4} {residue.name:>3.3} {chain}"
        f"{(residue.index + 1) % 10_000:4d}    ",
        f"  1.00  0.00          {symbol:>2}",
    )
