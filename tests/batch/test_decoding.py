import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback

import napari_morphlearn as ml
from napari_morphlearn.batch.per_image import decoding
from napari_morphlearn.core.tiles import read_window


@pytest.mark.parametrize("in_memory", [0, 2**26])
def test_a_lazy_plane_is_decoded_once_and_keeps_its_pixels(in_memory, rng, monkeypatch):
    monkeypatch.setattr(decoding, "_IN_MEMORY", in_memory)
    pixels, read = rng.integers(0, 60000, (300, 200), np.uint16), []

    def noted(block):
        read.append(block.size)
        return block

    image = decoding.decoded(
        ml.Image(da.from_array(pixels, 64).map_blocks(noted, dtype="u2"), "yx")
    )
    assert np.array_equal(image.data, pixels) and np.array_equal(image.data[9:70], pixels[9:70])
    assert sum(read) == pixels.size


def test_reading_stays_out_of_the_cache_that_napari_draws_with():
    tasks = []
    with Callback(pretask=lambda key, *_: tasks.append(key)):
        window = read_window(da.ones((9, 9), chunks=3) + 1, np.s_[:4, :4])
    assert window.sum() == 32 and not tasks


def test_a_window_of_a_decoded_plane_reads_only_its_surroundings(monkeypatch):
    monkeypatch.setattr(decoding, "_IN_MEMORY", 0)
    image, sizes = decoding.decoded(ml.Image(da.ones((3000, 3000), dtype="u1"), "yx")), []
    read = decoding._Decoded.__getitem__

    def noted(store, key):
        sizes.append((part := read(store, key)).size)
        return part

    monkeypatch.setattr(decoding._Decoded, "__getitem__", noted)
    assert image.cropped(np.s_[:50, :50]).computed().pixels.all() and 0 < sum(sizes) <= 1024**2
