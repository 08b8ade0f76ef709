"""JAX for the tests: with two CPU devices, and taking a GPU's memory only as it needs it."""

import os
from importlib import import_module

import kernelwright as kw
import numpy as np
import pytest
from harness import prerequisites

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
try:
    import jax
except ImportError:
    prerequisites.missing("JAX is not installed")

jax.config.update("jax_num_cpu_devices", 2)
# Most of these tests' time is XLA's, in compiling.
jax.config.update("jax_disable_most_optimizations", not prerequisites.FULL)

shard_map = getattr(jax, "shard_map", None) or import_module("jax.experimental.shard_map").shard_map
in_one_process = pytest.mark.xdist_group("jax")
on_each_platform = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True
)


def device_named(backend):
    if not kw.backends()[backend].available:
        pytest.skip("there is no NVIDIA GPU")
    try:
        return jax.devices(backend)[0]
    except RuntimeError:
        pytest.skip("this JAX has no CUDA")


def normal(*shape, dtype=np.float32, seed=0):
    """On the default device."""
    return jax.device_put(np.random.default_rng([seed, *shape]).normal(size=shape).astype(dtype))


def assert_close(got, expected):
    """For two trees of f32 arrays whose sums may have been taken in different orders."""
    assert jax.tree.structure(got) == jax.tree.structure(expected)
    for one, other in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        assert (one.shape, one.dtype) == (other.shape, other.dtype)
        scale = np.abs(np.nan_to_num(np.asarray(other))).max(initial=0)
        np.testing.assert_allclose(one, other, rtol=0, atol=1e-5 * scale)
