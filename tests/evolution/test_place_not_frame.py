"""The answer belongs to the place: what else is in the frame changes nothing."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import blobs, cracks, pores
from scipy import ndimage
from skimage import color, data

import napari_morphlearn as ml


def jpeg(image):
    Image.fromarray(image).save(buffer := io.BytesIO(), "JPEG", quality=90)
    return np.array(Image.open(buffer))


@pytest.fixture(scope="module")
def pore_procedure():
    return ml.evolve(*pores(0, 0.15))


@pytest.fixture(scope="module")
def crack_procedure():
    return ml.evolve(*cracks(0, 2))


@pytest.mark.parametrize("fraction", [0, 0.05, 0.3, 0.6, 0.9, 1])
def test_area_fractions_follow_the_specimen(pore_procedure, fraction):
    image, truth = pores(1, fraction)
    assert pore_procedure.apply(image).mean() == pytest.approx(truth.mean(), abs=0.025)


def test_a_crop_gets_what_it_gets_in_the_whole_picture():
    image = data.immunohistochemistry()
    stain = ndimage.gaussian_filter(color.rgb2hed(image)[..., 2], 4)
    procedure = ml.evolve(image, stain > np.median(stain), channel_axis=-1, patience=16)
    whole = procedure.apply(image, channel_axis=-1)
    for crop in np.s_[:256, :256], np.s_[256:, 256:], np.s_[:128, :128]:
        assert (procedure.apply(image[crop], channel_axis=-1) != whole[crop]).mean() < 0.03


@pytest.mark.parametrize("width", [2, 4, 6])
def test_a_cracks_mask_has_the_cracks_width(crack_procedure, width):
    image, truth = cracks(1, width)
    assert crack_procedure.apply(image).sum() == pytest.approx(truth.sum(), rel=0.2)


@pytest.mark.parametrize("spoilt", [np.s_[5:25, 170:190], np.s_[146:154, 60:190]])
def test_a_speck_or_a_scale_bar_changes_nothing_elsewhere(blob_procedure, spoilt):
    image = blobs(1)[0] * np.uint16(4)
    clean, elsewhere = blob_procedure.apply(image), np.ones(image.shape, bool)
    image[spoilt], elsewhere[spoilt] = 65535, False
    far = ndimage.distance_transform_edt(elsewhere) > 12
    assert ml.score(blob_procedure.apply(image), clean, far).dice > 0.98
    assert ml.score(blob_procedure.apply(image, where=elsewhere), clean, elsewhere).dice > 0.98


def test_a_scale_bar_in_the_gold_sample_does_no_harm():
    image, objects = blobs(0)
    image, where = image * np.uint16(4), np.ones(image.shape, bool)
    image[152:156, 60:190], where[150:158, 58:192] = 65535, False
    procedure = ml.evolve(image, objects > 0, where=where, patience=16)
    assert ml.score(procedure.apply(blobs(1)[0] * np.uint16(4)), blobs(1)[1]).dice > 0.93


@pytest.mark.parametrize("spoil", [np.asarray, jpeg, lambda image: np.pad(image, 40)])
def test_an_empty_dark_field_stays_empty(spoil, rng):
    objects = blobs(0)[1] > 0
    image = np.rint(
        3 + 40 * ndimage.gaussian_filter(objects * 1.0, 1) + rng.normal(0, 0.5, objects.shape)
    )
    procedure = ml.evolve(image.astype(np.uint8), objects, patience=16)
    for level in 2, 12:
        assert not procedure.apply(
            spoil(np.rint(rng.normal(level, 0.4, (128, 128))).astype(np.uint8))
        ).any()


@pytest.mark.parametrize("surround", ["nan", "where", "black", "black jpeg"])
def test_a_surround_makes_no_edge(crack_procedure, surround):
    image = cracks(2, 3)[0]
    field = np.pad(np.ones(image.shape, bool), 60)
    padded = np.pad(image, 60, constant_values=40 if surround == "where" else 0)
    padded = {"nan": np.where(field, padded, np.nan), "black jpeg": jpeg(padded)}.get(
        surround, padded
    )
    found = crack_procedure.apply(padded, where=field if surround == "where" else None)
    assert not found[~field].any()
    assert ml.score(found[60:-60, 60:-60], crack_procedure.apply(image)).dice > 0.93


def test_a_round_field_of_view(pore_procedure):
    image = pores(2, 0.1)[0]
    field = cv2.circle(np.zeros_like(image), (160, 160), 150, 1, -1) > 0
    found = pore_procedure.apply(np.where(field, image, 0))
    assert not found[~field].any()
    assert ml.score(found, pore_procedure.apply(image), field).dice > 0.96


def test_a_background_that_is_clipped_to_black_is_no_surround(blob_procedure):
    image, objects = blobs(1)
    assert ml.score(blob_procedure.apply(np.where(image < 62, 0, image)), objects).dice > 0.9


def test_a_straight_crack_beside_a_clean_image_teaches_winding_ones():
    def surface(seed, wander):
        rng, mask = np.random.default_rng(seed), np.zeros((200, 200), bool)
        if wander is not None:
            rows = np.arange(30, 170, 0.2)
            mask[rows.astype(int), (100 + wander * np.sin(rows / 5)).astype(int)] = True
            mask = ndimage.binary_dilation(mask, np.ones((2, 2)))
        return (150 - 22 * mask + rng.normal(0, 6, mask.shape)).astype(np.uint8), mask

    procedure = ml.evolve(*zip(surface(0, 0), surface(1, None)))
    assert ml.score(procedure.apply(surface(2, 6)[0]), surface(2, 6)[1]).dice > 0.6
    assert not procedure.apply(surface(3, None)[0]).any()


def section_of_a_coating(seed, gain=1):
    """Dark resin, a porous layer, and a smooth metal of nearly the layer's grey."""
    rng = np.random.default_rng(seed)
    rows = np.arange(384)[:, None]

    def waves(shape, width):
        noise = ndimage.gaussian_filter(rng.normal(size=shape), width)
        return noise / noise.std()

    top = 90 + 8 * waves(480, 12)
    layer = (rows > top) & (rows < 280 + 5 * waves(480, 25))
    coating = np.where(waves(layer.shape, 2.5) > 1.2, 45, 140 + 9 * waves(layer.shape, 1.5))
    others = np.where(rows <= top, 40, 155 + 5 * waves(layer.shape, 9))
    image = gain * ndimage.gaussian_filter(np.where(layer, coating, others), 0.8)
    return (image + rng.normal(0, 7, layer.shape)).clip(0, 255).astype(np.uint8), layer


def test_a_ninth_of_a_section_gets_what_it_gets_in_the_whole():
    procedure = ml.evolve(*section_of_a_coating(0))
    for seed, gain in (1, 0.8), (2, 1.2):
        image, layer = section_of_a_coating(seed, gain)
        whole = procedure.apply(image)
        assert ml.score(whole, layer).dice > 0.95
        for top in 0, 128, 256:
            ninth = np.s_[top : top + 128, :160]
            assert (procedure.apply(image[ninth]) != whole[ninth])[12:-12, 12:-12].mean() < 0.06
