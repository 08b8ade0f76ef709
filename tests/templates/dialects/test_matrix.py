"""Each backend's matrix unit gives NumPy's products on its simulated instructions."""

import itertools
import shutil
from functools import cache

import ml_dtypes
import numpy as np
import pytest
from harness import prerequisites
from harness.launching import Stopped, launch
from kernelwright_build import resources, simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.render.source_map import line_directives
from kernelwright_build.render.sources import MATHS, Kernel, Source
from kernelwright_build.render.templating import make_environment

pytestmark = pytest.mark.xdist_group("matrix_units")

DTYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
GPUS = {
    architecture: (backend, warp)
    for backend in BACKENDS.values()
    if backend.is_gpu
    for architecture, warp in simulator.dialect_of(backend).architectures.items()
    if architecture != "sm_90a"  # whose fragments are sm_90's
}
UNITS = [(gpu, d) for gpu in GPUS for d in DTYPES if (GPUS[gpu][0].name, d) != ("metal", "f64")]

# One warp copies two 16 x 16 matrices to shared memory, and writes six results.
TEMPLATE = """{% import "dialects/" ~ backend.name ~ ".j2" as dialect %}
{{ dialect.prelude() }}
namespace kw {
{% include "dialects/matrix.j2" %}

template <class E, class S>
FUNCTION void write(GLOBAL S* to, MatrixC<E> c, int lane) {
  for (int r = 0; r < Matrix<E>::ROWS; ++r)
    for (int j = 0; j < Matrix<E>::COLUMNS; ++j)
      to[Matrix<E>::row(lane, r) * 16 + Matrix<E>::column(lane, j)] = c.of[r][j];
}

template <class E>
struct Square {
  SHARED const E* corner;
  FUNCTION SHARED const E* at(int line, int place) const { return corner + line * 16 + place; }
};

template <bool ALONG_A, bool ALONG_B, class E>
FUNCTION MatrixC<E> product(SHARED const E* x, SHARED const E* y, int lane) {
  MatrixC<E> c = {};
  for (int k = 0; k < 16; k += Matrix<E>::K) {
    MatrixA<E> a;
    MatrixB<E> b;
    load_fragment<ALONG_A>(a, Square<E>{x + (ALONG_A ? k : 16 * k)}, lane);
    load_fragment<ALONG_B>(b, Square<E>{y + (ALONG_B ? k : 16 * k)}, lane);
    multiply_add(c, a, b);
  }
  return c;
}

{% for kernel in kernels %}
namespace {{ kernel.namespace }} {
typedef {{ kernel.symbol[5:] }} T;
typedef Number<T>::Sum acc;
{% call dialect.kernel(kernel) %}
  alignas(16) SHARED_STORAGE T tiles[512];
  SHARED const T* const x = tiles;
  SHARED const T* const y = tiles + 256;
  const int lane = thread_id.x, step = 16 / sizeof(T);
  for (int i = lane * step; i < 512; i += WARP * step)
    copy_async<16>(tiles + i, in + i, i < settings[0]);
  commit_copies();
  if (settings[1]) await_copies<0>(); else await_copies<1>();
  barrier();
  if (lane >= settings[2]) return;

  MatrixC<T> c = product<true, false>(x, y, lane), chained = {};
  write(out, c, lane);
  write(out + 256, product<true, true>(x, y, lane), lane);
  write(out + 512, product<false, false>(x, y, lane), lane);
  write(out + 768, product<false, true>(x, y, lane), lane);
  UNROLL for (int part = 0; part < 16 / Matrix<T>::K; ++part) {
    MatrixA<T> a;
    MatrixB<T> b;
    a_from_c(a, c, part, lane);
    load_fragment<false>(b, Square<T>{y + part * Matrix<T>::K * 16}, lane);
    multiply_add(chained, a, b);
  }
  write(out + 1024, chained, lane);
  for (int r = 0; r < Matrix<T>::ROWS; ++r) {
    acc sum = 0, most = -infinity();
    for (int j = 0; j < Matrix<T>::COLUMNS; ++j) sum += c.of[r][j], most = max(most, c.of[r][j]);
    sum = matrix_row_reduce<SumOperator, T>(sum), most = matrix_row_reduce<MaxOperator, T>(most);
    for (int j = 0; j < Matrix<T>::COLUMNS; ++j) c.of[r][j] = 1000 * sum + most;
  }
  write(out + 1280, c, lane);
{% endcall %}
}
{% endfor %}
}
"""


def source_for(backend):
    kernels = [
        Kernel(
            f"unit_{d}",
            f"for_{d}",
            [("const T", "in"), ("acc", "out"), ("int", "settings")],
            [],
            "64",
        )
        for d in DTYPES
        if (backend.name, d) != ("metal", "f64")
    ]
    environment = make_environment([resources.TEMPLATES], mark_origins=True)
    environment.globals.update(MATHS=MATHS, product=itertools.product)
    text = environment.from_string(TEMPLATE).render(backend=backend, kernels=kernels)
    return Source(line_directives(text, f"{resources.TEMPLATES}/"), kernels)


@cache
def library(gpu):
    backend, _ = GPUS[gpu]
    if backend.name == "metal" and not shutil.which("clang++-20"):
        prerequisites.missing("clang++-20 is not installed")
    return simulator.compile_source(source_for(backend), backend, architecture=gpu)


def run(gpu, dtype, *, copied=512, waits=True, lanes=64, scales=(1, 1)):
    """Two matrices of small integers, whose products every dtype holds, and the results."""
    pair = np.random.default_rng(0).integers(-3, 4, (2, 16, 16)) * np.reshape(scales, (2, 1, 1))
    out = np.zeros((6, 16, 16), np.float64 if dtype == "f64" else np.float32)
    settings = np.array([copied, waits, lanes], np.int32)
    launch(
        library(gpu),
        f"unit_{dtype}",
        [1],
        [GPUS[gpu][1]],
        pair.astype(DTYPES[dtype]),
        out,
        settings,
    )
    return *pair, out


@pytest.mark.parametrize(("gpu", "dtype"), UNITS)
def test_fragments_multiply_in_every_orientation_and_feed_a_second_product(gpu, dtype):
    x, y, out = run(gpu, dtype)
    np.testing.assert_array_equal(out[:5], [x @ y, x @ y.T, x.T @ y, x.T @ y.T, x @ y @ y])
    rows = 1000 * (x @ y).sum(1) + (x @ y).max(1)
    np.testing.assert_array_equal(out[5], np.tile(rows[:, None], 16))


@pytest.mark.parametrize(("dtype", "least"), [("f16", 2.0**-24), ("bf16", 2.0**-133)])
def test_gfx90a_keeps_subnormal_operands(dtype, least):
    for scales in [(least, 1024), (1024, least)]:
        x, y, out = run("gfx90a", dtype, scales=scales)
        np.testing.assert_array_equal(out[0], x @ y)


@pytest.mark.parametrize("gpu", ["sm_80", "gfx942"])
def test_a_copy_from_outside_gives_zeros(gpu):
    x, y, out = run(gpu, "f16", copied=256 + 5 * 16)
    np.testing.assert_array_equal(out[0], x[:, :5] @ y[:5])


def test_a_copy_that_is_not_waited_for_has_not_come():
    assert np.isnan(run("sm_80", "f16", waits=False)[2]).all()


@pytest.mark.parametrize("gpu", ["sm_80", "gfx942", "macosx"])
def test_a_matrix_instruction_needs_the_whole_warp(gpu):
    with pytest.raises(Stopped, match=r"has returned|every lane"):
        run(gpu, "f16", lanes=16)
