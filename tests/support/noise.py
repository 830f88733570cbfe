"""Random numbers that are the same for a test however it is run: conftest.py seeds them anew for each."""

import numpy as np

RANDOM = np.random.default_rng()


def noise(*shape):
    return RANDOM.standard_normal(shape, np.float32)
