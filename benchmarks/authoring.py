"""Measures what an author waits for: new project to wheel, and edit to the result of a check.

Run it on idle cores: `taskset -c 0,1 python benchmarks/authoring.py`. It needs nvcc, and the tool's
requirements. Every cache starts empty, but for zig's C++ library and the headers of other Pythons.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOOL = Path(__file__).resolve().parents[1] / "tool"
LIMITS = {
    "new to a CPU and CUDA wheel (s)": 45.0,
    "edit to check (s)": 15.0,
    "wheel size (MB)": 1.5,
    "six wheels with CUDA (s)": 240.0,
}


def timed(folder: Path, *arguments: str) -> float:
    """The seconds that a kernelwright command takes."""
    environment = {name: value for name, value in os.environ.items() if "_LAUNCHER" not in name}
    path = os.pathsep.join(filter(None, [str(TOOL), os.environ.get("PYTHONPATH")]))
    environment |= {"PYTHONPATH": path, "KERNELWRIGHT_SIM_CACHE": str(folder / "simulator")}
    command = [sys.executable, "-m", "kernelwright_build", *arguments]
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - began


def measure(folder: Path, edits: int) -> dict[str, float]:
    to_wheel = timed(folder, "new", ".") + timed(folder, "build", "--backends", "cpu,cuda")
    (wheel,) = (folder / "dist").glob("*.whl")
    first_check = timed(folder, "check")
    template, checks = folder / "ops" / "axpy.j2", []
    for _ in range(edits):
        template.write_text(template.read_text().replace("return ", "return 1 * "))
        checks.append(timed(folder, "check", "axpy"))
    figures = to_wheel, statistics.median(checks), wheel.stat().st_size / 1e6
    return {**dict(zip(LIMITS, figures, strict=False)), "first check (s)": first_check}


def measure_cross(folder: Path) -> float:
    """The second of two builds from nothing. The first fills the caches."""
    options = ["--backends", "cuda", "--platforms", "all", "--pythons", "3.11,3.13"]
    for name in ("first", "second"):
        timed(folder, "new", name)
        seconds = timed(folder, "build", "-C", name, *options)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=3, help="the median of this many is reported")
    parser.add_argument("--cross", action="store_true", help="time a cross build too")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "my_ops")
        folder.mkdir()
        figures = measure(folder, max(options.edits, 1))
        if options.cross:
            figures["six wheels with CUDA (s)"] = measure_cross(Path(scratch))
    if options.json:
        print(json.dumps(figures, indent=1))
    else:
        for name, figure in figures.items():
            print(f"{name:34}{figure:7.2f}", f"  limit {LIMITS[name]:g}" if name in LIMITS else "")
    return int(any(figures.get(name, 0) > limit for name, limit in LIMITS.items()))


if __name__ == "__main__":
    sys.exit(main())
