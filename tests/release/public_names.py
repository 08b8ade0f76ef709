"""Lists what is public, a fact to a line. As a script, it prints the text of public_names.txt."""

import argparse
import dataclasses
import importlib
import inspect
import re
from pathlib import Path

from kernelwright_build.backends import BACKENDS

ROOT = Path(__file__).parents[2]
MODULES = (
    "kernelwright",
    "kernelwright.runtime",
    "kernelwright.runtime.mpi",
    "kernelwright_build",
    "kernelwright_build.check",
    "kernelwright_build.check.testing",
)


def _signature(function):
    """Without annotations, whose text depends on the version of Python and of NumPy."""
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def _class(name, kind):
    bases = [base.__name__ for base in kind.__bases__ if base.__module__ == "builtins"]
    yield f"{name}: class({', '.join(bases)})"
    fields = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    for member in sorted({*vars(kind), *fields}):
        value = inspect.getattr_static(kind, member, None)
        is_special = re.fullmatch(r"__(init|len|getitem|array|dlpack\w*)__", member)
        if inspect.isfunction(value) and (is_special or member[0] != "_"):
            yield f"{name}.{member}{_signature(value)}"
        elif member[0] != "_":
            yield f"{name}.{member}"


def _python():
    seen = {}
    for module in map(importlib.import_module, MODULES):
        for name in getattr(module, "__all__", ["op_tests"]):
            value, whole = getattr(module, name), f"{module.__name__}.{name}"
            value = inspect.unwrap(value)
            if not (inspect.isclass(value) or inspect.isfunction(value)) or name == "Ops":
                yield whole
            elif seen.setdefault(value, whole) != whole:
                yield f"{whole} = {seen[value]}"
            elif inspect.isclass(value):
                yield from _class(whole, value)
            else:
                yield whole + _signature(value)


def _ops():
    from kernelwright_build.library import load_ops

    for op in (op.declaration for op in load_ops(ROOT / "templates" / "ops")):
        dtypes = " ".join(dtype.name for dtype in op.dtypes)
        yield f"op {op.name}: {op.signature}; {dtypes}; {op.fidelity}" + "; gradient" * bool(
            op.backward
        )
        yield from (f"op {op.name}: {p.name} in {p.choices}" for p in op.parameters if p.choices)


def _torch_operators():
    """Exported programs hold these."""
    import kernelwright as kw
    import torch

    kw.runtime.register_torch_ops()
    for name in kw.__all__:
        if name not in ("runtime", *kw.runtime.__all__):
            packet = getattr(torch.ops.kernelwright, name)
            yield from (str(getattr(packet, each)._schema) for each in sorted(packet.overloads()))


def _command():
    from kernelwright_build.cli import make_parser

    (commands,) = (a for a in make_parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        for action in parser._actions[1:]:
            yield f"kernelwright {name} {' '.join(action.option_strings) or action.dest.upper()}"


def _settings():
    """The CMake flags and environment variables that the manual names and the source reads."""

    def named_in(*folders):
        paths = [path for folder in folders for path in (ROOT / folder).rglob("*.*")]
        texts = [path.read_text() for path in paths if path.suffix != ".pyc" and path.is_file()]
        return set(re.findall(r"KERNELWRIGHT_[A-Z_]*[A-Z]\b", "\n".join(texts)))

    read = named_in("cmake", "csrc", "python", "tool/kernelwright_build")
    read |= {f"KERNELWRIGHT_{name.upper()}" for name in BACKENDS}
    return sorted(named_in("docs") & read)


def public_names():
    return [*_python(), *_ops(), *_torch_operators(), *_command(), *_settings()]


if __name__ == "__main__":
    print(*public_names(), sep="\n")
