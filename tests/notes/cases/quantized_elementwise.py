"""The QLinear operators other than convolutions and matrix products."""

import numpy as np

from tests.helpers.kernel_cases import Case, integers


def _binary(rng, dtype, a_shape, b_shape, scales):
    inputs = {"A": integers(rng, dtype, *a_shape), "B": integers(rng, dtype, *b_shape)}
    for name, scale in zip("ABC", scales, strict=True):
        inputs |= {f"{name}_scale": np.float32(scale), f"{name}_zero_point": integers(rng, dtype)}
    return inputs


def QLinearAdd(rng):
    yield Case(_binary(rng, np.uint8, (2, 4), (4,), rng.uniform(0.01, 0.05, 3)), atol=1)
    for dtype in (np.uint8, np.int8):
        # With these scales the arithmetic is exact, half of the sums are ties, and many saturate.
        for shapes in [((5, 37), (5, 37)), ((3, 1, 9), (4, 1)), ((), (50,))]:
            inputs = _binary(rng, dtype, *shapes, (0.25, 0.5, 0.5))
            yield Case(inputs)
        yield Case({name: each for name, each in inputs.items() if name != "C_zero_point"})
