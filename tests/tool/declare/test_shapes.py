"""A convolution's declaration gives the same shapes in C++, in Python's rules and in PyTorch."""

import pytest
from harness import authored, prerequisites
from hypothesis import given, settings
from hypothesis import strategies as st

try:
    import torch
    from torch.nn import functional
except ImportError:
    prerequisites.missing("PyTorch is not installed")

pytestmark = authored.shares_the_build


def in_pytorch(x, weight, stride, padding, dilation, groups):
    padded = functional.pad(x, [side for pair in reversed(padding) for side in pair])
    convolve = getattr(functional, f"conv{x.ndim - 2}d")
    return convolve(padded, weight, None, stride, 0, dilation, groups)


@st.composite
def calls(draw):
    rank, groups = draw(st.integers(1, 3)), draw(st.integers(1, 3))

    def per_axis(entry):
        return draw(st.tuples(*[entry] * rank))

    return {
        "x": torch.zeros(2, 2 * groups, *per_axis(st.integers(1, 9))),
        "weight": torch.zeros(draw(st.sampled_from([6, 6, 4])), 2, *per_axis(st.integers(1, 3))),
        "stride": per_axis(st.integers(1, 3)),
        "padding": per_axis(st.tuples(st.integers(0, 2), st.integers(0, 2))),
        "dilation": per_axis(st.integers(1, 2)),
        "groups": groups,
    }


@settings(max_examples=200)
@given(calls())
def test_the_core_gives_pytorchs_shape_and_refuses_what_it_refuses(call):
    try:
        expected = in_pytorch(**call).shape
    except RuntimeError:
        with pytest.raises(ValueError, match=r"conv_outline: (groups|the window)"):
            authored.package().conv_outline(**call)
    else:
        assert authored.package().conv_outline(**call).shape == expected


@pytest.mark.parametrize(
    "options",
    [
        {"stride": 2, "padding": 1},
        {"stride": (1, 3), "padding": ((0, 2), 1), "dilation": (2, 1)},
    ],
    ids=str,
)
def test_pythons_rules_give_the_cores_shape_and_order_for_symbolic_sizes(options):
    ops = authored.package()

    def described(x, weight):
        result = ops.conv_outline(x, weight, groups=2, **options)
        return tuple(result.shape), result.stride()

    def arguments(*shape):
        return torch.zeros(shape).to(memory_format=torch.channels_last), torch.zeros(6, 2, 3, 3)

    torch.compiler.reset()
    traced = torch.compile(described, fullgraph=True, dynamic=True, backend="eager")
    assert traced(*arguments(5, 4, 11, 17)) == described(*arguments(5, 4, 11, 17))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert traced(*arguments(7, 4, 20, 13)) == described(*arguments(7, 4, 20, 13))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"stride": 0}, ValueError, "must be positive"),
        ({"groups": 0}, ValueError, "groups does not fit"),
        ({"stride": (1, 1, 1)}, ValueError, "stride .* each of 2 space axes"),
        ({"stride": ((1, 1), 1)}, TypeError, "stride"),
        ({"padding": ((1, 2, 3), 0)}, ValueError, "padding .* pair"),
        ({"padding": 1 << 62}, ValueError, "overflow"),
        ({"weight": torch.zeros(1, 1, 3)}, ValueError, "same space axes"),
    ],
)
def test_bad_spatial_arguments_are_explained(options, error, message):
    call = {"x": torch.zeros(1, 1, 5, 5), "weight": torch.zeros(1, 1, 3, 3)} | options
    with pytest.raises(error, match=message):
        authored.package().conv_outline(**call)


def test_several_results_and_in_place_arguments_trace():
    ops = authored.package()

    def step(y, x):
        centred, middle, _ = ops.centre(x)
        ops.axpy(y, centred, 0.5)
        return y.sum(-1) + middle

    x, eager, traced = torch.randn(3, 5), torch.ones(3, 5), torch.ones(3, 5)
    compiled = torch.compile(step, fullgraph=True, dynamic=True, backend="aot_eager")
    torch.testing.assert_close((compiled(traced, x), traced), (step(eager, x), eager))
