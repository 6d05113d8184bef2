from pathlib import Path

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


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests in slow.txt")


def pytest_collection_modifyitems(config, items):
    """A line of slow.txt is the start of a test's name, or with a "!" of one that stays."""
    if not config.getoption("--quick"):
        return
    lines = Path(__file__).with_name("slow.txt").read_text("utf-8").splitlines()
    slow = tuple(f"tests/{line}" for line in lines if line and line[0] not in "#!")
    kept = tuple(f"tests/{line[1:]}" for line in lines if line.startswith("!"))
    left_out = {i for i in items if i.nodeid.startswith(slow) and not i.nodeid.startswith(kept)}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def blob_procedure():
    image, objects = blobs(0)
    return ml.evolve(image, objects > 0, seed=0)


@pytest.fixture(scope="session")
def tray_models():
    """One procedure for the pellets on a tray, and one for their cracks and pits."""
    image, pellets, defects = ml.samples.tray()
    finder = ml.evolve(image, pellets > 0, patience=8)
    return finder, ml.evolve(image, defects, where=pellets > 0).named({1: "crack", 2: "pit"})


@pytest.fixture
def good_and_bad(tmp_path):
    """Two folders. The bad pellets' pits range from plain to too faint for `pit_procedure`."""
    for name in "good", "bad":
        (tmp_path / name).mkdir()
    for seed, shade in enumerate([0.45, 0.5, 0.55, 0.86], 1):
        image = ml.samples.pellet(seed, 0, 0)[0]
        np.save(tmp_path / "good" / f"{seed}", image)
        pit = np.hypot(*np.ogrid[-100:260, -200:280]) < 7
        np.save(tmp_path / "bad" / f"&lt;{seed}", np.where(pit, image * shade, image).astype("u1"))
    return tmp_path / "good", tmp_path / "bad"


@pytest.fixture(scope="session")
def pit_procedure():
    return ml.evolve(*ml.samples.pellet(cracks=0), patience=8)


@pytest.fixture(scope="session")
def sphere_procedure():
    """Learnt on the middle plane of a z-stack."""
    image, labels = ml.samples.spheres(0)
    gold = np.where(np.arange(len(labels))[:, None, None] == len(labels) // 2, labels, 0)
    return ml.evolve(image, gold, axes="zyx", instances=True, patience=16)


@pytest.fixture(scope="session")
def stained():
    """Drawn cells with named channels, and their cells, nuclei and spots."""

    def draw(seed):
        image, *truths = ml.samples.cells(seed)
        return ml.Image(image, "yxc", channels=["DNA", "actin", "foci"]), *truths

    return draw


@pytest.fixture(scope="session")
def cell_models(stained):
    """For the cells, their nuclei and their spots, each on its own channel."""
    image, cells, nuclei, spots = stained(0)
    return (
        ml.evolve(image.channel("actin"), cells > 0, patience=16),
        ml.evolve(image.channel("DNA"), nuclei, instances=True, patience=16),
        ml.evolve(image.channel("foci"), spots, patience=16),
    )
