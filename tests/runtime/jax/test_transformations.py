"""Ops under JAX's loops, maps, shardings and export."""

from functools import partial

import kernelwright as kw
import numpy as np
import pytest
from runtime.jax.jax_devices import (
    assert_close,
    in_one_process,
    jax,
    normal,
    on_each_platform,
    shard_map,
)

pytestmark = [in_one_process, pytest.mark.usefixtures("device")]

jnp = jax.numpy
P = jax.sharding.PartitionSpec


@on_each_platform
def test_ops_run_in_each_step_of_a_scan(device):
    def run(linear, tanh):
        return jax.lax.scan(lambda h, w: (tanh(linear(h, w)), h), normal(3, 8), normal(5, 8, 8))

    assert_close(run(kw.linear, kw.tanh), run(lambda h, w: h @ w.T, jnp.tanh))


@on_each_platform
def test_a_donated_array_is_not_overwritten_while_it_is_read(device):
    x = normal(200, 200)
    expected = x @ x
    assert_close(jax.jit(lambda x: kw.matmul(x, x), donate_argnums=0)(x), expected)
    with pytest.raises(RuntimeError, match="deleted"):
        x.delete()
        kw.relu(x)


MAPS = {
    "ranks that differ": (kw.add, [(3, 4), (3, 2, 4)], (0, 0)),
    "one of lower rank": (kw.add, [(3,), (2, 3)], (0, None)),
    "numbers": (kw.add, [(3,), (3,)], (0, 0)),
    "the last axis": (kw.mul, [(4,), (2, 4, 3)], (None, 2)),
    "an axis from the front": (lambda x: kw.softmax(x, 0), [(3, 4, 5)], (0,)),
    "rows of one number": (kw.softmax, [(3,)], (0,)),
    "shared weights": (kw.rms_norm, [(3, 2, 8), (8,)], (0, None)),
    "weights alone": (kw.rms_norm, [(2, 8), (3, 8)], (None, 0)),
    "a sum of everything": (kw.sum, [(3, 4, 5)], (1,)),
    "named axes": (partial(kw.softmax_backward, axis=0), [(3, 4, 2), (3, 4, 2)], (0, 0)),
    "named axes, one shared": (kw.softmax_backward, [(3, 3), (3,)], (0, None)),
    "too many axes in all": (kw.relu, [(3, *[1] * 15, 2)], (0,)),
    "vectors": (kw.matmul, [(3, 4), (4, 3)], (0, 1)),
}


@on_each_platform
@pytest.mark.parametrize(("function", "shapes", "axes"), MAPS.values(), ids=MAPS)
def test_vmap_keeps_its_axis_apart_from_the_ops(device, function, shapes, axes):
    arrays = [np.asarray(normal(*shape, seed=seed)) for seed, shape in enumerate(shapes)]
    pairs = list(zip(arrays, axes, strict=True))
    size = next(array.shape[axis] for array, axis in pairs if axis is not None)
    members = [
        function(*(a if axis is None else np.asarray(a.take(i, axis)) for a, axis in pairs))
        for i in range(size)
    ]
    assert_close(jax.vmap(function, axes)(*arrays), np.stack(members))


@on_each_platform
@pytest.mark.parametrize(("ours", "theirs"), [(kw.mul, jnp.multiply), (kw.matmul, jnp.matmul)])
@pytest.mark.parametrize("outer", [2, 0])
def test_vmaps_nest_and_may_be_empty(device, ours, theirs, outer):
    def each_pair(function):
        return jax.vmap(jax.vmap(function, (None, 0)), (0, None))(normal(outer, 4), normal(3, 4))

    assert_close(each_pair(ours), each_pair(theirs))


def test_a_sharded_array_is_taken_whole(mesh):
    x = normal(4, 6)
    sharded = jax.device_put(x, jax.sharding.NamedSharding(mesh, P("rows")))
    assert_close(kw.softmax(sharded, 0), jax.nn.softmax(x, 0))
    assert_close(jax.jit(lambda x: kw.sum(x * 2, 0))(sharded), (x * 2).sum(0))


def test_under_shard_map_each_device_takes_its_own_part(mesh):
    def local(x, weight):
        return jax.lax.psum(kw.sum(kw.linear(x, weight), 0), "rows")

    x, weight = normal(4, 6), normal(5, 6)
    mapped = shard_map(local, mesh=mesh, in_specs=(P("rows"), P()), out_specs=P())
    for function in (mapped, jax.jit(mapped)):
        assert_close(function(x, weight), (x @ weight.T).sum(0))


def test_shard_map_knows_that_a_result_differs_between_devices(mesh):
    mapped = shard_map(kw.relu, mesh=mesh, in_specs=P("rows"), out_specs=P())
    with pytest.raises(ValueError, match="replicat"):
        jax.jit(mapped)(normal(4))


@on_each_platform
def test_a_program_exported_with_symbolic_sizes_runs_at_any(device):
    from jax import export

    def program(x):
        return kw.sum(kw.layer_norm(kw.upsample(x, 2)), 0)

    shape = jax.ShapeDtypeStruct(export.symbolic_shape("b, 3, n"), np.float32)
    targets = [f"kernelwright.{name}" for name in ("sum", "layer_norm", "upsample")]
    exported = export.export(
        jax.jit(program),
        platforms=["cpu" if device.platform == "cpu" else "cuda"],
        disabled_checks=list(map(export.DisabledSafetyCheck.custom_call, targets)),
    )(shape)
    for x in (normal(2, 3, 4), normal(5, 3, 7)):
        assert_close(exported.call(x), program(np.asarray(x)))


@pytest.mark.parametrize("device", [pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True)
@pytest.mark.parametrize("total", ["eager", "jit", "dlpack"])
def test_an_op_takes_its_turn_among_long_work_of_xlas(device, total):
    def by_dlpack(x):
        return kw.sum(kw.mul(x, kw.asarray(np.ones((), np.float32), "cuda")))

    total = {"eager": kw.sum, "jit": jax.jit(kw.sum), "dlpack": by_dlpack}[total]
    slowly = jax.jit(lambda x: x @ (x * 0 + 2.0**-12))
    totals = [total(slowly(jnp.full((4096, 4096), 2.0**power))) * 2 for power in range(20)]
    assert [float(one) for one in totals] == [2.0 ** (power + 25) for power in range(20)]
