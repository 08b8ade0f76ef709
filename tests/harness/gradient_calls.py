"""Calls of each op that has a backward, as its name and then its arguments."""


class Input(tuple):
    """The shape of an argument whose gradient is checked."""


def of(*shape):
    return Input(shape)


ACTIVATIONS = (None, "relu", "silu", "gelu", "gelu_tanh")
BROADCASTS = [((3, 4), (3, 4)), ((2, 1, 4), (3, 1)), ((), (3,)), ((2, 3), ()), ((0, 3), (1, 3))]
AXES = [(None, False), (1, False), (-1, True), ((0, 2), False), ((2, 0), True), ((), False)]
PRODUCTS = [
    *[((3, 4), (4, 5)), ((4,), (4,)), ((4,), (4, 5)), ((3, 4), (4,)), ((2, 3, 4), (4, 5))],
    *[((3, 4), (2, 4, 5)), ((2, 1, 3, 4), (3, 4, 2)), ((4,), (2, 4, 3)), ((2, 3, 4), (4,))],
    *[((3, 0), (0, 2)), ((0, 3, 4), (4, 2)), ((3, 4), (0, 4, 2))],
    *[((1, 2, 1, 2, 3), (3, 1, 2, 3, 2)), ((2, 3, 1, 2), (1, 1, 2, 2))],
]
# A gradient for each product of the stack would be far larger than any argument.
BROADCAST_PRODUCTS = [
    ((64, 64), (64, 64, 2)),
    ((64, 2, 64), (1, 64, 64)),
    ((2, 1, 64, 64), (1, 32, 64, 2)),
    ((32, 1, 2, 64), (2, 64, 64)),
]
CALLS = [
    *[(name, of(*a), of(*b)) for name in ("add", "mul") for a, b in BROADCASTS],
    *[(name, of(3), -2.5) for name in ("add", "mul")],
    *[(name, of(3, 5)) for name in ("exp", "tanh", "sigmoid", "relu", "silu", "gelu", "copy")],
    ("gelu", of(3, 5), "tanh"),
    ("cast", of(3), "f64"),
    *[(name, of(2, 3, 4), *axes) for name in ("sum", "mean") for axes in AXES],
    *[(name, of()) for name in ("sum", "mean", "softmax")],
    ("sum", of(0, 3), 0),
    *[("softmax", of(2, 3, 4), axis) for axis in (0, 1, -1)],
    ("layer_norm", of(2, 3, 5), of(5), of(5), 1e-2),
    ("layer_norm", of(5), None, of(5)),
    ("layer_norm", of(3, 5)),
    ("rms_norm", of(2, 3, 5), of(5), 1e-2),
    ("rms_norm", of(3, 5)),
    *[("matmul", of(*a), of(*b)) for a, b in PRODUCTS],
    *[("linear", of(2, 3, 4), of(5, 4), of(5), name, of(2, 3, 5)) for name in ACTIVATIONS],
    ("linear", of(4), of(5, 4)),
]
