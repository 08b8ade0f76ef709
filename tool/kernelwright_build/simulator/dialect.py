"""What the simulator must know of a GPU backend. Each has a module in dialects/ that says it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ..backends import Backend
from ..errors import AuthorError
from ..render import Source


@dataclass(frozen=True)
class Target:
    warp: int
    sanitize: bool


@dataclass(frozen=True)
class Dialect:
    warps: tuple[int, ...]  # the widths that its devices have; the first is the default
    shared_bytes: int  # that a block may have
    # Turns an op's rendered source into object files that define `kw_sim_kernels`
    # (csrc/sim/kernel.h), by way of toolchain.compile_object. Raises AuthorError for bad text.
    compile: Callable[[Source, Target], Sequence[Path]]

    def target(self, warp: int | None, sanitize: bool) -> Target:
        if warp is not None and warp not in self.warps:
            widths = " or ".join(map(str, self.warps))
            raise AuthorError(f"this backend's warps have {widths} lanes, not {warp}")
        return Target(warp or self.warps[0], sanitize)


def dialect_of(backend: Backend) -> Dialect:
    if not backend.is_gpu:
        raise AuthorError(f"{backend.name} runs here as it is; the simulator is for GPU backends")
    dialect: Dialect = import_module(f"{__package__}.dialects.{backend.name}").DIALECT
    return dialect
