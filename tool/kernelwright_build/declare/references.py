"""What a reference can tell the checker besides its results."""

from collections.abc import Iterable
from typing import Any


class Refusal(ValueError):
    """The op refuses this call for a reason that `requires` cannot state, so it is not tried."""


class Scaled(tuple[Any, ...]):
    """Several results, with the `scale` of the op's error bound, which was found on the way."""

    scale: tuple[Any, ...]

    def __new__(cls, results: Iterable[Any], scale: tuple[Any, ...]) -> "Scaled":
        self = super().__new__(cls, results)
        self.scale = scale
        return self
