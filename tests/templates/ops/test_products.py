"""matmul, gemm and linear against PyTorch in f64, and against ONNX's cases."""

import itertools
import math
from functools import cache

import kernelwright as kw
import ml_dtypes
import numpy as np
import pytest
from harness import prerequisites
from harness.installed import on_every_device, on_every_gpu, place
from harness.onnx_cases import node_cases
from kernelwright_build.check.buffers import to_numpy

try:
    import torch
    from torch.nn import functional
except ImportError:
    prerequisites.missing("PyTorch is not installed")

DTYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
ACTIVATIONS = {
    None: torch.clone,
    "relu": torch.relu,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
}
SIZES = (0, 1, 1, 2, 3, 7, 8, 16, 17, 33, 64, 100, 130)
LAYOUTS = ("dense", "turned", "padded", "shifted", "stepped")
PROBLEMS = 300 if prerequisites.FULL else 40

in_every_dtype = pytest.mark.parametrize("dtype", DTYPES)


@cache
def normal_values(dtype, log_count):
    return np.random.default_rng(log_count).standard_normal(2**log_count).astype(dtype)


class Problem:
    """Draws operands on a device, each beside its values as a tensor in f64."""

    def __init__(self, dtype, device, seed=0):
        if np.dtype(DTYPES[dtype]).name not in kw.coverage("matmul", device).dtypes:
            pytest.skip(f"{device} has no {dtype}")
        self.dtype, self.device = DTYPES[dtype], device
        self.random = np.random.default_rng(seed)

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def sizes(self, count, options=SIZES):
        return tuple(self.pick(options) for _ in range(count))

    def narrowed(self, shape):
        """A shape that broadcasts to `shape`."""
        kept = shape[self.random.integers(len(shape) + 1) :]
        return tuple(self.pick((1, size, size)) for size in kept)

    def operand(self, shape, layout=None):
        """A view of that shape. Whatever lies around its elements is NaN."""
        layout = (layout or self.pick(LAYOUTS)) if shape else "dense"
        count = math.prod(shape)
        line = normal_values(self.dtype, max(count, 2**16).bit_length())
        values = line[self.random.integers(len(line) - count) :][:count].reshape(shape)
        return self.laid_out(values, layout), self.tensor(values)

    def tensor(self, values):
        where = "cuda" if self.device != "cpu" and torch.cuda.is_available() else "cpu"
        if self.dtype == ml_dtypes.bfloat16:
            return torch.tensor(values.view(np.int16), device=where).view(torch.bfloat16).double()
        return torch.tensor(values, device=where).double()

    def laid_out(self, values, layout):
        if layout == "dense" or (layout == "turned" and values.ndim < 2):
            return place(values, self.device)
        if layout == "turned":
            axes = (*range(values.ndim - 2), values.ndim - 1, values.ndim - 2)
            return place(values.transpose(axes).copy(), self.device).transpose(axes)
        width = values.shape[-1]
        first, step = {"padded": (8, 1), "shifted": (1, 1), "stepped": (0, 2)}[layout]
        memory = np.full((*values.shape[:-1], width * step // 8 * 8 + 24), np.nan, self.dtype)
        index = (*[slice(None)] * (values.ndim - 1), slice(first, first + width * step, step))
        memory[index] = values
        return place(memory, self.device)[index]

    def assert_close(self, got, exact, magnitude, depth):
        """Within one rounding to the dtype, and the drift of a sum in f32 or f64."""
        got, limits = to_numpy(got), ml_dtypes.finfo(self.dtype)
        assert (got.dtype, got.shape) == (self.dtype, tuple(exact.shape))
        drift = min(float(limits.eps), 2.0**-23) * (4 + math.sqrt(depth)) * magnitude
        allowed = float(limits.eps) / 2 * exact.abs() + drift + float(limits.smallest_subnormal)
        right = (self.tensor(got) - exact).abs() <= allowed
        assert right.all(), f"{got.shape} by {depth}: wrong at {(~right).nonzero()[0].tolist()}"

    def check_matmul(self, left, right, layouts=(None, None)):
        (a, wide_a), (b, wide_b) = map(self.operand, (left, right), layouts)
        self.assert_close(kw.matmul(a, b), wide_a @ wide_b, wide_a.abs() @ wide_b.abs(), left[-1])

    def check_gemm(self, stack, m, n, k, layout=None):
        (a, wide_a), (b, wide_b) = (self.operand((*stack, *s), layout) for s in ((m, k), (k, n)))
        c, wide_c = self.operand(self.narrowed((*stack, m, n)), layout)
        alpha, beta = self.sizes(2, (1.0, -0.75, 2.5))
        out = self.laid_out(
            np.full((*stack, m, n), np.nan, self.dtype), layout or self.pick(LAYOUTS)
        )
        assert kw.gemm(a, b, c, alpha, beta, out=out) is out
        exact = alpha * wide_a @ wide_b + beta * wide_c
        magnitude = abs(alpha) * wide_a.abs() @ wide_b.abs() + abs(beta * wide_c)
        self.assert_close(out, exact, magnitude, k)

    def check_linear(self, rows, n, k, layout=None, absent=None):
        shapes = (*rows, k), (n, k), (n,), (*rows, n)
        (x, weight, *added), (wide_x, wide_weight, *wide) = zip(
            *(self.operand(shape, layout) for shape in shapes), strict=True
        )
        for i in absent or (i for i in range(2) if self.pick((False, False, True))):
            added[i], wide[i] = None, 0 * wide[i]
        activation = self.pick(list(ACTIVATIONS))
        got = kw.linear(x, weight, added[0], activation, residual=added[1])
        exact = ACTIVATIONS[activation](functional.linear(wide_x, wide_weight, wide[0]) + wide[1])
        magnitude = wide_x.abs() @ wide_weight.abs().T + wide[0].abs() + wide[1].abs()
        self.assert_close(got, exact, magnitude, k)


@on_every_device
@in_every_dtype
def test_matmul_follows_numpys_rules_for_vectors_and_stacks(dtype, device):
    problem = Problem(dtype, device)
    for _ in range(PROBLEMS):
        (m, n, k), stack = problem.sizes(3), problem.sizes(problem.pick((0, 1, 3)), (1, 2, 3))
        left, right = (*problem.narrowed(stack), m, k), (*problem.narrowed(stack), k, n)
        problem.check_matmul(problem.pick((left, left, (k,))), problem.pick((right, right, (k,))))


@on_every_device
@in_every_dtype
def test_gemm_scales_and_adds_whatever_broadcasts(dtype, device):
    problem = Problem(dtype, device, seed=1)
    for _ in range(PROBLEMS):
        problem.check_gemm(problem.sizes(problem.pick((0, 0, 2)), (1, 2, 3)), *problem.sizes(3))


@on_every_device
@in_every_dtype
def test_linear_adds_and_activates(dtype, device):
    problem = Problem(dtype, device, seed=2)
    for _ in range(PROBLEMS):
        rows = problem.pick([(), problem.sizes(1), (3, *problem.sizes(1))])
        problem.check_linear(rows, *problem.sizes(2))


# m, n, k: whole tiles, ragged ones, odd ones, few rows, few columns, and little but depth.
GPU_SHAPES = [
    *((512, 768, 256), (2304, 2048, 192), (1000, 1032, 520), (1023, 1021, 1025), (2049, 2051, 77)),
    *((1, 1536, 2048), (5, 1001, 1027), (16, 1024, 2048), (48, 1280, 1024)),
    *((2048, 1, 1024), (4100, 24, 264), (96, 80, 20000), (3, 5, 40001)),
    (1990, 2040, 1096),
]
at_gpu_sizes = pytest.mark.parametrize("shape", GPU_SHAPES, ids=lambda s: "x".join(map(str, s)))


@on_every_gpu
@in_every_dtype
@at_gpu_sizes
def test_a_product_that_fills_a_gpu_is_right_in_each_layout(dtype, device, shape):
    problem, (m, n, k) = Problem(dtype, device), shape
    pairs = [
        *itertools.product(LAYOUTS[:2], repeat=2),
        ("padded", "shifted"),
        ("stepped", "padded"),
    ]
    for layouts in pairs:
        problem.check_matmul((m, k), (k, n), layouts)


@on_every_gpu
@in_every_dtype
@at_gpu_sizes
def test_the_epilogue_of_a_product_that_fills_a_gpu_is_right(dtype, device, shape):
    problem, (m, n, k) = Problem(dtype, device, seed=sum(shape)), shape
    for layout in ("dense", None):
        problem.check_gemm((), m, n, k, layout)
        problem.check_linear((m,), n, k, layout)
    for _ in range(3):  # a bias alone has an epilogue of its own on Hopper
        problem.check_linear((m,), n, k, "dense", absent=[1])


@on_every_gpu
@in_every_dtype
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((6, 384, 128), (6, 128, 512)),
        ((3, 1, 300, 136), (4, 136, 264)),
        ((5, 200, 256), (256, 512)),
        ((70000, 2, 3), (70000, 3, 2)),
        ((12, 1, 512), (12, 512, 640)),
    ],
)
def test_a_stack_of_products_that_fills_a_gpu_is_right(dtype, device, left, right):
    for layouts in itertools.product(LAYOUTS[:2], repeat=2):
        Problem(dtype, device).check_matmul(left, right, layouts)


def full(device, shape, value, dtype=np.float16):
    return place(np.full(shape, value, dtype), device)


@on_every_device
def test_with_no_depth_the_product_is_zero_and_the_epilogue_still_runs(device):
    a, b, bias = full(device, (5, 0), 1), full(device, (0, 9), 1), full(device, 9, 3)
    assert (to_numpy(kw.matmul(a, b, out=full(device, (5, 9), np.nan))) == 0).all()
    assert (to_numpy(kw.gemm(a, b, bias, beta=2.0)) == 6).all()
    assert (to_numpy(kw.linear(a, b.transpose((1, 0)), bias)) == 3).all()


@on_every_device
@pytest.mark.parametrize("size", [3, 256])
def test_with_beta_0_a_nan_in_c_is_not_read(device, size):
    ones, c = full(device, (size, size), 1), full(device, (size, size), np.nan)
    assert (to_numpy(kw.gemm(ones, ones, c, beta=0.0)) == size).all()
    assert np.isnan(to_numpy(kw.gemm(ones, ones, c, beta=1e-30))).all()


@on_every_device
@pytest.mark.parametrize("size", [3, 256])
def test_with_alpha_0_a_nan_in_a_is_not_read(device, size):
    ones, a = full(device, (size, size), 1), full(device, (size, size), np.nan)
    assert (to_numpy(kw.gemm(a, ones, ones, alpha=0.0, beta=2.0)) == 2).all()


@on_every_device
def test_alpha_and_beta_neither_promote_f16_nor_are_rounded_to_it(device):
    a, c = full(device, (8, 8), 2.0**10), full(device, (8, 8), 2.0**-14)
    got = to_numpy(kw.gemm(a, a, c, np.float64(2.0**-26), np.float32(2.0**17)))
    assert got.dtype == np.float16
    assert (got == 8.125).all()


@on_every_device
@pytest.mark.parametrize("rows", [1, 256])
def test_f16_is_summed_in_f32(device, rows):
    line = np.repeat(np.float16([32000, -32000]), 256)
    a = place(np.tile(line, (rows, 1)), device)
    assert (to_numpy(kw.matmul(a, full(device, (512, 256), 1))) == 0).all()
    ones = full(device, (rows, 4096), 1)  # in f16, 2048 + 1 is 2048
    assert (to_numpy(kw.linear(ones, full(device, (16, 4096), 1))) == 4096).all()


@on_every_device
def test_f32_keeps_all_of_its_bits(device):
    a = np.random.default_rng(0).uniform(1, 2, (256, 256)).astype(np.float32)
    got = kw.matmul(place(a, device), place(np.eye(256, dtype=np.float32), device))
    assert np.array_equal(to_numpy(got), a)


@on_every_device
@pytest.mark.parametrize("shape", [(2, 9, 101), (70, 75, 37)])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_an_infinity_reaches_its_own_row_and_column_and_no_other(device, shape, dtype):
    m, n, k = shape
    x, weight = np.ones((m, k), dtype), np.ones((n, k), dtype)
    x[-1, -7], weight[-1, -7] = np.inf, np.inf
    expected = np.full((m, n), k, dtype)
    expected[-1], expected[:, -1] = np.inf, np.inf
    assert np.array_equal(to_numpy(kw.linear(place(x, device), place(weight, device))), expected)


@pytest.mark.parametrize(
    ("op", "shapes", "message"),
    [
        ("matmul", [(2, 3), (4, 5)], "a's last axis"),
        ("matmul", [(3,), (4,)], "a's last axis"),
        ("matmul", [(), (3,)], "at least one axis"),
        ("matmul", [(2, 3, 4), (5, 4, 3)], "broadcast"),
        ("gemm", [(3,), (3, 2)], r"\ba\b"),
        ("gemm", [(2, 3), (4, 5)], r"\bb\b"),
        ("gemm", [(2, 3), (3, 5), (2, 4)], "c must broadcast"),
        ("gemm", [(2, 3), (3, 5), (7, 2, 5)], "c must broadcast"),
        ("linear", [(2, 3), (3, 5)], "weight"),
        ("linear", [(2, 3), (5, 3), (3,)], "bias"),
    ],
)
def test_shapes_that_do_not_fit_are_explained(op, shapes, message):
    with pytest.raises(ValueError, match=f"^{op}: .*{message}"):
        getattr(kw, op)(*map(np.ones, shapes))


def test_mixed_dtypes_an_unknown_activation_and_an_output_over_a_factor_are_refused():
    a = np.eye(3, dtype=np.float32)
    with pytest.raises(TypeError, match=r"matmul: .*float16"):
        kw.matmul(a, a.astype(np.float16))
    with pytest.raises(ValueError, match=r"linear: .*gelu_tanh"):
        kw.linear(a, a, activation="swish")
    with pytest.raises(ValueError, match=r"matmul: .*out"):
        kw.matmul(a, a + 1, out=a)
    assert np.array_equal(a, np.eye(3))


def assert_matches(case, got):
    np.testing.assert_allclose(
        to_numpy(got), case.outputs[0], case.rtol, case.atol, err_msg=case.name
    )


@on_every_device
def test_matmul_gives_the_results_of_onnxs_cases(device):
    for case in node_cases("MatMul"):
        assert_matches(case, kw.matmul(*(place(np.asarray(x), device) for x in case.inputs)))


@on_every_device
def test_gemm_gives_the_results_of_onnxs_cases(device):
    for case in node_cases("Gemm"):
        a, b, *c = (np.asarray(x) for x in case.inputs)
        options = dict(case.attributes)
        a = a.swapaxes(-1, -2) if options.pop("transA", 0) else a
        b = b.swapaxes(-1, -2) if options.pop("transB", 0) else b
        got = kw.gemm(*(place(x, device) for x in (np.atleast_2d(a), b, *c)), **options)
        assert_matches(case, got[0] if a.ndim == 1 else got)
