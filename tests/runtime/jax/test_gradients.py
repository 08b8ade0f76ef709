"""jax.grad of ops."""

import kernelwright as kw
import numpy as np
import pytest
from harness.gradient_calls import BROADCAST_PRODUCTS, CALLS, Input
from kernelwright.runtime._tracing import Backward, rules
from runtime.jax.jax_devices import (
    assert_close,
    in_one_process,
    jax,
    normal,
    on_each_platform,
    shard_map,
)

pytestmark = [
    in_one_process,
    pytest.mark.usefixtures("device"),
    pytest.mark.unsanitized("it tests Python"),
]

jnp = jax.numpy
P = jax.sharding.PartitionSpec


def on_arrays(name, *arguments):
    """A call as a function of its arrays alone, and values for them."""
    random = np.random.default_rng(0)

    def function(*arrays):
        given = iter(arrays)
        return getattr(kw, name)(*(next(given) if isinstance(a, Input) else a for a in arguments))

    return function, [np.asarray(random.normal(size=a)) for a in arguments if isinstance(a, Input)]


@on_each_platform
@pytest.mark.parametrize("name", sorted({call[0] for call in CALLS}))
def test_a_gradient_agrees_with_finite_differences(device, x64, name):
    random, step = np.random.default_rng(1), 1e-6
    calls = [on_arrays(*call) for call in CALLS if call[0] == name]
    weights = [random.normal(size=function(*arrays).shape) for function, arrays in calls]

    def pull_back(inputs, weights):
        triples = zip(calls, inputs, weights, strict=True)
        return [jax.vjp(function, *arrays)[1](weight) for (function, _), arrays, weight in triples]

    found = jax.jit(pull_back)([arrays for _, arrays in calls], weights)
    for (function, arrays), weight, gradients in zip(calls, weights, found, strict=True):
        for place, gradient in enumerate(gradients):
            way = step * random.normal(size=gradient.shape)
            ahead, behind = (
                function(*arrays[:place], np.asarray(arrays[place] + move), *arrays[place + 1 :])
                for move in (way, -way)
            )
            change = np.vdot(weight, ahead - behind) / 2
            assert np.vdot(gradient, way) == pytest.approx(change, rel=1e-6, abs=1e-8 * step)


def ours(weight, x):
    return kw.mean(kw.softmax(kw.mul(kw.linear(x, weight, activation="silu"), 3.0), 0)[0])


def theirs(weight, x):
    return jax.nn.softmax(jax.nn.silu(x @ weight.T) * 3, 0)[0].mean()


def scanned(loss):
    return lambda w, x: jax.lax.scan(lambda _, x: (None, loss(w, x)), None, x[None])[1].sum()


def per_example(loss):
    return lambda w, x: jax.vmap(jax.grad(loss), (None, 0))(w, x.reshape(2, 2, 6))


TRANSFORMATIONS = {
    "eager": jax.grad,
    "of the second": lambda loss: jax.jit(jax.grad(loss, 1)),
    "of jit": lambda loss: jax.grad(jax.jit(loss), (0, 1)),
    "of scan": lambda loss: jax.jit(jax.grad(scanned(loss))),
    "of checkpoint": lambda loss: jax.jit(jax.grad(jax.checkpoint(loss))),
    "of vmap": lambda loss: jax.jit(
        jax.grad(lambda w, x: jax.vmap(loss, (None, 0))(w, x.reshape(2, 2, 6)).sum())
    ),
    "under vmap": lambda loss: jax.jit(per_example(loss)),
}


@on_each_platform
@pytest.mark.parametrize("transform", TRANSFORMATIONS.values(), ids=TRANSFORMATIONS)
def test_grad_composes_with_other_transformations(device, transform):
    weight, x = normal(5, 6), normal(4, 6)
    assert_close(transform(ours)(weight, x), jax.jit(transform(theirs))(weight, x))


def test_the_gradient_of_a_weight_that_devices_share_is_summed_over_them(mesh):
    def gradient(loss):
        total = shard_map(
            lambda weight, x: jax.lax.psum(loss(weight, x), "rows"),
            mesh=mesh,
            in_specs=(P(), P("rows")),
            out_specs=P(),
        )
        return jax.jit(jax.grad(total))(normal(5, 6), normal(4, 6))

    assert_close(gradient(ours), gradient(theirs))


def test_on_an_explicit_mesh_a_gradient_is_sharded_as_its_input():
    mesh = jax.make_mesh(
        (2,), ("rows",), axis_types=(jax.sharding.AxisType.Explicit,), devices=jax.devices("cpu")
    )
    weight, x = normal(5, 6), normal(4, 6)
    expected = jax.grad(theirs, (0, 1))(weight, x)
    sharded = jax.device_put(x, jax.sharding.NamedSharding(mesh, P("rows")))
    with (getattr(jax, "set_mesh", None) or jax.sharding.use_mesh)(mesh):
        found = jax.jit(jax.grad(ours, (0, 1)))(weight, sharded)
    assert found[1].sharding.is_equivalent_to(sharded.sharding, 2)
    assert_close(found, expected)


def test_one_traced_call_may_be_differentiated_for_each_input_in_turn():
    product = jax.jit(kw.mul)
    slopes = [jax.grad(product, place)(2.0, 3.0) for place in (0, 1, 0)]
    slopes += [jax.grad(lambda a: product(a, 3.0))(2.0), jax.grad(lambda b: kw.mul(b, b))(2.0)]
    assert slopes == [3, 2, 3, 3, 4]


def test_a_gradient_that_nothing_uses_is_not_computed():
    def products(places):
        gradient = jax.grad(lambda x, weight: kw.linear(x, weight).sum(), places)
        text = jax.jit(gradient).lower(normal(4, 6), normal(5, 6)).compile().as_text()
        return text.count('custom_call_target="kernelwright.linear"')

    assert (products(1), products((0, 1))) == (1, 2)


def test_a_list_may_change_after_it_was_an_argument():
    axes, x = [0], normal(7, 7)

    def loss(x, axes):
        return kw.sum(kw.mul(kw.sum(x, axes), np.arange(7, dtype=np.float32)))

    jax.eval_shape(lambda x: loss(x, axes), x)
    axes[0] = 1
    assert jax.grad(lambda x: loss(x, [0]))(x)[0].tolist() == list(range(7))


def test_a_gradient_has_its_inputs_dtype_and_constants_get_none():
    x, weight = normal(3, 8).astype("bfloat16"), normal(8)

    def loss(x, weight):
        return kw.sum(kw.cast(kw.layer_norm(x, weight, np.ones(8, np.float32)), "f32"))

    of_x, of_weight = jax.jit(jax.grad(loss, (0, 1)))(x, weight)
    assert (of_x.dtype, of_weight.dtype) == (x.dtype, weight.dtype)
    assert_close(of_weight, jax.nn.standardize(x.astype("float32")).sum(0))


def test_a_scan_carries_gradients_from_step_to_step():
    def gradient(linear):
        def last(weight):
            return jax.lax.scan(lambda h, _: (linear(h, weight), None), normal(4), length=3)[0][0]

        return jax.jit(jax.grad(last))(normal(4, 4))

    assert_close(gradient(kw.linear), gradient(lambda h, weight: weight @ h))


def test_a_traced_number_has_a_gradient():
    assert jax.grad(lambda scale: kw.sum(kw.mul(jnp.arange(4.0), scale)))(2.0) == 6


def test_a_backward_of_ops_that_have_one_can_be_differentiated_again():
    assert_close(jax.jit(jax.grad(jax.grad(lambda x: kw.exp(kw.mul(x, x)))))(0.0), jnp.float32(2))


@pytest.mark.parametrize("mode", [jax.grad, jax.jacfwd, lambda f: jax.grad(jax.jit(f))])
def test_an_op_with_no_backward_raises_when_it_is_differentiated(mode):
    with pytest.raises(kw.NotCovered, match=r"^amax has no gradient"):
        mode(kw.amax)(normal(4))


def test_an_op_with_no_backward_may_stand_where_no_gradient_flows():
    def loss(x):
        return kw.sum(kw.mul(x, kw.amax(jax.lax.stop_gradient(x))))

    for function in (loss, jax.jit(loss)):
        assert jax.grad(function)(jnp.arange(3.0)).tolist() == [2, 2, 2]


def test_a_backward_may_have_a_gradient_for_only_some_inputs(monkeypatch):
    partial_backward = Backward(lambda ops, grad: (grad, None), takes=(), calls=())
    monkeypatch.setitem(rules(), "add", rules()["add"]._replace(backward=partial_backward))
    x = normal(11, 13)  # no other test has traced this shape

    assert jax.grad(lambda a: kw.add(a, x).sum())(x).all()
    with pytest.raises(kw.NotCovered, match=r"^add has no gradient for b"):
        jax.grad(lambda b: kw.add(x, b).sum())(x)


@pytest.mark.parametrize("shapes", BROADCAST_PRODUCTS, ids=str)
def test_a_broadcast_factor_has_no_gradient_for_each_of_the_stack(shapes):
    a, b = (normal(*shape) for shape in shapes)
    gradient = jax.jit(jax.grad(lambda a, b: kw.matmul(a, b).sum(), (0, 1)))
    memory = gradient.lower(a, b).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 4 * (a.nbytes + b.nbytes + (a @ b).nbytes)


def over_rows(linear):
    return jax.vmap(jax.jit(linear), (0, None))


BATCHES = {
    "vmap": over_rows,
    "two of them": lambda f: lambda x, w: over_rows(over_rows(f))(x.reshape(32, 2, -1), w),
    "checkpoint": lambda f: jax.checkpoint(over_rows(f)),
    "a later axis": lambda f: lambda x, w: jax.vmap(f, (1, None))(x.T, w),
}


@on_each_platform
@pytest.mark.parametrize("batched", BATCHES.values(), ids=BATCHES)
def test_a_weight_that_vmap_shares_has_one_summed_gradient(device, batched):
    def gradient(linear):
        return jax.jit(jax.grad(lambda x, w: jnp.tanh(batched(linear)(x, w) / 8).mean(), (0, 1)))

    x, weight = normal(64, 128), normal(128, 128)
    compiled = gradient(kw.linear).lower(x, weight).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 12 * weight.nbytes
    assert_close(compiled(x, weight), gradient(lambda x, w: (w * x).sum(-1))(x, weight))


def test_a_shared_weights_gradient_may_be_sharded_and_differentiated_again(mesh):
    def second(linear):
        def loss(x, weight):
            specs = {"in_specs": (P("rows"), P()), "out_specs": P("rows")}
            return jnp.sin(shard_map(over_rows(linear), mesh=mesh, **specs)(x, weight) / 8).mean()

        size = jax.grad(lambda x, weight: (jax.grad(loss, 1)(x, weight) ** 2).sum(), (0, 1))
        return jax.jit(size)(normal(64, 32), normal(32, 32))

    assert_close(second(kw.linear), second(lambda x, w: (w * x).sum(-1)))


def test_an_overloads_gradients_have_their_inputs_dtypes():
    x, weight = jnp.full((2, 4), 1e5, jnp.float32), jnp.ones((3, 4), jnp.bfloat16)
    total, slopes = jax.jit(jax.value_and_grad(lambda *a: kw.linear(*a).sum(), (0, 1)))(x, weight)
    assert (total, total.dtype) == (2.4e6, x.dtype)
    assert [slope.dtype for slope in slopes] == [x.dtype, weight.dtype]
    assert (slopes[0] == 3).all() and (slopes[1] == jnp.bfloat16(2e5)).all()
