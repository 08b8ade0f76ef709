"""Simulates a protein in implicit solvent, and writes its trajectory and a plot."""

import argparse
import math
import sys
import time
from pathlib import Path

import chart
import kernelwright as kw

try:
    from dynamics import Dynamics, Report
    from molecule import VILLIN, amber_system, molecule_of, read_protein
    from trajectory import Trajectory
except ModuleNotFoundError as error:
    sys.exit(f"this example needs the package {error.name}: pip install {error.name}")

FRICTION = 1.0  # in 1/ps


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdb", nargs="?", type=Path, default=VILLIN, help="by default villin")
    parser.add_argument("--time", type=positive, help="in ps: 100 on a GPU, and 5 on the CPU")
    parser.add_argument("--dt", type=positive, default=1.0, help="in fs: 1, as no bond is rigid")
    parser.add_argument("--temperature", type=positive, default=300.0, help="in K: 300")
    parser.add_argument("--frames", type=int, default=100, help="100")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=Path("md"), help="a folder: md")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run's files")
    options = parser.parse_args()
    if options.frames < 1 or not 0 <= options.seed < 2**63:
        parser.error("--frames is at least 1, and --seed is from 0 to 2^63 - 1")
    return options


def plot(path: Path, history: dict[float, Report]) -> None:
    reports = history.values()
    energies = {
        "potential": [report.potential for report in reports],
        "total": [report.potential + report.kinetic for report in reports],
    }
    temperatures = {"measured": [report.temperature for report in reports]}
    panels = {"energy, kJ/mol": energies, "temperature, K": temperatures}
    path.write_text(chart.draw(list(history), panels))


def run(
    dynamics: Dynamics,
    options: argparse.Namespace,
    trajectory: Trajectory,
    history: dict[float, Report],
) -> None:
    dt = options.dt / 1000
    steps = max(round((options.time or (5 if kw.backend() == "cpu" else 100)) / dt), 1)
    frames, started = min(options.frames, steps), time.perf_counter()
    if frames < options.frames:
        print(f"{steps} steps make only {frames} frames")
    for frame in range(frames + 1):
        due = steps * frame // frames - dynamics.steps
        dynamics.langevin(due, dt, options.temperature, FRICTION, options.seed)
        report, now = dynamics.report(), dynamics.steps * dt
        if not report.temperature < 10 * options.temperature + 1000:
            raise ValueError(f"it reached {report.temperature:.3g} K")
        history[now] = report
        trajectory.add(dynamics.positions.numpy())
        ns_a_day = now / 1000 / (time.perf_counter() - started) * 86400
        print(
            f"{frame / frames:4.0%} {now:9.3f} ps {report.potential:11.1f} kJ/mol"
            f" {report.temperature:6.1f} K {ns_a_day:8.1f} ns/day",
            end="\r" if sys.stdout.isatty() and frame < frames else "\n",
            flush=True,
        )


def main() -> None:
    options = parse_options()
    frames_path, plot_path = options.output / "trajectory.pdb", options.output / "energy.svg"
    for path in (frames_path, plot_path):
        if path.exists() and not options.overwrite:
            sys.exit(f"{path} exists; give another --output, or --overwrite")
    changes: list[str] = []
    try:
        topology, positions = read_protein(options.pdb, changes.append)
        molecule = molecule_of(amber_system(topology), positions)
    except Exception as error:  # OpenMM's reader raises many kinds
        sys.exit(f"cannot read a protein from {options.pdb}: {error}")

    print(f"{len(positions)} atoms on {kw.backend()}", *changes, sep="\n  ", flush=True)
    dynamics, history = Dynamics(molecule), dict[float, Report]()
    try:
        dynamics.relax(200)
    except ValueError as error:
        sys.exit(f"cannot relax the structure, whose atoms are counted from 0: {error}")
    try:
        dynamics.heat(options.temperature, options.seed)
        options.output.mkdir(parents=True, exist_ok=True)
        with frames_path.open("w") as file:
            run(dynamics, options, trajectory := Trajectory(file, topology), history)
            trajectory.finish()
    except OSError as error:
        sys.exit(f"cannot write to {options.output}: {error}")
    except ValueError as error:
        sys.exit(f"\nthe simulation blew up, so try a smaller --dt: {error}")
    except KeyboardInterrupt:
        sys.exit(f"\nstopped after {len(history)} frames")
    finally:
        if history:
            plot(plot_path, history)
            print(f"wrote {frames_path} and {plot_path}")


if __name__ == "__main__":
    main()
