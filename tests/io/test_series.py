"""Files with several images, images in several files, and files that are not whole."""

import mrcfile
import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from instruments import write_czi, write_lif
from PIL import Image
from scenes import blobs

import napari_morphlearn as ml
from napari_morphlearn.io.readers import stored

PLANES = np.stack([blobs(count, count=count)[0] for count in (2, 3, 4, 5)])


@pytest.fixture
def run(blob_procedure, tmp_path):
    (tmp_path / "in").mkdir()
    return lambda **options: ml.apply_to_files(
        blob_procedure, tmp_path / "in", tmp_path / "out", **options
    )


def test_each_ome_series_has_its_own_row_and_pixel_size(run, tmp_path):
    with tifffile.TiffWriter(tmp_path / "in/a.ome.tif") as file:
        for name, plane, size in (
            ("big", PLANES[0], 0.5),
            ("also", PLANES[1], 2),
            ("also", PLANES[2][:40, :40], 1),
        ):
            file.write(plane, metadata={"Name": name, "PhysicalSizeX": size})
    images = run()
    assert images.series.tolist() == ["big", "also", "also (2)"]
    assert images.pixel_size.tolist() == [0.5, 2, 1] and images.objects[:2].tolist() == [2, 3]
    assert images.labels.nunique() == 3
    assert np.array_equal(ml.read(tmp_path / "in/a.ome.tif", 1), PLANES[1])
    with pytest.raises(ml.MorphLearnError, match=r"3 images \(big, also.*--series"):
        ml.read(tmp_path / "in/a.ome.tif")


def write_ome_parts(folder, as_times):
    def data(n):
        place = f'FirstT="{n if as_times else 0}" IFD="0" PlaneCount="1"'
        return f'<TiffData {place}><UUID FileName="{n}.ome.tif">urn:uuid:{n}</UUID></TiffData>'

    def image(n, parts):
        sizes = f'SizeX="200" SizeY="160" SizeC="1" SizeZ="1" SizeT="{len(parts)}"'
        pixels = f'<Pixels ID="Pixels:{n}" DimensionOrder="XYCZT" Type="uint8" {sizes}>'
        return f'<Image ID="Image:{n}">{pixels}{"".join(map(data, parts))}</Pixels></Image>'

    images = image(0, range(4)) if as_times else "".join(image(n, [n]) for n in range(4))
    for n, plane in enumerate(PLANES):
        schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
        xml = f'<?xml version="1.0"?><OME xmlns="{schema}" UUID="urn:uuid:{n}">{images}</OME>'
        tifffile.imwrite(folder / f"{n}.ome.tif", plane, description=xml, metadata=None)


@pytest.mark.parametrize(("as_times", "counts"), [(True, [14]), (False, [2, 3, 4, 5])])
def test_an_ome_tiff_in_several_files_is_read_once(run, tmp_path, as_times, counts):
    write_ome_parts(tmp_path / "in", as_times)
    assert run().objects.tolist() == counts
    with tifffile.TiffFile(tmp_path / "in/3.ome.tif") as last:
        xml = last.pages.first.description
    tifffile.imwrite(tmp_path / "in/3.ome.tif", PLANES[0], description=xml, metadata=None)
    assert run().objects.sum() == 11


def test_a_missing_part_fails(run, tmp_path):
    write_ome_parts(tmp_path / "in", as_times=True)
    (tmp_path / "in/2.ome.tif").unlink()
    (row,) = run().itertuples()
    assert row.status == "failed" and "1 of its 4 planes are missing" in row.message


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True},
        {"ome": True},
        {},
        {"metadata": None},
        {"compression": "zlib", "metadata": None},
    ],
)
def test_a_cut_off_stack_fails(run, tmp_path, options, share):
    path = tmp_path / "in/a.tif"
    tifffile.imwrite(path, np.tile(PLANES, (2, 1, 1)), photometric="minisblack", **options)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert run().status.tolist() == ["failed"]


def test_appended_pages_and_animations_are_stacks(run, tmp_path):
    for plane in PLANES:
        tifffile.imwrite(tmp_path / "in/a.tif", plane, append=True)
    first, *rest = map(Image.fromarray, PLANES)
    first.save(tmp_path / "in/b.png", save_all=True, append_images=rest)
    assert run()[["planes", "objects"]].to_numpy().tolist() == [[4, 14]] * 2


def test_planes_or_colours_are_not_guessed(run, tmp_path):
    tifffile.imwrite(tmp_path / "in/a.tif", PLANES, photometric="rgb", planarconfig="separate")
    assert "--axes" in run().message[0]
    assert run(axes="zyx").objects.tolist() == [14]


def test_a_slides_thumbnail_and_label_are_no_images(run, tmp_path):
    with tifffile.TiffWriter(tmp_path / "in/a.svs") as file:
        options = {"description": "Aperio Image Library|MPP = 0.5", "metadata": None}
        file.write(PLANES[0], tile=(64, 64), **options)
        file.write(PLANES[0, ::4, ::4], **options)
        file.write(PLANES[0, ::2, ::2], tile=(64, 64), **options)
        file.write(PLANES[1, :50], subfiletype=1, **options)
    assert run()[["objects", "pixel_size"]].to_numpy().tolist() == [[2, 0.5]]


def ome_image(group, data, axes, scale):
    group.create_array("0", data=data)
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale}]}
    group.attrs["multiscales"] = [{"axes": axes, "datasets": [level]}]


@pytest.mark.parametrize("names", ["z y x", "Z Y X", "slice row column", "d0 d1 d2"])
def test_ome_zarr_axes_go_by_their_type(tmp_path, names):
    axes = [{"name": name, "type": "space", "unit": "angstrom"} for name in names.split()]
    ome_image(zarr.open_group(tmp_path / "a.zarr", mode="w"), PLANES, axes, [30, 20, 10])
    image = ml.read(tmp_path / "a.zarr")
    assert (image.axes, image.spacing) == ("zyx", pytest.approx({"z": 3e-3, "y": 2e-3, "x": 1e-3}))


@pytest.mark.parametrize("layout", ["plate", "bioformats2raw"])
def test_each_image_of_a_store_has_its_own_row(run, tmp_path, layout):
    root = zarr.open_group(tmp_path / "in/a.zarr", mode="w")
    paths = ["A/1/0", "A/1/1", "B/2/0"] if layout == "plate" else ["0", "2", "10"]
    for path, plane in zip(paths, PLANES):
        ome_image(root.create_group(path), plane, list("yx"), [1, 1])
    root.create_group("OME")
    if layout == "plate":
        root.attrs["plate"] = {"wells": [{"path": "A/1"}, {"path": "B/2"}]}
        root["A/1"].attrs["well"] = {"images": [{"path": "0"}, {"path": "1"}]}
        root["B/2"].attrs["well"] = {"images": [{"path": "0"}]}
    else:
        root.attrs["bioformats2raw.layout"] = 3
    images = run()
    assert (images.series.tolist(), images.objects.tolist()) == (paths, [2, 3, 4])
    assert pd.read_csv(tmp_path / "out/objects.csv").series.nunique() == 3


@pytest.mark.parametrize("eager_bytes", [10, 10**9])
def test_czi_scenes_mosaics_and_channels(tmp_path, monkeypatch, eager_bytes):
    monkeypatch.setattr(stored, "EAGER_BYTES", eager_bytes)
    tiles = [
        (PLANES[2 * scene + channel, :, left : left + 120], starts)
        for scene in range(2)
        for channel in range(2)
        for left in (0, 80)
        for starts in [{"X": 900 * scene + left, "C": channel, "S": scene, "M": left // 80}]
    ]
    write_czi(tmp_path / "a.czi", tiles, 0.5, ["DAPI", "GFP"])
    assert ml.series_names(tmp_path / "a.czi") == ["scene 0", "scene 1"]
    image = ml.read(tmp_path / "a.czi", "scene 1")
    assert (image.channels, image.pixel_size) == (("DAPI", "GFP"), pytest.approx((0.5, 0.5)))
    assert np.array_equal(image, PLANES[2:].transpose(1, 2, 0))


@pytest.mark.parametrize("eager_bytes", [10, 10**9])
def test_lif_series_and_an_mrc_volume(run, tmp_path, monkeypatch, eager_bytes):
    monkeypatch.setattr(stored, "EAGER_BYTES", eager_bytes)
    write_lif(tmp_path / "in/a.lif", {"one": PLANES[0], "two": PLANES[1]}, 0.25)
    mrcfile.write(tmp_path / "in/b.mrc", PLANES.astype("i2"), voxel_size=(10, 10, 40))
    images = run()
    assert (images.series.tolist(), images.objects.tolist()) == (["one", "two", ""], [2, 3, 14])
    assert images.pixel_size.tolist() == pytest.approx([0.25, 0.25, 0.001])
    assert ml.read(tmp_path / "in/b.mrc").spacing["z"] == pytest.approx(0.004)


def test_no_file_is_passed_over_in_silence(run, tmp_path):
    for name in "a.nd2", "b.czi", "c.lif", "d.mrc", "e.npy", "f.dm4", "g.nii.gz", "notes.txt":
        (tmp_path / "in" / name).write_bytes(b"?" * 2000)
    np.save(tmp_path / "in/h.npy", np.array([[print]]), allow_pickle=True)
    images = run()
    assert images.status.tolist() == ["failed"] * 8 and "not supported" in images.message[5]
    assert images.attrs["others"] == [str(tmp_path / "in/notes.txt")]
