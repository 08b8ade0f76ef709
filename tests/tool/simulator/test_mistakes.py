"""The simulator catches the mistakes in blocks' ops/wrong/, some of which a GPU would hide."""

from dataclasses import replace

import pytest
from kernelwright_build.declare.dtypes import FLOATS

pytestmark = pytest.mark.xdist_group("sim")


def report(outcomes):
    return "\n".join(str(outcome) for outcome in outcomes if not outcome.passed)


@pytest.mark.parametrize("backend", ["cuda", "hip", "metal"])
def test_a_missing_barrier_is_a_race_between_two_lines(blocks, backend):
    forward, reverse = map(str, blocks.check(backend, blocks.ops["no_barrier"]))
    assert "no_barrier.j2:4: thread 0 writes it" in forward
    assert "no_barrier.j2:5: thread 1 reads it" in forward
    assert "no_barrier.j2:5: thread 127 reads it" in reverse
    assert "no_barrier.j2:4: thread 126 writes it" in reverse


@pytest.mark.parametrize("backend", ["cuda", "hip", "metal"])
def test_an_unused_read_past_the_end_is_stopped_at_its_line(blocks, backend):
    found = report(blocks.check(backend, blocks.ops["pointer_past_end"]))
    assert "pointer_past_end.j2:3: thread 127: out of bounds: it reads 4 bytes" in found


def test_a_shuffle_that_assumes_32_lanes_is_wrong_at_64(blocks):
    op = blocks.ops["assumes_32_lanes"]
    assert report(blocks.check("hip", op, warp=32)) == ""
    assert "differs from the reference in 64 of 128" in report(blocks.check("hip", op, warp=64))


def test_a_shuffle_that_assumes_64_lanes_is_stopped_at_32(blocks):
    op = blocks.ops["assumes_64_lanes"]
    assert report(blocks.check("hip", op, warp=64)) == ""
    stopped = "assumes_64_lanes.j2:3: thread 0: shuffle outside the warp: it reads lane 32 of 32"
    assert stopped in report(blocks.check("hip", op, warp=32))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("early_return", "early_return.j2:5, but thread 100 has returned"),
        (
            "index_past_end",
            "index_past_end.j2:3: thread 127: index 0 of x is 128, and its size is 128",
        ),
        ("misaligned", "thread 1: a vector load is misaligned"),
    ],
)
def test_a_broken_rule_is_named_in_both_orders(blocks, name, expected):
    outcomes = blocks.check("cuda", blocks.ops[name])
    assert [expected in str(outcome) for outcome in outcomes] == [True, True]


def test_the_sanitizer_finds_a_write_past_shared_memory_at_its_line(blocks):
    found = report(blocks.check("cuda", blocks.ops["shared_past_end"], sanitize=True))
    assert "heap-buffer-overflow" in found and "shared_past_end.j2:4" in found


def test_the_sanitizer_finds_an_unused_read_past_the_end_at_its_line(blocks):
    found = report(blocks.check("cuda", blocks.ops["pointer_past_end"], sanitize=True))
    assert "heap-buffer-overflow" in found and "pointer_past_end.j2:3" in found


def test_the_sanitizer_is_quiet_on_a_right_kernel_with_barriers(blocks):
    op = blocks.ops["tiled_product"]
    assert report(blocks.check("cuda", replace(op, selected=FLOATS[:1]), sanitize=True)) == ""
