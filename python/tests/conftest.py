import numpy as np
import pytest


@pytest.fixture(scope="session")
def samples():
    """Training and test samples of a problem whose map is x + x³/3 in each coordinate."""
    x, u, test_x, test_u = np.random.default_rng(0).uniform(-1.5, 1.5, (4, 300, 2))
    return x, (u + u**3 / 3)[:250], test_x, test_u + test_u**3 / 3
