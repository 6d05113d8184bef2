import gc
import weakref

import numpy as np
from scenes import blobs

import napari_morphlearn as ml
from napari_morphlearn.evolution import cache as cache_module
from napari_morphlearn.evolution.data.views import View
from napari_morphlearn.procedure.run import run_steps
from napari_morphlearn.procedure.steps.framewise import Normalise
from napari_morphlearn.procedure.steps.grey import Smooth


def test_a_search_frees_its_cache_without_the_garbage_collector(monkeypatch):
    caches, make = weakref.WeakSet(), cache_module.ResultCache.__init__
    monkeypatch.setattr(
        cache_module.ResultCache, "__init__", lambda own: caches.add(own) or make(own)
    )
    image, objects = blobs(0)
    gc.disable()
    try:
        for _ in ml.search(image, objects > 0, patience=1):
            assert len(caches)
        assert not len(caches)
    finally:
        gc.enable()


def test_the_cache_of_prefixes_is_bounded_and_stays_right(monkeypatch):
    monkeypatch.setattr(cache_module, "MAX_BYTES", 200_000)
    image = blobs(0)[0]
    cache, view = cache_module.ResultCache(), View(image, 0 * image)
    for radius in [1, 2, 3, 4, 5] * 2:
        steps = Normalise(), Smooth(radius=radius)
        assert np.array_equal(cache.runner(steps)(view), run_steps(steps, image))
        assert 0 < cache.bytes <= 200_000
