import cv2
import imagecodecs
import mrcfile
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image
from scenes import blobs
from skimage.measure import label

import napari_morphlearn as ml
from napari_morphlearn.io.labels import write_labels
from napari_morphlearn.io.masks import read_mask
from napari_morphlearn.io.readers import stored

IMAGE, OBJECTS = blobs(1)
MASK = OBJECTS > 0
RGB = np.dstack([IMAGE] * 3)
RGBA = np.dstack([RGB, 0 * IMAGE + 255])
ANNOTATED = np.outer([257] * 3, range(256)).astype("u2")
ANNOTATED[:, 36::18] = np.array([[65535], [0], [0]])
SHUFFLE = np.random.default_rng(0).permutation(256).astype(np.uint8)


def tiff(data, **options):
    return lambda path: tifffile.imwrite(path, data, **options)


def picture(data, palette=None, **options):
    def save(path):
        image = Image.fromarray(data)
        if palette is not None:
            image.putpalette(np.uint8(palette).tobytes())
        image.save(path, **options)

    return save


def turned_exif():
    exif = Image.Exif()
    exif[274] = 6
    return exif


def ome_zarr(path):
    group = zarr.open_group(path, mode="w")
    for level, data in ("0", IMAGE), ("1", IMAGE[::2, ::2]):
        group.create_array(level, data=data[None, None], chunks=(1, 1, 64, 64))
    axes = [{"name": "t"}, {"name": "c"}] + [{"name": n, "unit": "nanometer"} for n in "yx"]
    steps = [{"type": "scale", "scale": [1, 1, 500, 250]}]
    levels = [{"path": "0", "coordinateTransformations": steps}, {"path": "1"}]
    group.attrs["ome"] = {"multiscales": [{"axes": axes, "datasets": levels}]}


SAME_PICTURE = {
    "lzw.tif": tiff(IMAGE, compression="lzw"),
    "white.tif": tiff(255 - IMAGE, photometric="miniswhite"),
    "big.TIF": tiff(IMAGE * np.uint16(257), byteorder=">"),
    "single.tif": tiff(IMAGE[None, :, :, None]),
    "rgb.tif": tiff(RGB),
    "planar.tif": tiff(RGB.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
    "rgba.tif": tiff(RGBA),
    "ramp.tif": tiff(IMAGE, colormap=np.outer([0, 257, 0], range(256)).astype("u2")),
    "palette.tif": tiff(
        SHUFFLE[IMAGE], colormap=np.outer([257] * 3, SHUFFLE.argsort()).astype("u2")
    ),
    "turned.tif": tiff(np.rot90(IMAGE), extratags=[(274, "H", 1, 6)]),
    "float.tiff": tiff((IMAGE / 255).astype("f4")),
    "Größe 細胞.PNG": picture(RGBA),
    "deep.png": picture(IMAGE * np.uint16(257)),
    "alpha.png": picture(RGBA[..., 2:]),
    "palette.png": picture(SHUFFLE[IMAGE], SHUFFLE.argsort().repeat(3)),
    "turned.png": picture(np.rot90(IMAGE), exif=turned_exif()),
    "dim.png": lambda path: path.write_bytes(imagecodecs.png_encode(RGB.astype("u2"))),
    "dim.ppm": lambda path: cv2.imwrite(str(path), RGB.astype("u2")),
    "deep.jp2": lambda path: path.write_bytes(imagecodecs.jpeg2k_encode(RGB.astype("u2"), level=0)),
    "grey.jp2": picture(IMAGE),
    "array.npy": lambda path: np.save(path, IMAGE),
    "colours.npy": lambda path: np.save(path, RGB),
    "slide.ndpi": tiff(IMAGE),
    "section.mrc": lambda path: mrcfile.write(path, IMAGE.astype("f4")),
    "sem.tif": tiff(IMAGE, colormap=ANNOTATED),
    "grey.bmp": picture(IMAGE),
    "plain.zarr": lambda path: zarr.save_array(path, IMAGE),
    "cells.ome.zarr": ome_zarr,
}


@pytest.mark.parametrize("name", SAME_PICTURE)
def test_one_picture_gives_one_answer(name, tmp_path, blob_procedure):
    SAME_PICTURE[name](tmp_path / name)
    (row,) = ml.apply_to_files(blob_procedure, tmp_path / name, tmp_path / "out").itertuples()
    assert (row.status, row.message) == ("ok", "")
    assert np.array_equal(ml.read(tmp_path / "out" / row.labels), blob_procedure.apply(IMAGE))


@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib", "tile": (64, 64)}, {"byteorder": ">"}]
)
def test_large_tiffs_are_read_in_parts(options, tmp_path, monkeypatch, blob_procedure):
    monkeypatch.setattr(stored, "EAGER_BYTES", 10)
    tifffile.imwrite(tmp_path / "a.tif", IMAGE * np.uint16(3), **options)
    ml.apply_to_files(blob_procedure, tmp_path / "a.tif", tmp_path)
    assert np.array_equal(tifffile.imread(tmp_path / "a.labels.tif"), blob_procedure.apply(IMAGE))


MASKS = {
    "one.tif": tiff(MASK.astype(np.uint8)),
    "bool.tif": tiff(MASK),
    "float.tif": tiff(MASK.astype("f4")),
    "numbers.tif": tiff(OBJECTS),
    "bytes.png": picture(MASK * np.uint8(255)),
    "bits.png": picture(MASK),
    "lossy.jpg": picture(MASK * np.uint8(255), quality=85),
    "palette.png": picture(MASK * np.uint8(1), [0, 0, 0, 128, 0, 0]),
    "swapped.png": picture(~MASK * np.uint8(1), [128, 0, 0, 0, 0, 0]),
    "inverting.png": picture(MASK * np.uint8(255), np.arange(256)[::-1].repeat(3)),
    "inverting.tif": tiff(MASK * np.uint8(255), photometric="miniswhite"),
    "red.png": picture(MASK[..., None] * np.uint8([255, 0, 0])),
    "on white.png": picture(np.where(MASK[..., None], np.uint8([255, 0, 0]), np.uint8(255))),
    "overlay.png": picture(MASK[..., None] * np.uint8([0, 0, 0, 128])),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks_as_users_save_them(name, tmp_path):
    MASKS[name](tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name) != 0, MASK)
    assert ml.score(MASK, ml.read(tmp_path / name)).dice == 1


JEOL = (
    "<TemReporter><Eos><EosMode>eosTEM</EosMode></Eos><ImageFormingSystem><ModeString>MAG"
    "</ModeString><SelectorValue>100000</SelectorValue></ImageFormingSystem></TemReporter>"
)


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "micron"}}, (0.5, 0.25)),
        (
            {"ome": True, "metadata": {"PhysicalSizeX": 3.0, "PhysicalSizeXUnit": "nm"}},
            (0.003, 0.003),
        ),
        ({"resolution": (5000, 5000), "resolutionunit": "CENTIMETER"}, (2, 2)),
        (
            {
                "ome": True,
                "metadata": {
                    "PhysicalSizeX": 500,
                    "PhysicalSizeXUnit": "nm",
                    "PhysicalSizeY": 0.25,
                },
            },
            (0.25, 0.5),
        ),
        ({"ome": True, "metadata": {"PhysicalSizeX": 50, "PhysicalSizeXUnit": "pm"}}, (5e-5, 5e-5)),
        ({"ome": True, "metadata": {"PhysicalSizeX": 2, "PhysicalSizeXUnit": "Å"}}, (2e-4, 2e-4)),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "\\u00C5"}}, (1e-4, 1e-4)),
        (
            {"description": "Aperio Image Library|AppMag = 20|MPP = 0.499", "metadata": None},
            (0.499, 0.499),
        ),
        ({"description": JEOL, "metadata": None, "resolution": (100, 100)}, (0.00254, 0.00254)),
        (
            {"resolution": (2000, 5000), "resolutionunit": 3, "extratags": [(274, "H", 1, 6)]},
            (5, 2),
        ),
        ({"resolution": (72, 72), "resolutionunit": "INCH"}, None),
        ({"resolution": (37.8, 37.8), "resolutionunit": "CENTIMETER"}, None),
    ],
)
def test_pixel_sizes(options, size, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", IMAGE, **options)
    assert ml.read(tmp_path / "a.tif").pixel_size == (size and pytest.approx(size))


@pytest.mark.parametrize("highest", [1, 300, 70_000])
@pytest.mark.parametrize("stack", [(), (2,), (2, 3), (2, 2, 2)])
def test_label_files_keep_values_and_pixel_size(highest, stack, tmp_path):
    labels = np.broadcast_to(MASK * highest, stack + MASK.shape)
    planes = list(labels.reshape(-1, *MASK.shape))
    source = ml.Image(labels, "qtzyx"[3 - len(stack) :], spacing={"y": 50, "x": 0.25})
    write_labels(tmp_path / "a.tif", planes, source, highest)
    again = ml.read(tmp_path / "a.tif")
    assert np.array_equal(again.data, labels) and again.pixel_size == pytest.approx((50, 0.25))


def test_axes_come_from_the_metadata(tmp_path, blob_procedure):
    three = np.stack([blobs(n)[0] for n in range(3)])
    for axes in "ZYX", "CYX":
        tifffile.imwrite(tmp_path / f"{axes}.tif", three, imagej=True, metadata={"axes": axes})
    channels, planes = ml.apply_to_files(blob_procedure, tmp_path, tmp_path / "out").itertuples()
    assert "3 channels" in channels.message and "--channel" in channels.message
    joined = label(blob_procedure.apply(three, axes="zyx")).max()
    assert planes.planes == 3 and planes.objects == joined < 36
    apart = ml.apply_to_files(
        blob_procedure, tmp_path / "ZYX.tif", tmp_path / "out", stack="planes"
    )
    assert apart.objects.tolist() == [36]
    ml.apply_to_files(blob_procedure, tmp_path, tmp_path / "out", channel=1)
    assert np.array_equal(
        tifffile.imread(tmp_path / "out/CYX.labels.tif"), blob_procedure.apply(IMAGE)
    )


@pytest.mark.parametrize(
    "options",
    [
        {
            "imagej": True,
            "resolution": (4, 4),
            "metadata": {
                "unit": "um",
                "spacing": 2,
                "finterval": 0.5,
                "tunit": "min",
                "Labels": ["DAPI", "GFP"] * 12,
            },
        },
        {
            "ome": True,
            "metadata": {
                **{"PhysicalSizeX": 0.25, "PhysicalSizeZ": 2000, "PhysicalSizeZUnit": "nm"},
                **{"TimeIncrement": 30, "Channel": {"Name": ["DAPI", "GFP"]}},
            },
        },
    ],
)
def test_read_gives_axes_spacing_names_and_source(options, tmp_path, rng):
    data, path = rng.integers(256, size=(3, 4, 2, 20, 30), dtype=np.uint8), tmp_path / "a.tif"
    options = options | {"metadata": options["metadata"] | {"axes": "TZCYX"}}
    tifffile.imwrite(path, data, **options)
    image = ml.read(str(path))
    assert (image.axes, image.channels, image.source) == ("tzyxc", ("DAPI", "GFP"), path)
    assert image.spacing == pytest.approx({"t": 30, "z": 2, "y": 0.25, "x": 0.25})
    assert np.array_equal(image.channel("GFP").data, data[:, :, 1])


def test_read_gives_a_zarr_stores_spacing_and_leaves_it_on_disk(tmp_path):
    ome_zarr(tmp_path / "a.zarr")
    image = ml.read(tmp_path / "a.zarr")
    assert (image.axes, image.spacing) == ("yx", {"y": 0.5, "x": 0.25})
    assert not isinstance(image.data, np.ndarray) and np.array_equal(image, IMAGE)
