"""The manifest as text."""

from ._backends import backend, backends
from ._errors import BackendUnavailable
from ._manifest import manifest


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def report() -> str:
    built = manifest()
    try:
        selected = backend()
    except (BackendUnavailable, ValueError) as error:
        selected = f"none; {error}"
    states = [["backend", "state", "architectures", "detail"]] + [
        [name, state.reason or "available", " ".join(state.architectures) or "-", state.detail]
        for name, state in backends().items()
    ]
    ops = [["op", *built["backends"], "fidelity"]]
    for name, op in built["ops"].items():
        dtypes = (" ".join(op["dtypes"].get(row, "-")) for row in built["backends"])
        ops.append([name, *(text.replace("float", "f") for text in dtypes), op["fidelity"]])
    title = (
        f"{built['package']}, built by kernelwright {built['tool']}\nselected backend: {selected}"
    )
    return "\n\n".join([title, _table(states), _table(ops)])
