"""Other libraries' ROCm arrays are used in place, on those libraries' current streams."""

import numpy as np
import pytest
from hip.fake_runtime import fake_runtime

pytestmark = pytest.mark.xdist_group("hip_runtime")
libraries = pytest.mark.parametrize("library", ["torch", "torch without an exchange table", "cupy"])


@libraries
def test_an_op_is_queued_on_the_current_stream_and_gives_the_librarys_array(library):
    def script(kw, driver, library):
        from hip.stand_ins import array_type, current, queued, runtime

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
        from hip.stand_ins import array_type, current, runtime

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

        from hip.stand_ins import array_type, current, queued, runtime

        x = array_type(library)([1, 2, 3])
        ours = kw.asarray(np.full(3, 5, "f4"))
        current.stream = runtime.kw_fake_stream(0)
        runtime.kw_fake_capture(ctypes.c_void_p(current.stream), True)
        y = kw.add(x, ours)
        runtime.kw_fake_capture(ctypes.c_void_p(current.stream), False)
        assert (queued(current.stream), runtime.hipGetLastError()) == (1, 0)
        runtime.hipDeviceSynchronize()
        assert y.values.tolist() == [6, 7, 8]

    fake_runtime().run(script, library)


def test_plain_dlpack_is_asked_for_rocms_default_stream_and_kept_until_the_work_is_done():
    def script(kw, driver):
        import weakref

        from hip.stand_ins import DeviceArray

        x = DeviceArray([1, 2, 3])
        y = kw.add(x, x)
        assert (x.asked_for, y.__dlpack_device__()) == (0, (10, 0))
        memory = weakref.ref(x.values)
        del x
        kw.empty(1, "f32")  # asks whether the work is done, which it is not
        assert driver.calls()["hipEventQuery"] > 0
        assert memory() is not None
        assert driver.library.hipGetLastError() == 0
        assert y.numpy().tolist() == [2, 4, 6]
        assert (memory(), driver.live()["event"]) == (None, 0)

    fake_runtime().run(script)
