import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import blobs, glyph, noisy, scan

import napari_morphlearn as ml

IMAGE, OBJECTS = blobs(0)


@given(st.permutations("tzyxc"))
def test_axes_in_any_order_give_one_image(order):
    data = np.arange(2 * 3 * 5 * 7 * 4).reshape(2, 3, 5, 7, 4)
    image = ml.Image(data.transpose(["tzyxc".index(name) for name in order]), "".join(order))
    assert image.axes.endswith("yxc") and image.shape == image.data.shape
    assert np.array_equal(image.data.transpose([image.axes.index(name) for name in "tzyxc"]), data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": "zyx"}, "one letter for each"),
        ({"axes": "zx"}, "need y and x"),
        ({"axes": "yx", "channel_axis": 0}, "not both"),
        ({"spacing": {"z": 1}}, "spacing for 'z'"),
        ({"spacing": {"x": 0}}, "above 0"),
        ({"channels": ["a", "b"]}, "2 names for 1"),
        ({"valid": np.ones((3, 3))}, "shape"),
    ],
)
def test_contradictions_are_refused(options, message):
    with pytest.raises(ml.MorphLearnError, match=message):
        ml.Image(IMAGE, **options)


def test_an_image_means_what_an_array_with_keywords_means():
    stack, valid = np.stack([blobs(7)[0], IMAGE]), np.indices(IMAGE.shape)[1] < 120
    image = ml.Image(stack, "cyx", spacing={"y": 2, "x": 2})
    procedure = ml.evolve(image, ml.Image(OBJECTS > 0), generations=2)
    assert procedure == ml.evolve(stack, OBJECTS > 0, channel_axis=0, pixel_size=2, generations=2)
    finer = ml.Image(stack, "cyx", spacing={"y": 1.5, "x": 1.5}, valid=valid)
    found = procedure.apply(stack, channel_axis=0, pixel_size=1.5, where=valid)
    assert found.any() and np.array_equal(procedure.apply(finer), found)


def test_a_grey_model_sees_an_rgb_image_as_brightness(blob_procedure):
    colour = ml.Image(np.dstack([IMAGE, IMAGE, 0 * IMAGE]), "yxc", rgb=True)
    assert np.array_equal(blob_procedure.apply(colour), blob_procedure.apply(IMAGE))


def test_banks_take_images_with_their_pixel_size():
    def sized(pixels, size):
        return ml.Image(pixels, spacing={"y": size, "x": size})

    bank = ml.train_gse([sized(noisy(glyph(n)), 2) for n in range(2)], ["a", "b"])
    assert bank.pixel_size == (2, 2)
    assert bank.recognize(sized(noisy(glyph(1), 3).repeat(2, 0).repeat(2, 1), 1)).label == "b"
    field = scan((150, 150), [(0, 70, 80, 0)]).repeat(2, 0).repeat(2, 1)
    (hit,) = bank.find(sized(field, 1)).itertuples()
    assert (hit.label, hit.y, hit.x) == ("a", pytest.approx(140, abs=2), pytest.approx(160, abs=2))
    with pytest.raises(ml.MorphLearnError, match="different pixel sizes"):
        ml.train_gse([sized(noisy(glyph(n)), n + 1) for n in range(2)], ["a", "b"])
