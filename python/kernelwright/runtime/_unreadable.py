"""Names for arrays that are not plain memory. Each message reads on from the argument's name."""

import sys


def sparse_refusal(kind: type) -> str | None:
    """SciPy, CuPy, JAX and PyData all keep their sparse types in a module of that name."""
    if any("sparse" in base.__module__.split(".") for base in kind.__mro__):
        return f"is a {kind.__name__}, which is sparse; pass its .todense()"
    return None


def holds_masked(values: object) -> bool:
    """Whether nested lists hold a masked array, of which NumPy would take the data alone."""
    masked = sys.modules.get("numpy.ma")
    if masked is None or not isinstance(values, list | tuple):
        return False
    kinds = set(map(type, values))
    if any(issubclass(kind, masked.MaskedArray) for kind in kinds):
        return True
    return any(issubclass(kind, list | tuple) for kind in kinds) and any(map(holds_masked, values))
