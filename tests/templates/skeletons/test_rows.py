"""A result of rows.j2 may be written over an input of which other columns still need the value."""

import os
import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.xdist_group("sim")

OVER_ITS_INPUT = """
import blocks, numpy as np, sys

for width in 2, 100, 1027, 20_000, 70_001:
    def full(value, *shape):
        return blocks.asarray(np.full(shape, value, np.float32), sys.argv[1])

    y, scale, count = full(0, 2, width), full(2, 2), full(3, 2)
    blocks.rescale(full(1, 2, width), scale, count, full(0, width), up=width, out=(y, scale))
    assert (y.numpy() == 5).all(), width
    assert scale.numpy().tolist() == [width + 1] * 2 and count.numpy().tolist() == [4, 4]
"""


@pytest.mark.parametrize("order", ["forward", "reverse"])
@pytest.mark.parametrize("device", ["cpu", "cuda", "metal"])
def test_every_column_sees_the_old_value_of_an_input_with_one_for_each_row(blocks, device, order):
    backend = "cuda" if device == "cpu" else device
    environment = blocks.simulate(backend, [blocks.ops["rescale"]])
    environment = {**os.environ, **environment, "KERNELWRIGHT_SIM_ORDER": order}
    command = [sys.executable, "-c", OVER_ITS_INPUT, device]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_result_for_each_row_cannot_replace_an_input_for_each_column(blocks):
    x, (scale, count, bias) = np.ones((3, 3), np.float32), np.ones((3, 3), np.float32)
    with pytest.raises(ValueError, match="overlaps bias"):
        blocks.package.rescale(x, scale, count, bias, out=(x, bias))


def test_constants_come_from_numbers_that_f32_cannot_hold(blocks):
    x, (scale, count, bias) = np.zeros((1, 1), np.float32), np.ones((3, 1), np.float32)
    y, _ = blocks.package.rescale(x, scale, count, bias, up=9e100, down=1e100)
    assert y.item() == 4
