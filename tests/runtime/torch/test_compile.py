"""Ops trace whole under torch.compile, with symbolic sizes."""

import shutil
from copy import deepcopy
from pathlib import Path

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import OPS, run_python
from harness.sample_calls import arguments_of, with_arrays

pytestmark = [pytest.mark.xdist_group("torch"), pytest.mark.unsanitized("tracing is all Python")]


@pytest.fixture
def compiled(torch):
    torch.compiler.reset()
    return lambda f: torch.compile(f, fullgraph=True, dynamic=True, backend="aot_eager")


@pytest.mark.parametrize("first", ["torch", "kernelwright"])
def test_the_package_and_the_compiler_may_be_imported_in_either_order(torch, first):
    script = f"""
        import {first}, torch, kernelwright as kw
        f = torch.compile(lambda x: kw.relu(x) + 1, fullgraph=True, dynamic=True, backend="eager")
        print(f(torch.tensor([-1.0, 2.0])).tolist())
    """
    assert run_python(script) == "[1.0, 3.0]"


def test_every_op_traces_with_the_shape_strides_and_dtype_of_its_real_result(torch):
    functions = [getattr(kw, name) for name in OPS]

    def every_op(calls):
        results = []
        for function, arguments in zip(functions, calls, strict=True):
            returned = function(**arguments)
            if returned is not None:  # or it updates its arguments
                results += returned if isinstance(returned, tuple) else [returned]
        return results, [(result.shape, result.stride(), result.dtype) for result in results]

    calls = [with_arrays(torch.from_numpy, arguments_of(op)) for op in OPS.values()]
    results, traced = torch.compile(every_op, fullgraph=True, backend="aot_eager")(deepcopy(calls))
    expected, real = every_op(calls)
    assert traced == real
    torch.testing.assert_close(results, expected, rtol=0, atol=0, equal_nan=True)


def test_one_graph_serves_every_size(torch, compiled):
    def block(x, weight):
        y = kw.gelu(kw.layer_norm(kw.add(x, weight), weight, eps=1e-3), "tanh")
        return kw.sum(kw.mul(y, 2.0), (0, -1), keepdims=True) + kw.amax(kw.softmax(y, 0), 0)

    traced = compiled(block)
    traced(torch.randn(3, 4, 5), torch.randn(5))
    with torch.compiler.set_stance("fail_on_recompile"):
        for shape in [(6, 2, 9), (2, 11, 40)]:
            arguments = torch.randn(shape), torch.randn(shape[-1])
            torch.testing.assert_close(traced(*arguments), block(*arguments))


def test_out_is_written_in_a_traced_function(torch, compiled):
    def double_then_shift(x, out):
        kw.mul(x, 2, out=out)
        return kw.add(out, 1, out=out) * 10

    out = torch.zeros(3)
    assert compiled(double_then_shift)(torch.ones(3), out).tolist() == [30] * 3
    assert out.tolist() == [3] * 3


def test_numpys_dtypes_and_numbers_trace(torch, compiled):
    half = np.dtype("float16")
    traced = compiled(lambda x, shift: kw.cast(kw.add(kw.add(x, shift), np.sqrt(4.0)), half))
    for shift in (np.float32(3), np.float64(5)):
        expected = torch.full((2,), 3.0 + float(shift), dtype=torch.float16)
        torch.testing.assert_close(traced(torch.ones(2), shift), expected)


@pytest.mark.parametrize("place", [np.asarray, lambda x: kw.asarray(x, "cpu")], ids=["np", "kw"])
def test_another_librarys_array_is_used_outside_the_graph(torch, place):
    torch.compiler.reset()
    other = place(np.float32([1, 2]))
    traced = torch.compile(lambda x: kw.add(x * 2, other) * 10, backend="aot_eager")
    assert traced(torch.ones(2)).tolist() == [30, 40]


def test_a_tuple_is_no_out_for_one_result_in_a_traced_function_either(torch):
    torch.compiler.reset()
    traced = torch.compile(lambda x, out: kw.add(x, 1, out=(out,)), backend="aot_eager")
    with pytest.raises(TypeError, match="add: out must be an array, not tuple"):
        traced(torch.ones(2), torch.ones(2))


def test_a_symbolic_size_is_a_number_in_an_exported_program(torch):
    class AddLength(torch.nn.Module):
        def forward(self, x):
            return kw.add(x, x.shape[0])

    sizes = [{0: torch.export.Dim("n")}]
    program = torch.export.export(AddLength(), (torch.ones(4),), dynamic_shapes=sizes, strict=False)
    assert program.module()(torch.ones(3)).tolist() == [4] * 3


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_one_graph_gives_gradients_at_every_size(torch, backend):
    def loss(x, weight, bias):
        hidden = kw.linear(kw.layer_norm(x, bias, bias), weight, bias, "gelu", residual=x)
        scores = kw.softmax(kw.mul(kw.matmul(kw.rms_norm(hidden), weight), 0.5), 1)
        return kw.sum(kw.mean(kw.mul(kw.tanh(kw.add(scores, bias)), x), (0, 2)))

    def gradients(function, arguments):
        return torch.autograd.grad(function(*arguments), arguments)

    torch.compiler.reset()
    traced = torch.compile(loss, fullgraph=True, dynamic=True, backend=backend)
    for stance, shape in [("default", (3, 4, 5)), ("fail_on_recompile", (7, 2, 9))]:
        shapes = shape, shape[-1:] * 2, shape[-1:]
        arguments = [torch.randn(s, dtype=torch.float64, requires_grad=True) for s in shapes]
        with torch.compiler.set_stance(stance):
            torch.testing.assert_close(gradients(traced, arguments), gradients(loss, arguments))


def test_an_op_with_no_backward_raises_only_when_a_traced_backward_runs(torch, compiled):
    largest = compiled(lambda x: kw.amax(x * 2, 0))(torch.ones(3, 2, requires_grad=True))
    assert largest.tolist() == [2, 2]
    with pytest.raises(kw.NotCovered, match="amax has no gradient"):
        largest.sum().backward()


def test_out_is_refused_beside_a_gradient_in_a_traced_function_too(torch, compiled):
    traced = compiled(lambda x, out: kw.relu(x, out=out))
    with pytest.raises(Exception, match="cannot follow a write to out"):
        traced(torch.ones(3, requires_grad=True), torch.ones(3))


def test_an_integer_that_changes_needs_no_new_graph(torch, compiled):
    traced = compiled(lambda x, size: kw.max_pool(x, size, padding=[(1, 0)]))
    x = torch.randn(2, 3, 40)
    traced(x, 4)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert torch.equal(traced(x, 5), kw.max_pool(x, 5, padding=[(1, 0)]))


def test_a_bad_shape_is_refused_in_a_traced_function(torch, compiled):
    with pytest.raises(Exception, match=r"rms_norm.*weight"):
        compiled(lambda x, weight: kw.rms_norm(x, weight))(torch.ones(2, 3), torch.ones(4))


def test_inductor_writes_to_the_right_part_of_a_tensor(torch):
    def step(state, forces, mass):
        kw.verlet(state[1], state[2], forces, mass, 0.5)
        kw.exp(state[1], out=state[3])
        positions, velocities = state[2].clone(), state[3].clone()
        kw.verlet(positions, velocities, forces, mass, 0.5)
        state[0] = positions + velocities

    torch.compiler.reset()
    traced = torch.compile(step, fullgraph=True, dynamic=True)
    for atoms in (5, 7):
        state, rest = torch.randn(4, atoms, 3), (torch.randn(atoms, 3), torch.ones(atoms))
        expected = state.clone()
        traced(state, *rest)
        step(expected, *rest)
        assert torch.equal(state, expected)


def test_inductor_writes_to_the_right_part_of_a_clone_of_a_view(torch):
    kw.runtime.register_torch_ops()
    operators = torch.ops.kernelwright

    def write(b, x, lists):
        c, d, kept = b[2:].clone(), b[1:].clone(), lists[1:].clone()
        operators.relu.out(c[0], x)
        operators.verlet(d[0], d[2], x, x[:, 0].abs() + 1, 0.5)
        operators.add.out(b[1:][0], c[1], d[0])
        ones = torch.ones(len(x))
        for cache in (kept[1], lists[1].clone()):
            forces = operators.nonbonded.update(
                x, ones, ones / 9, ones, None, 2.0, None, 78.3, cache
            )[1]
        return c, d, forces, kept[:, :2], cache[:2]

    torch.compiler.reset()
    b, x, lists = torch.randn(5, 4, 3), torch.randn(4, 3), torch.zeros(3, 4000, dtype=torch.int32)
    lists[:, 0] = torch.tensor([10, 20, 30])
    expected = [b.clone(), x, lists.clone()]
    got = torch.compile(write, fullgraph=True, dynamic=True)(b, x, lists)
    torch.testing.assert_close((*got, b, lists), (*write(*expected), *expected[::2]))


def test_a_neighbour_list_that_is_an_input_is_not_copied(torch):
    from torch._dynamo.backends.common import aot_autograd

    def twice(x, ones, kept):
        return [kw.nonbonded(x * k, ones, ones, ones, cutoff=1, neighbours=kept) for k in (1, 2)]

    graphs, kept = [], torch.zeros(4000, dtype=torch.int32)
    backend = aot_autograd(fw_compiler=lambda graph, _: graphs.append(graph.code) or graph)
    torch.compile(twice, fullgraph=True, backend=backend)(torch.eye(3), torch.ones(3), kept)
    assert "nonbonded" in graphs[0] and "kernelwright._copy" not in graphs[0] and kept[0] == 2


def test_tracing_an_op_does_not_look_at_the_imported_modules(torch):
    """Dynamo would walk them, while it imports more."""
    guards = torch._dynamo.explain(lambda x: kw.relu(x))(torch.ones(3)).out_guards
    assert any("relu" in guard.name for guard in guards)
    assert not [guard.name for guard in guards if "modules" in guard.name]


def test_a_size_may_depend_on_data(torch, compiled):
    def positive_part(x):
        chosen = x[x > 0]
        return kw.sum(kw.add(kw.relu(chosen), chosen))

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert compiled(positive_part)(torch.tensor([-1.0, 2, 3])).item() == 10


def test_an_unused_result_needs_no_backward(torch, compiled):
    x = torch.ones(3, requires_grad=True)
    total, _ = compiled(lambda x: (kw.sum(x), kw.amax(x)))(x)
    total.backward()
    assert x.grad.tolist() == [1] * 3


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_a_forward_gradient_is_refused_and_never_zero(torch, compiled):
    kw.runtime.register_torch_ops()
    x = torch.ones(3)
    with pytest.raises(kw.NotCovered, match="exp has no forward gradient"):
        torch.func.jvp(torch.ops.kernelwright.exp, (x,), (x,))
    with pytest.raises(Exception, match="exp has no forward gradient"):
        compiled(lambda x: torch.func.jvp(kw.exp, (x,), (x,)))(x)


def test_a_backward_that_has_changed_is_not_taken_from_pytorchs_cache(torch, tmp_path):
    package = shutil.copytree(Path(kw.__file__).parent, tmp_path / "kernelwright")
    script = f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        import kernelwright as kw, torch
        x = torch.zeros(2, requires_grad=True)
        torch.compile(kw.exp)(x).backward(torch.ones(2))
        print(x.grad[0].item())
    """
    cache = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    assert run_python(script, **cache) == "1.0"
    rules = (package / "_rules.py").read_text()
    (package / "_rules.py").write_text(rules.replace("ops.mul(grad, result)", "ops.mul(grad, 5)"))
    assert run_python(script, **cache) == "5.0"


@pytest.mark.parametrize("wide", [0, 2], ids=["x", "residual"])
def test_an_overloads_dtypes_hold_in_a_graph_and_its_gradients(torch, compiled, wide):
    torch.manual_seed(0)
    arrays = [torch.randn(shape).bfloat16() for shape in [(5, 8), (3, 8), (5, 3)]]
    arrays[wide] = arrays[wide].float()
    exact = [a.double().requires_grad_() for a in arrays]
    wanted = torch.autograd.grad((exact[0] @ exact[1].T + exact[2]).square().sum(), exact)

    def layer(x, weight, residual):
        return kw.linear(x, weight, residual=residual)

    for function in layer, compiled(layer):
        y = function(*(a.requires_grad_() for a in arrays))
        assert y.dtype == torch.float32
        got = torch.autograd.grad(y.square().sum(), arrays)
        for grad, array, slope in zip(got, arrays, wanted, strict=True):
            torch.testing.assert_close(grad, slope.to(array.dtype))
