"""The quantised, mixed and grouped products, beside f64 on the values that they stand for."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import assert_agrees, for_instances, on_every_device, place
from kernelwright_build.check.buffers import to_numpy
from kernelwright_build.check.numbers import rounded, widened
from kernelwright_build.declare.dtypes import ELEMENTS


def drawn(dtype, *shape, scale=1.0):
    return rounded(np.random.default_rng(shape).normal(size=shape) * scale, dtype)


def called(function, device, *arguments, **keywords):
    returned = function(*(place(a, device) for a in arguments), **keywords)
    return [*map(to_numpy, returned)] if isinstance(returned, tuple) else to_numpy(returned)


@on_every_device
def test_the_4_bit_format_is_as_people_have_stored_it(device):
    weight = np.float32([[-1, 0, 6.5, 2, 0, 15, 30, 8], [0, 0, 0, 0, -15, -1, -2, -3]])
    packed, scales, zeros = called(kw.quantize_int4, device, weight, group=4)
    assert packed.tobytes().hex() == "206f804f0000e0cd"
    assert (scales.tolist(), zeros.tolist()) == ([[0.5, 2], [1, 1]], [[2, 0], [0, 15]])
    weight[0, 5] = 16  # a tie goes to the even code
    identity = np.eye(8, dtype=np.float32)
    assert (called(kw.int4_linear, device, identity, packed, scales, zeros) == weight.T).all()


@for_instances(["quantize_int4"])
@pytest.mark.parametrize("size", [1e-6, 1, 1e4])
def test_4_bits_come_within_half_a_step(op, dtype, device, size):
    weight = drawn(dtype, 33, 384, scale=size)
    packed, scales, zeros = called(kw.quantize_int4, device, weight)
    codes = np.stack([packed & 15, packed >> 4], -1).reshape(33, 3, 128)
    steps = widened(scales)[..., None]
    error = (codes.astype(int) - zeros[..., None]) * steps - widened(weight).reshape(33, 3, 128)
    assert (abs(error) <= steps * 0.50001).all()


# Rows, k, n and the group. A GPU has each kernel here, with and without split-K.
INT4_SHAPES = [
    *[(rows, 1024, n, group) for rows in (1, 13) for n in (200, 8600) for group in (128, 32)],
    *[(50, 2048, 264, 128), (50, 960, 264, 64), (100, 1024, 136, 256), (5, 300, 70, 50)],
]


@for_instances(["int4_linear"])
def test_a_4_bit_product_agrees_with_the_dequantised_weight(op, dtype, device):
    source = np.random.default_rng(0)
    large = [(520, 512, 6000, 128), (1, 14336, 64, 14336)] * (device != "cpu")
    for rows, k, n, group in INT4_SHAPES + large:
        arrays = {
            "x": drawn(dtype, rows, k),
            "packed": source.integers(256, size=(n, k // 2), dtype=np.uint8),
            "scales": drawn(dtype, n, k // group, scale=0.1),
            "zeros": source.integers(16, size=(n, k // group), dtype=np.uint8),
            "bias": drawn(dtype, n),
        }
        assert_agrees(op, dtype, device, **arrays)


@for_instances(["int4_linear"], ["bf16", "f32"])
@pytest.mark.parametrize("rows", [1, 13, 70])
@pytest.mark.parametrize(("size", "scale"), [(2.0**126, 1), (2.0**-100, 2.0**123)])
def test_a_4_bit_product_may_overflow_on_the_way(op, dtype, device, rows, size, scale):
    codes = np.tile(np.uint8([0xFF] * 64 + [0x11] * 63 + [0x21]), (40, 1))  # 7s, -7s, and a -6
    x, scales = (rounded(np.full(s, v), dtype) for s, v in [((rows, 256), size), ((40, 1), scale)])
    got = called(kw.int4_linear, device, x, codes, scales, np.full((40, 1), 8, np.uint8))
    assert (widened(got) == size * scale).all()


@for_instances(["quantize"], ["bf16", "f32"])
@pytest.mark.parametrize(("to", "top"), [("i8", 127), ("f8e4m3", 448)])
def test_8_bits_are_the_nearest_to_the_quotient(op, dtype, device, to, top):
    x = drawn(dtype, 5, 3000, scale=np.array([[1e-36], [1e-9], [1], [77], [1e35]]))
    values, scales = called(kw.quantize, device, x, dtype=to)
    wide = x.astype(np.float32)
    np.testing.assert_array_equal(scales, abs(wide).max(1) / np.float32(top))
    quotients = wide / scales[:, None]
    wanted = rounded(np.rint(quotients) if to == "i8" else quotients, ELEMENTS[to])
    assert values.tobytes() == wanted.tobytes()


@for_instances(["quantize"], ["f16"])
@pytest.mark.parametrize("to", ["i8", "f8e4m3"])
@pytest.mark.parametrize("n", [5, 1024, 70001])
def test_nan_and_infinities_become_the_scales_of_their_own_rows(op, dtype, device, to, n):
    x = np.ones((4, n), np.float16)
    x[0, -1], x[1, 0], x[2] = np.nan, -np.inf, 0
    values, scales = called(kw.quantize, device, x, dtype=to)
    np.testing.assert_array_equal(scales[:3], [np.nan, np.inf, 1])
    np.testing.assert_allclose(widened(values[2:]) * scales[2:, None], x[2:], rtol=1e-6)


@for_instances(["scaled_linear"], ["i8", "f8e4m3"])
def test_an_8_bit_product_agrees_with_the_dequantised_operands(op, dtype, device):
    f32, large = ELEMENTS["f32"], [(520, 272, 6000)] * (device != "cpu")
    for m, k, n in [(3, 4096, 200), (130, 1040, 264), (70, 333, 9), *large]:
        x, weight = (drawn(dtype, rows, k, scale=30) for rows in (m, n))
        scales = {"x_scale": drawn(f32, m), "weight_scale": drawn(f32, n, scale=0.01)}
        for to in "bf16", "f32":
            bias = drawn(ELEMENTS[to], n)
            assert_agrees(op, dtype, device, x=x, weight=weight, **scales, bias=bias, dtype=to)


@for_instances(["scaled_linear"], ["f8e4m3"])
@pytest.mark.parametrize(("sign", "bound"), [(np.positive, 1e-4), (np.abs, 2e-3)])
def test_fp8_sums_of_16384_terms_keep_their_bound(op, dtype, device, sign, bound):
    rows = 136 if device == "cpu" else 2304  # too many tiles for split-K to help
    x, weight = (sign(drawn(dtype, rows + more, 16384, scale=50)) for more in (0, 8))
    ones = (np.ones(len(a), np.float32) for a in (x, weight))
    got = called(kw.scaled_linear, device, x, weight, *ones, dtype="f32")[:64, :64]
    x, weight = widened(x[:64]), widened(weight[:64])
    assert (abs(got - x @ weight.T) < bound * (abs(x) @ abs(weight.T))).all()


@for_instances(["grouped_linear"])
@pytest.mark.parametrize("counts", [[2, 700, 0, 1, 130, 0, 255], [0, *[3, 0, 17, 1] * 10]])
def test_each_group_of_rows_meets_its_own_weight(op, dtype, device, counts):
    offsets = np.cumsum(counts)
    x, weight = drawn(dtype, offsets[-1] + 5, 200), drawn(dtype, len(counts) - 1, 328, 200)
    got = widened(assert_agrees(op, dtype, device, x=x, weight=weight, offsets=offsets))
    assert got[offsets[0] : offsets[-1]].any(1).all()
    assert not got[: offsets[0]].any() and not got[offsets[-1] :].any()


@for_instances(["linear"], ["f16", "bf16"])
@pytest.mark.parametrize("wide", ["x", "residual", "x residual bias"])
@pytest.mark.parametrize("rows", [3, 520])
def test_f32_beside_a_16_bit_weight_keeps_f32s_range_and_digits(op, dtype, device, wide, rows):
    f32 = ELEMENTS["f32"]
    shapes = {"x": (rows, 264), "weight": (392, 264), "bias": (392,), "residual": (rows, 392)}
    arrays = {
        name: drawn(f32, *shape, scale=1e5) if name in wide else drawn(dtype, *shape)
        for name, shape in shapes.items()
    }
    got = to_numpy(kw.linear(**{name: place(a, device) for name, a in arrays.items()}))
    x, weight, bias, residual = map(widened, arrays.values())
    sizes = abs(x) @ abs(weight.T) + abs(bias) + abs(residual)
    assert got.dtype == np.float32
    assert (abs(got - (x @ weight.T + bias + residual)) < 4 * f32.epsilon * sizes).all()


@pytest.mark.parametrize("dtypes", ["f16 f32 f16", "f16 bf16 f32", "f64 f16 f64", "f32 f16 bf16"])
def test_other_mixtures_are_refused(dtypes):
    x, weight, residual = (drawn(ELEMENTS[name], 4, 4) for name in dtypes.split())
    with pytest.raises(TypeError, match="linear: "):
        kw.linear(x, weight, residual=residual)
