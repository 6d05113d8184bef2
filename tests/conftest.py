import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from scenes import blobs

import napari_morphlearn as ml

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=40, database=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def blob_procedure():
    image, objects = blobs(0)
    return ml.evolve(image, objects > 0, seed=0)
