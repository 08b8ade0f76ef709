"""Which backend is chosen, when, and what KERNELWRIGHT_BACKEND changes."""

import sys

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import AVAILABLE, on_every_device, on_every_gpu, run_python

UNAVAILABLE = [name for name in kw.backends() if name not in AVAILABLE]


def test_the_first_available_backend_is_chosen():
    script = "import kernelwright as kw; print(kw.backend(), kw.empty((1,), 'f32').device)"
    backend, device = run_python(script).split()
    assert backend == device.split(":")[0] == AVAILABLE[0]


@on_every_device
def test_a_backend_can_be_forced(device):
    script = "import kernelwright as kw; print(kw.backend(), kw.empty((1,), 'f32').device)"
    backend, place = run_python(script, KERNELWRIGHT_BACKEND=device).split()
    assert backend == place.split(":")[0] == device


@pytest.mark.parametrize("name", UNAVAILABLE)
def test_nothing_stands_in_for_a_forced_backend(name):
    script = """
        import kernelwright as kw, numpy as np
        for use in kw.backend, lambda: kw.asarray(np.ones(1, np.float32)):
            try:
                print("chose", use())
            except kw.BackendUnavailable as error:
                print(error)
    """
    lines = run_python(script, KERNELWRIGHT_BACKEND=name).splitlines()
    assert [kw.backends()[name].detail in line for line in lines] == [True, True]


def test_an_unknown_backend_is_explained():
    with pytest.raises(AssertionError, match=r"KERNELWRIGHT_BACKEND.*cuda, hip, metal.*"):
        run_python("import kernelwright as kw; kw.backend()", KERNELWRIGHT_BACKEND="abacus")


@pytest.mark.parametrize("name", UNAVAILABLE)
def test_asking_for_an_unavailable_device_says_why(name):
    with pytest.raises(kw.BackendUnavailable) as raised:
        kw.asarray(np.ones(1, np.float32), device=name)
    detail = kw.backends()[name].detail
    assert detail and str(raised.value).endswith(f": {detail}")


@pytest.mark.skipif(sys.platform != "linux", reason="loaded libraries are read from /proc")
def test_importing_and_cpu_ops_load_no_driver_no_framework_and_not_the_tool():
    script = """
        import sys, kernelwright as kw, numpy as np
        kw.relu(np.ones(3, np.float32))
        loaded = open("/proc/self/maps").read()
        print([name for name in ("libcuda.so", "libamdhip64", "runtime/_cuda") if name in loaded])
        print(list({"torch", "ml_dtypes", "kernelwright_build"} & set(sys.modules)))
    """
    assert run_python(script).split() == ["[]", "[]"]


@on_every_gpu
def test_a_child_that_is_forked_after_import_can_use_the_gpu(device):
    script = f"""
        import os, kernelwright as kw, numpy as np
        x = kw.relu(np.ones(3, np.float32))
        if os.fork() == 0:
            os._exit(int(kw.sum(kw.asarray(x, device="{device}")).numpy()))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run_python(script) == "3"
