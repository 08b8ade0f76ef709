import pytest


@pytest.fixture
def device(request):
    """JAX's default device for the test: the CPU, unless the test is `on_each_platform`."""
    from runtime.jax.jax_devices import device_named, jax

    chosen = device_named(getattr(request, "param", "cpu"))
    with jax.default_device(chosen), jax.default_matmul_precision("highest"):
        yield chosen


@pytest.fixture
def x64():
    from runtime.jax.jax_devices import jax

    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", False)


@pytest.fixture
def mesh():
    from runtime.jax.jax_devices import jax

    return jax.sharding.Mesh(jax.devices("cpu"), "rows")
