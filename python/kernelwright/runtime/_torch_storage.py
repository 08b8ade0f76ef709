"""Keeps `resize_` from freeing a tensor's memory, once someone that we cannot warn has it."""

import ctypes
import sys
from functools import cache
from typing import Any

_FIELDS = range(16, 80)  # the bytes of c10::StorageImpl that follow its counts of references


def pin_tensor(tensor: Any) -> None:
    """As `Tensor.numpy()` does, for good. PyTorch has no such call for a GPU's storage."""
    storage = tensor.untyped_storage()
    if storage.resizable() and (flag := _resizable_flag()) is not None:
        ctypes.c_bool.from_address(storage._cdata + flag).value = False


@cache
def _resizable_flag() -> int | None:
    """Where a storage keeps that flag: in the one byte that `numpy()` changes, from 1 to 0."""
    probe = sys.modules["torch"].empty(1, dtype=sys.modules["torch"].uint8, device="cpu")
    storage = probe.untyped_storage()
    before = ctypes.string_at(storage._cdata, _FIELDS.stop)
    probe.numpy()
    after = ctypes.string_at(storage._cdata, _FIELDS.stop)
    changes = {place: (before[place], after[place]) for place in _FIELDS}
    changed = [place for place, (old, new) in changes.items() if old != new]
    return changed[0] if [changes[place] for place in changed] == [(1, 0)] else None
