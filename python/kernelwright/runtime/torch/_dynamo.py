"""Tells an op's function whether torch.compile is tracing it, without PyTorch's being imported.

A look in `sys.modules` would not do: Dynamo then walks all of it, while it imports more.
"""


def is_traced() -> bool:
    return False


def _when_traced() -> bool:
    return True


# Dynamo traces this in the function's place, as it does for those of torch.jit.script.
is_traced._torchdynamo_inline = _when_traced  # type: ignore[attr-defined]
