"""The GPU architectures to which a declaration may limit its op."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import AuthorError

_CUDA = re.compile(r"(?P<kind>sm|compute)_(?P<number>75|[89]\d|[1-9]\d\d)(?P<variant>[af]?)")
_HIP = re.compile(r"gfx(9|[1-9]\d)\d[0-9a-f]")


@dataclass(frozen=True)
class Architecture:
    """A compiler's target, whose code runs on the devices from `first` to `last`."""

    name: str
    backend: str
    first: str
    last: str

    def runs_on(self, device: str) -> bool:
        """In the order that csrc/core/op.h has, where sm_100 comes after sm_90."""
        return (len(self.first), self.first) <= (len(device), device) <= (len(self.last), self.last)


def read_architectures(names: Sequence[str]) -> tuple[Architecture, ...]:
    is_list = isinstance(names, list | tuple)
    return tuple(dict.fromkeys(map(_read, names if is_list else [names])))


def _read(name: object) -> Architecture:
    if isinstance(name, str) and _HIP.fullmatch(name):
        return Architecture(name, "hip", name, name)
    if not isinstance(name, str) or not (cuda := _CUDA.fullmatch(name)):
        raise AuthorError(
            f'unknown architecture {name!r}; name one as nvcc or clang does, as in "sm_90a", '
            '"compute_90" or "gfx942". NVIDIA\'s start at sm_75'
        )
    first = f"sm_{cuda['number']}"
    if cuda["variant"] == "a":
        return Architecture(name, "cuda", first, first)
    # Machine code, and a family's PTX, also serve the later minor versions. Plain PTX serves all.
    is_portable = cuda["kind"] == "compute" and not cuda["variant"]
    return Architecture(name, "cuda", first, "sm_9999" if is_portable else f"{first[:-1]}9")
