"""Other libraries' ROCm arrays are used in place, on those libraries' current streams."""

import shutil

import numpy as np
import pytest
from fakes.hip_runtime import fake_runtime

pytestmark = pytest.mark.xdist_group("hip_runtime")
libraries = pytest.mark.parametrize("library", ["torch", "torch without an exchange table", "cupy"])


@libraries
def test_an_op_is_queued_on_the_current_stream_and_gives_the_librarys_array(library):
    def script(kw, driver, library):
        from fakes.rocm_libraries import array_type, current, queued, runtime

        kind = array_type(library)
        x = kind([1, 2, 3])
        current.stream = runtime.kw_fake_stream(0)
        y = kw.add(x, x)
        assert type(y) is kind
        assert (queued(current.stream), queued(0)) == (1, 0)
        assert np.isnan(y.values).all(), "the op waited"
        runtime.hipDeviceSynchronize()
        assert y.values.tolist() == [2, 4, 6]
        assert driver.calls()["hipMemcpyHtoD"] == driver.calls()["hipMemcpyDtoH"] == 0

    fake_runtime().run(script, library)


@libraries
def test_our_own_array_is_ready_before_the_librarys_stream_reads_it(library):
    def script(kw, driver, library):
        from fakes.rocm_libraries import array_type, current, runtime

        x = array_type(library)([1, 2, 3])
        current.stream = runtime.kw_fake_stream(0)
        ours = kw.asarray(np.full(3, 5, "f4"))
        theirs = kw.add(x, kw.add(ours, ours))
        assert kw.add(ours, theirs).numpy().tolist() == [16, 17, 18]
        assert driver.library.hipGetLastError() == 0

    fake_runtime().run(script, library)


@libraries
def test_an_ops_first_call_can_be_captured_in_a_graph(library):
    def script(kw, driver, library):
        import ctypes

        from fakes.rocm_libraries import array_type, current, queued, runtime

        x = array_type(library)([1, 2, 3])
        ours = kw.asarray(np.full(3, 5, "f4"))
        current.stream = runtime.kw_fake_stream(0)
        runtime.kw_fake_capture(ctypes.c_void_p(current.stream), True)
        y = kw.add(x, ours)
        with pytest.raises(RuntimeError, match=f"(?i)add: (py)?{library[:4]}.* is capturing"):
            kw.add(ours, ours)
        runtime.kw_fake_capture(ctypes.c_void_p(current.stream), False)
        assert (queued(current.stream), runtime.hipGetLastError()) == (1, 0)
        runtime.hipDeviceSynchronize()
        assert y.values.tolist() == [6, 7, 8]

    fake_runtime().run(script, library)


def test_plain_dlpack_is_asked_for_rocms_default_stream_and_kept_until_the_work_is_done():
    def script(kw, driver):
        import weakref

        from fakes.rocm_libraries import DeviceArray

        x = DeviceArray([1, 2, 3])
        y = kw.add(x, x)
        assert (x.asked_for, y.__dlpack_device__()) == (0, (10, 0))
        memory = weakref.ref(x.values)
        del x
        kw.empty(1, "f32")  # asks whether the work is done, which it is not
        assert memory() is not None
        assert driver.library.hipGetLastError() == 0
        assert y.numpy().tolist() == [2, 4, 6]
        assert (memory(), driver.live()["callback"]) == (None, 0)

    fake_runtime().run(script)


def test_an_array_that_awaits_a_stream_does_not_end_that_streams_capture():
    def script(kw, driver):
        import weakref

        from fakes.foreign import Library
        from fakes.rocm_libraries import DeviceArray

        library, plain = Library(kw, driver), DeviceArray([1, 2, 3])
        x, memory = library.wrap(kw.asarray(np.ones(3, "f4"))), weakref.ref(plain.values)
        y = kw.add(x, plain)
        del plain
        with library.capturing():
            z = kw.add(y, y).memory
        assert memory() is not None
        library.end_graph()
        kw.empty(1, "f32")  # finds that the work is done, and does not wait
        assert (memory(), driver.calls()["hipDeviceSynchronize"]) == (None, 0)
        assert z.numpy().tolist() == [4, 6, 8]

    fake_runtime().run(script)


def test_a_graph_keeps_its_arrays_for_good_where_a_replay_outlives_its_user_objects():
    def script(kw, driver):
        import weakref

        from fakes.foreign import Library

        library, ours = Library(kw, driver), kw.asarray(np.ones(3, "f4"))
        with library.capturing():
            kw.add(library.wrap(kw.empty(3, "f32")), ours)
        kept = weakref.ref(ours)
        del ours
        library.end_graph()
        kw.synchronize()
        assert kept() is not None

    fake_runtime().run(script, KW_FAKE_HIP_VERSION=60140093)


@libraries
def test_an_array_of_a_second_copy_of_the_runtime_is_refused(library, tmp_path):
    def script(kw, driver, library, copy):
        import ctypes

        from fakes.rocm_libraries import array_type, current

        known, theirs = map(array_type(library), [[1, 2, 3]] * 2)
        assert kw.asarray(kw.add(known, 1)).numpy().tolist() == [2, 3, 4]
        assert driver.calls()["hipMemGetAddressRange"] == 0
        ctypes.CDLL(copy)
        theirs.values, current.stream = np.ones(3, "f4"), 0x1230  # neither is the first copy's
        for use in (lambda: kw.add(theirs, 1), lambda: kw.asarray(theirs)):
            with pytest.raises(RuntimeError, match=f"another copy of the HIP runtime.*{copy}"):
                use()
        current.stream = 0
        assert kw.asarray(kw.add(known, 2)).numpy().tolist() == [3, 4, 5]
        assert driver.library.hipGetLastError() == 0

    copy = shutil.copy(fake_runtime().environment["KW_FAKE_LIBRARY"], tmp_path / "libamdhip64.so")
    fake_runtime().run(script, library, str(copy))
