"""What the cases that are compared with Paddle are fed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Feed(NamedTuple):
    declared: list
    make: Callable


def declared(shape):
    """A negative extent is exported as open, and fed as its magnitude."""
    return [max(extent, -1) for extent in shape]


def real(*shape, low=-2, high=2):
    return Feed(declared(shape), lambda rng: rng.uniform(low, high, [abs(n) for n in shape]).astype("float32"))


def whole(*shape, low=0, high, dtype="int64"):
    return Feed(declared(shape), lambda rng: rng.integers(low, high, [abs(n) for n in shape]).astype(dtype))


def given(values, dtype="float32"):
    array = np.array(values, dtype)
    return Feed(list(array.shape), lambda rng: array)


def boxes(*shape, size=1):
    def make(rng):
        corners = rng.uniform(0, 0.5 * size, [*shape, 2])
        return np.concatenate(
            [corners, corners + rng.uniform(0.2 * size, 0.5 * size, [*shape, 2])], -1, dtype="float32"
        )

    return Feed([*shape, 4], make)
