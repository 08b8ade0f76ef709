"""How the package and JAX share a process: imports, other packages, threads and exit."""

import os
from concurrent.futures import ThreadPoolExecutor

import kernelwright as kw
import numpy as np
import pytest
from harness import authored, prerequisites
from harness.installed import ROOT, run_python
from runtime.jax.jax_devices import assert_close, in_one_process, jax, normal, on_each_platform

pytestmark = pytest.mark.unsanitized("it starts JAX afresh, and builds a package")

ON_OLDEST = (
    "csrc/core/test_declared_interfaces.py::test_xlas_interface_is_declared_as_jaxlibs_header_has_it",
    "runtime/jax/test_calls.py::test_what_only_a_plan_can_see_is_an_error_of_xlas_with_our_message",
    "runtime/jax/test_gradients.py::test_one_traced_call_may_be_differentiated_for_each_input_in_turn",
)


def test_jax_is_not_imported_unasked():
    script = """
        import sys, kernelwright as kw, numpy as np
        kw.relu(np.float32([-1, 2]))
        print([name for name in sys.modules if "jax" in name])
    """
    assert run_python(script) == "[]"


def test_the_oldest_jax_that_is_supported_runs_ops():
    folder = os.environ.get("KERNELWRIGHT_TEST_OLDEST_JAX")
    if not folder:
        prerequisites.missing("the oldest JAX is not installed; .ci/setup/jax.sh shows how")
    path = os.pathsep.join([folder, os.environ.get("PYTHONPATH", "")])
    tests = [
        f"{ROOT}/tests/{name}" for name in (["runtime/jax"] if prerequisites.FULL else ON_OLDEST)
    ]
    script = f"""
        import jax, pytest  # before the package
        assert jax.__version__ == "0.6.0"
        assert pytest.main([*{tests}, "-m", "not gpu", "-k", "not test_process and not fake"]) == 0
    """
    run_python(script, PYTHONPATH=path)


def test_a_jax_that_is_too_old_has_eager_calls_by_dlpack_and_no_others():
    script = """
        import jax, kernelwright as kw, pytest
        jax.__version_info__ = (0, 5, 3)
        x = jax.numpy.asarray([-1.0, 2.0])
        with pytest.raises(kw.NotCovered, match="needs JAX 0.6 or later"):
            jax.jit(kw.relu)(x)
        print(kw.relu(x).tolist())
    """
    assert run_python(script, XLA_PYTHON_CLIENT_PREALLOCATE="false") == "[0.0, 2.0]"


def test_ops_run_while_another_thread_holds_pythons_lock_and_at_exit():
    script = """
        import ctypes, sys, kernelwright as kw, numpy as np
        kw.add(np.ones(1), 1.0)
        import jax  # which may come after the package's first use
        sys.setswitchinterval(1000)
        jax.config.update("jax_platforms", "cpu")

        @jax.jit
        def count(x):  # the product makes XLA run it in the background
            return jax.lax.fori_loop(0, 3000, lambda _, x: kw.add(x, 1.0), (x @ x)[0])

        x = jax.numpy.zeros((300, 300))
        count(x).block_until_ready()
        y = count(x)
        for _ in range(6000):
            if y.is_ready():
                break
            ctypes.PyDLL(None).usleep(10_000)  # which keeps the lock
        print(y.is_ready(), y[0])
        in_flight = [count(x) for _ in range(8)]
    """
    assert run_python(script) == "True 3000.0"


@in_one_process
@on_each_platform
def test_threads_may_mix_jitted_and_plain_calls(device):
    def layer(x):
        return kw.sum(kw.softmax(kw.matmul(x, x.T)), 0)

    def work(seed):
        x = jax.device_put(normal(64, 300, seed=seed) / 16, device)
        for _ in range(10):
            assert_close(jitted(x), layer(np.asarray(x)))

    jitted = jax.jit(layer)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(8)))


@authored.shares_the_build
def test_an_authors_package_works_beside_the_library(device):
    ops = authored.package()

    def program(table, rows):
        centred, middle, top = ops.centre(ops.take_rows(table, rows))
        return kw.softmax(ops.softmax(centred)), middle, top

    table, rows = normal(5, 7), np.int32([[4, 0, 2], [1, 1, 3]])
    text = jax.jit(program).lower(table, rows[0]).as_text()
    assert "authored_ops.softmax" in text and "kernelwright.softmax" in text
    looped = [program(np.asarray(table), one) for one in rows]
    expected = jax.tree.map(lambda *results: np.stack(results), *looped)
    assert_close(jax.jit(jax.vmap(program, (None, 0)))(table, rows), expected)
    assert_close(*(jax.grad(lambda x, by=by: by.gelu(x).sum())(table) for by in (ops, kw)))
    with pytest.raises(ValueError, match=r"^axpy: y is updated in place"):
        ops.axpy(table, table)
