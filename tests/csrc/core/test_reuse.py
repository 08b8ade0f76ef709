"""Memory is not used again while a stream that is held up still has work to do on it."""

import kernelwright as kw
import numpy as np
import pytest
from harness.libraries import LIBRARIES, Capsules, CuPy, Gate, Own, Torch, cuda  # noqa: F401

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cuda")]

LENGTH = 1000
WITH_STREAMS = ["array", "torch", "cupy"]


def full(library, value, length=LENGTH):
    return library.put(np.full(length, value, np.float32))


def is_intact(scene):
    """`scene(hold)` drops memory after `hold(library)`, takes more, and gives a check.

    It is rehearsed without the gate, since loading a kernel may wait for the device.
    """
    gate = Gate()
    scene(lambda library: None)
    kw.synchronize("cuda")
    kw.runtime.empty_cache("cuda")
    check = scene(lambda library: gate.close(library.stream_address()))
    gate.finish()
    return check()


def take_memory(nines):
    """New arrays, which get any memory of that size that the library takes to be free."""
    return [kw.copy(nines) for _ in range(32)]


def all_equal(library, arrays, value):
    return all((library.get(array) == value).all() for array in arrays)


@pytest.mark.parametrize(
    ("owner", "user"),
    [(owner, user) for owner in WITH_STREAMS for user in WITH_STREAMS if owner != user],
)
@pytest.mark.parametrize("role", ["read", "written"])
def test_an_array_may_be_dropped_while_another_librarys_stream_has_it(owner, user, role):
    owner, user = LIBRARIES[owner]("cuda"), LIBRARIES[user]("cuda")

    def scene(hold):
        x, nines, ones = full(owner, 1), full(owner, 9), full(user, 1)
        hold(user)
        result = kw.add(ones, x if role == "read" else ones)
        if role == "written":
            kw.add(ones, ones, out=x)
        del x
        taken = take_memory(nines)
        return lambda: all_equal(user, [result], 2) and all_equal(owner, taken, 9)

    with owner.new_stream(), user.new_stream():
        assert is_intact(scene)


@pytest.mark.parametrize("wrap", [Capsules, kw.asarray], ids=["dlpack", "asarray"])
@pytest.mark.parametrize("user", ["array", "cupy"])
def test_borrowed_memory_is_kept_until_the_op_has_run(user, wrap):
    owner, user = Torch("cuda"), LIBRARIES[user]("cuda")

    def scene(hold):
        x, nines, ones = wrap(full(owner, 1)), full(owner, 9), full(user, 1)
        hold(user)
        result = kw.add(ones, x)
        del x
        take_memory(nines)
        owner.package.cuda.current_stream().synchronize()
        return lambda: all_equal(user, [result], 2)

    with owner.new_stream(), user.new_stream():
        assert is_intact(scene)


@pytest.mark.parametrize("user", [Torch, CuPy])
def test_an_array_that_was_shared_on_the_default_stream_may_be_used_on_another(user):
    own, user = Own("cuda"), user("cuda")

    def scene(hold):
        shared, nines = user.package.from_dlpack(full(own, 1)), full(own, 9)
        kw.synchronize("cuda")
        with user.new_stream():
            hold(user)
            result = kw.add(shared, shared)
        del shared
        take_memory(nines)
        wait_for_default_stream()
        return lambda: all_equal(user, [result], 2)

    assert is_intact(scene)


def wait_for_default_stream():
    CuPy("cuda").package.cuda.Stream.null.synchronize()


@pytest.mark.parametrize("is_recorded", [True, False])
def test_pytorch_needs_record_stream_for_a_result_as_for_any_tensor(is_recorded):
    """Without it the memory is used again, which also shows that these tests can fail."""
    library = Torch("cuda")

    def scene(hold):
        nines, x = full(library, 9), kw.relu(full(library, 1))
        kw.synchronize("cuda")
        with library.new_stream():
            hold(library)
            result = kw.add(x, x)
            if is_recorded:
                x.record_stream(library.package.cuda.current_stream())
        del x
        take_memory(nines)
        wait_for_default_stream()
        return lambda: all_equal(library, [result], 2)

    assert is_intact(scene) == is_recorded


@pytest.mark.parametrize("name", WITH_STREAMS)
def test_inputs_and_workspaces_go_to_no_other_stream_before_their_op_has_run(name):
    library, own = LIBRARIES[name]("cuda"), Own("cuda")

    def scene(hold):
        nines = [(each, full(each, 9, 2**n)) for each in (library, own) for n in (7, 8, 9, 10, 20)]
        with library.new_stream():
            x = full(library, 1, 1 << 20)
            hold(library)
            total = kw.sum(x)
            del x
        taken = [(each, take_memory(array)) for each, array in nines]
        return lambda: library.get(total) == 1 << 20 and all(all_equal(*pair, 9) for pair in taken)

    assert is_intact(scene)
