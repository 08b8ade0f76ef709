"""What holds in a process that has lost its GPU, to a fault or to a fork."""

import kernelwright as kw
import numpy as np
import pytest
from fakes.foreign import Plain


def inheritance():
    """An Array, and others whose end would take a call of the driver: to free, or to fence."""
    x = kw.asarray(np.ones(3, "f4"))
    exported = kw.add(x, x)
    kw.empty(3, "f32")  # which leaves a block in the cache
    return [x, exported.__dlpack__(stream=-1), kw.asarray(Plain(x))]


def assert_only_the_cpu_works(backend, held, words):
    state = kw.backends()[backend]
    assert (state.available, state.reason) == (False, "failed") and words in state.detail
    for use in (
        lambda: kw.add(held[0], 1),
        lambda: kw.add(held[0][:0], 1, out=held[0][:0]),
        lambda: kw.empty(3, "f32"),
        lambda: kw.asarray(np.ones(3, "f4")),
        lambda: kw.asarray(held[0], "cpu"),
        lambda: held[0].numpy(),
        lambda: held[0].__dlpack__(),
        kw.synchronize,
        kw.runtime.empty_cache,
    ):
        with pytest.raises(kw.BackendUnavailable, match=words):
            use()
    held.clear()
    large = np.ones(1 << 18, "f4")
    assert kw.sum(kw.add(large, kw.asarray(large, "cpu"))) == 1 << 19
    kw.synchronize("cpu")
    assert kw.backends()["cpu"].available
