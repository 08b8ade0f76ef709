"""Convolutions of small integers, which are exact, with an author's epilogue."""

import ml_dtypes
import numpy as np
from templates.skeletons.product_cases import integers

# By the kernel that a GPU takes with channels last: the groups, and a group's channels and filters.
LAYERS = {
    "short_strips_across": [(18, 1, 1)],
    "depthwise": [(3, 1, 2)],
    "halo": [(4, 8, 8), (6, 2, 2), (1, 3, 20)],
}


def placed(package, device, values, channels_last):
    axes = (0, 2, 3, 1) if channels_last and values.ndim == 4 else tuple(range(values.ndim))
    stored = package.asarray(np.ascontiguousarray(values.transpose(axes)), device)
    return stored.transpose(tuple(np.argsort(axes).tolist()))


def run(package, device, reference, groups, channels, filters):
    """Each memory order has whole vectors and ragged rows, and sums that only `factor` recovers."""
    all_filters = groups * filters
    cases = [(8, None, 1), (7, "i4", 1), (9, None, 1), (8, "i8", 2.0**63), (5, None, 2.0**-63)]
    for channels_last in (False, True):
        for width, added, size in cases:
            shape = (2, all_filters, 5, width)
            x = integers(2, groups * channels, 5, width) * size
            weight = integers(all_filters, channels, 3, 3) * size
            arrays = [
                *(operand.astype(ml_dtypes.bfloat16) for operand in (x, weight)),
                integers(all_filters).astype("f4"),
                integers(2, 1, 5, width) > -1,
                added and integers(*shape).astype(added),
                integers(*shape).astype("f4"),
            ]
            assert_exact(package, device, reference, arrays, channels_last, groups, 2 / size**2)


def assert_exact(package, device, reference, arrays, channels_last, *parameters):
    exact = [None if a is None else a.astype("f8") for a in arrays]
    expected = [*reference(*exact, *parameters), exact[-1]]
    given = [None if a is None else placed(package, device, a, channels_last) for a in arrays]
    blanks = [np.ones(exact[-1].shape, dtype) for dtype in (ml_dtypes.bfloat16, bool)]
    results = tuple(placed(package, device, blank, channels_last) for blank in blanks)
    package.masked_conv(*given, *parameters, out=results)
    for got, wanted in zip([*results, given[-1]], expected, strict=True):
        np.testing.assert_array_equal(got.numpy().astype("f8"), wanted)
