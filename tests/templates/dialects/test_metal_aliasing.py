"""A call in place binds one buffer twice, which Metal's compiler assumes never happens."""

import ctypes
import subprocess

import numpy as np
import pytest
from harness.metal_tools import clang
from kernelwright_build import resources
from kernelwright_build.backends import BACKENDS
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import Kernel, render
from kernelwright_build.render.templating import make_environment

# The dialect's entry point as C++, with restrict for that assumption. The simulator makes none.
TEMPLATE = """{% import "dialects/metal.j2" as dialect %}
#define device
namespace metal { struct uint3 { unsigned x, y, z; }; }
struct Index3 { int x, y, z; };
typedef float T;
inline unsigned long address_of(const T* pointer) { return (unsigned long)pointer; }
extern "C" {
{% call dialect.kernel(kernel) %}
  const T before = x[0];
  out[0] = before + 1;
  out[1] = x[0];
{% endcall %}
}
"""


class Uint3(ctypes.Structure):
    _fields_ = [(axis, ctypes.c_uint) for axis in "xyz"]


def read_after_write(folder, in_place):
    """What the kernel reads of an element that held 5, and that it has just set to 6."""
    kernel = Kernel("entry", "", [("const T", "x"), ("T", "out")], [], "1", in_place=in_place)
    environment = make_environment([resources.TEMPLATES], mark_origins=False)
    text = environment.from_string(TEMPLATE).render(kernel=kernel)
    text = text.replace("* x ", "* __restrict x ").replace("* out ", "* __restrict out ")
    library = folder / f"{in_place}.so"
    command = [clang(), "-xc++", "-O2", "-w", "-shared", "-nostdlib", "-o", library, "-"]
    subprocess.run(command, input=text, text=True, check=True)
    values = np.float32([5, 0])
    address = ctypes.c_void_p(values.ctypes.data)
    ctypes.CDLL(str(library)).entry(address, address, *[Uint3(1, 1, 1)] * 4)
    return values[1]


def test_a_kernel_keeps_the_order_of_its_loads_and_stores_if_it_may_be_in_place(tmp_path):
    assert read_after_write(tmp_path, in_place=False) == 5  # so the compiler does reorder them
    assert read_after_write(tmp_path, in_place=True) == 6


@pytest.mark.parametrize(("name", "in_place"), [("add", True), ("softmax", True), ("sum", False)])
def test_every_kernel_of_an_op_that_takes_its_input_as_out_may_be(name, in_place):
    (op,) = load_ops(resources.TEMPLATES / "ops", [name])
    assert {kernel.in_place for kernel in render(op, BACKENDS["metal"]).kernels} == {in_place}
