"""Reads templates' lines out of a simulated op's library: of a report, and of what ran."""

import ctypes
import json
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .. import resources

_SITE = re.compile(r"@\[([0-9a-f ]*)\]")  # see csrc/sim/watch.h


class Place(NamedTuple):
    file: str
    line: int
    column: int


@dataclass(frozen=True)
class Coverage:
    """Of an op's own templates. What is dropped as it is compiled is in neither set."""

    compiled: frozenset[Place]
    ran: frozenset[Place]


def coverage_of(library: Path) -> Coverage | None:
    """What has run of it in this process; None unless it is there, and watched."""
    try:
        loaded = ctypes.CDLL(str(library))
        blocks = json.loads(ctypes.c_char_p.in_dll(loaded, "kw_sim_blocks").value or "")
    except (OSError, ValueError):
        return None
    flags = (ctypes.c_bool * len(blocks)).in_dll(loaded, "kw_sim_ran")
    places = [(Place(*p), ran) for block, ran in zip(blocks, flags, strict=True) for p in block]
    return Coverage(frozenset(p for p, _ in places), frozenset(p for p, ran in places if ran))


def lines_not_run(coverages: Iterable[Coverage]) -> dict[tuple[str, int], bool]:
    """Each file and line with code that ran nowhere, and whether that is all of its code."""
    coverages = list(coverages)
    ran = {place for coverage in coverages for place in coverage.ran}
    missed = {place for coverage in coverages for place in coverage.compiled} - ran
    begun = {place[:2] for place in ran}
    return {(p.file, p.line): p[:2] not in begun for p in sorted(missed)}


def with_lines(report: str, library: Path, root: Path) -> str:
    """Spells out each site: the innermost line under `root`, or else the nearest of the tool's."""

    def spell(site: re.Match[str]) -> str:
        program = shutil.which("addr2line") or shutil.which("llvm-addr2line")
        if not program or not site[1]:
            return "in the kernel" if program else "in the kernel (addr2line would name the line)"
        command = [program, "--inlines", "--exe", str(library), *site[1].split()]
        said = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
        calls = re.findall(r"^(.*):([1-9]\d*)", said, re.MULTILINE)
        own = [call for call in calls if Path(call[0]).is_relative_to(root)][:1]
        ours = [call for call in calls if Path(call[0]).is_relative_to(resources.TEMPLATES)][:3]
        text = " from ".join(f"{file}:{line}" for file, line in own or ours or calls[:1])
        return text.replace(f"{resources.TEMPLATES}/", "") or "in the kernel"

    return _SITE.sub(spell, report)
