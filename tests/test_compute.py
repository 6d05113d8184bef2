import gc
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from scenes import blobs

import napari_morphlearn as ml
from napari_morphlearn.compute import spread
from napari_morphlearn.evolution import prefixes
from napari_morphlearn.evolution.views import View
from napari_morphlearn.procedure.grey_steps import Normalise, Smooth
from napari_morphlearn.procedure.procedure import run_steps


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("MORPHLEARN_THREADS", "3")


def test_spread_keeps_the_order_and_uses_every_thread():
    together = threading.Barrier(3, timeout=60)

    def work(number):
        together.wait()
        return spread(lambda part: (number, part, threading.get_ident()), "ab")

    results = spread(work, range(6))
    assert [[part[:2] for part in parts] for parts in results] == [
        [(number, "a"), (number, "b")] for number in range(6)
    ]
    assert all(first[2] == second[2] for first, second in results)


def test_spread_raises_an_error_and_works_again():
    with pytest.raises(ZeroDivisionError):
        spread(lambda number: 1 / number, [3, 2, 1, 0, 5])
    assert spread(abs, [-1, -2]) == [1, 2]


def test_a_search_frees_its_cache_without_the_garbage_collector(monkeypatch):
    caches, make = weakref.WeakSet(), prefixes.Prefixes.__init__
    monkeypatch.setattr(prefixes.Prefixes, "__init__", lambda own: caches.add(own) or make(own))
    image, objects = blobs(0)
    gc.disable()
    try:
        for _ in ml.search(image, objects > 0, patience=1):
            assert len(caches)
        assert not len(caches)
    finally:
        gc.enable()


def test_the_cache_of_prefixes_is_bounded_and_stays_right(monkeypatch):
    monkeypatch.setattr(prefixes, "MAX_BYTES", 200_000)
    image = blobs(0)[0]
    cache, view = prefixes.Prefixes(), View(image, 0 * image)
    for radius in [1, 2, 3, 4, 5] * 2:
        steps = Normalise(), Smooth(radius=radius)
        assert np.array_equal(cache.runner(steps)(view), run_steps(steps, image))
        assert 0 < cache.bytes <= 200_000


JOBS = """
import sys
import napari_morphlearn as ml
from napari_morphlearn import samples, warmup

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith(ml.__name__)]
    kernels = [k for module in modules for k in vars(module).values() if hasattr(k, "py_func")]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

warmup.exercise()
ready = loaded()
image, gold = samples.pellet(3)
patches = [image[:61, :61], image[100:161, 100:161]]
for method in "robust", "paper":
    ml.evolve(image, gold, method=method, generations=3).apply(image)
    ml.evolve(*samples.subjective("circle"), method=method, generations=3)
    ml.train_gse(patches, ["a", "b"], method=method).find(image)
assert not loaded() - ready, loaded() - ready
assert not any(warmup._lacks_code(k) for _, kernels in warmup.PARTS.values() for k in kernels)
"""


def test_the_warm_up_leaves_no_kernel_for_a_job_to_compile():
    run = subprocess.run([sys.executable, "-c", JOBS], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
