"""What the simulator must know of a GPU backend. Each has a module in dialects/ that says it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ..backends import Backend
from ..errors import AuthorError
from ..render.sources import Source


@dataclass(frozen=True)
class Target:
    warp: int
    sanitize: bool
    architecture: str
    watch: bool = False  # for races, bounds and the lines that run: see csrc/sim/watch.h


@dataclass(frozen=True)
class Dialect:
    architectures: Mapping[str, int]  # with the width of each; the first that fits is the default
    shared_bytes: Mapping[str, int]  # that a block may have, by architecture
    # Turns an op's rendered source into object files that define `kw_sim_kernels`
    # (csrc/sim/kernel.h), by way of watching.compile_kernels. Raises AuthorError for bad text.
    compile: Callable[[Source, Target], Sequence[Path]]

    @property
    def warps(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.architectures.values()))

    def target(self, warp: int | None, sanitize: bool, architecture: str | None = None) -> Target:
        if warp is not None and warp not in self.warps:
            widths = " or ".join(map(str, self.warps))
            raise AuthorError(f"this backend's warps have {widths} lanes, not {warp}")
        fitting = [name for name, width in self.architectures.items() if warp in (None, width)]
        architecture = architecture or fitting[0]
        if architecture not in fitting:
            raise AuthorError(f"the simulator has {', '.join(fitting)}, and no {architecture}")
        return Target(self.architectures[architecture], sanitize, architecture)


def dialect_of(backend: Backend) -> Dialect:
    if not backend.is_gpu:
        raise AuthorError(f"{backend.name} runs here as it is; the simulator is for GPU backends")
    dialect: Dialect = import_module(f"{__package__}.dialects.{backend.name}").DIALECT
    return dialect
