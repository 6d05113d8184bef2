import numpy as np
import pytest
import tifffile
from scenes import glyph, noisy, scan
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn import samples

NEW = samples.pellet(1)[0]
SPOILT = {
    "blank: the image is flat": np.full_like(NEW, 17),
    "blank: the image shows only noise": noisy(np.full(NEW.shape, 9.0)),
    "saturated": (NEW * 2.2).clip(0, 255).astype(np.uint8),
    "out of focus": ndimage.gaussian_filter(NEW, 3),
    "unfamiliar": noisy(110.0 + 30 * (np.add.outer(range(360), range(480)) % 7 < 3)),
}


@pytest.fixture(scope="module")
def procedure():
    return ml.evolve(*samples.pellet(0, pits=0), patience=4)


@pytest.mark.parametrize("reason", SPOILT)
def test_the_reason_is_named(procedure, reason):
    assert procedure.unusual(SPOILT[reason]).startswith(reason)


def test_ordinary_images_are_not_flagged(procedure):
    clean = samples.pellet(2, cracks=0, pits=0)[0]
    for image in NEW, clean, NEW // 2, NEW / 255, NEW[:90, :90], np.pad(NEW, 80), [[3]]:
        assert procedure.unusual(image) == ""
    assert procedure.unusual(np.stack([0 * NEW, NEW])) == ""


def test_a_bank_knows_too():
    bank, field = ml.train_gse([noisy(glyph(0))], ["a"]), scan((200, 200), [(0, 90, 90, 0)])
    assert bank.unusual(field) == ""
    assert bank.unusual(ndimage.gaussian_filter(field * 1.0, 4)).startswith("out of focus")


def test_the_table_and_the_report_give_the_reason(procedure, tmp_path):
    for name, image in ("a", NEW), ("b", SPOILT["out of focus"]):
        tifffile.imwrite(tmp_path / f"{name}.tif", image)
    table = ml.apply_to_files(procedure, tmp_path, tmp_path / "out")
    assert [reason[:12] for reason in table.unusual] == ["", "out of focus"]
    report = (tmp_path / "out/report.html").read_text("utf-8")
    assert "1 unusual" in report and report.index("b.tif") < report.index("a.tif")
