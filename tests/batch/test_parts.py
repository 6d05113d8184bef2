import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_morphlearn as ml
from napari_morphlearn.core.volumes import compressed
from napari_morphlearn.measurement.joining import joined_lengths
from napari_morphlearn.measurement.parts import measure_parts, whole_parts
from napari_morphlearn.samples import tray

FAULTS = ["crack", "", "pit", "chip", "", "crack", ""]


def run(tmp_path, models, images, **options):
    (tmp_path / "in").mkdir(exist_ok=True)
    for name, image in images.items():
        tifffile.imwrite(tmp_path / "in" / f"{name}.tif", image)
    finder, defects = models
    rows = ml.apply_to_files(defects, tmp_path / "in", tmp_path / "out", within=finder, **options)
    return rows, pd.read_csv(tmp_path / "out" / "parts.csv")


def in_drawn_order(parts, pellets):
    drawn = pellets[parts.row.round().astype(int), parts.column.round().astype(int)]
    return parts.iloc[np.argsort(drawn)]


@pytest.mark.parametrize(
    ("rule", "failing"),
    [
        ({"max_objects": 0}, {"crack", "pit", "chip"}),
        ({"max_objects": 0, "max_chip": "20px"}, {"crack", "pit"}),
        ({"max_chip": "5px"}, {"chip"}),
        ({"fail_classes": "pit, chip"}, {"pit", "chip"}),
        ({"max_length": "crack=200px, 4px"}, {"pit"}),
        ({"max_length": "crack=30px, pit=25px"}, {"crack"}),
    ],
)
def test_each_part_gets_a_row_and_a_verdict(tmp_path, tray_models, rule, failing):
    image, pellets, _ = tray(4, FAULTS)
    rows, parts = run(tmp_path, tray_models, {"a": image}, **rule)
    parts = in_drawn_order(parts, pellets)
    assert parts.verdict.tolist() == ["fail" if fault in failing else "pass" for fault in FAULTS]
    assert parts.count_pit.tolist() == [fault == "pit" for fault in FAULTS]
    assert (rows.parts[0], rows.verdict[0]) == (7, "fail")


def test_no_part_a_dead_camera_or_a_part_half_seen_never_passes(tmp_path, tray_models):
    sound, pellets, _ = tray(5, [""] * 5)
    noise = np.random.default_rng(0).normal(9, 2, sound.shape).clip(0).astype(np.uint8)
    images = {"black": 0 * sound, "empty": tray(5, [])[0], "noise": noise, "sound": sound}
    images["cut"] = sound[:, np.nonzero(pellets)[1].min() + 30 :]
    rows, _ = run(tmp_path, tray_models, images, max_objects=0)
    assert rows.verdict.tolist() == ["check"] * 4 + ["pass"]


def test_an_unusual_image_waits_for_a_person(tmp_path, tray_models):
    tifffile.imwrite(tmp_path / "dead.tif", np.zeros((200, 200), np.uint8))
    rows = ml.apply_to_files(tray_models[1], tmp_path / "dead.tif", tmp_path / "out", max_objects=0)
    assert rows.verdict[0] == "check" and rows.response[0] < 1
    (results := ml.Results.open(tmp_path / "out")).review(0).accept()
    assert results.images.verdict[0] == "pass"


def test_a_correction_reaches_the_parts_verdict(tmp_path, tray_models):
    run(tmp_path, tray_models, {"a": tray(6, ["pit", ""])[0]}, max_objects=0)
    results = ml.Results.open(tmp_path / "out")
    assert results.objects.response.min() >= 1 and results.objects.parent.nunique() == 1
    (review := results.review(0)).delete(review.table["object"].tolist())
    rows, parts = run(tmp_path, tray_models, {}, max_objects=0)
    assert parts.verdict.tolist() == ["pass"] * 2 and rows.verdict[0] == "pass"


def test_the_surround_changes_nothing_and_the_margin_hides_the_rim(tray_models):
    (finder, defects), (image, pellets, _) = tray_models, tray(7, FAULTS)
    found = defects.apply(image, within=finder)
    far = cv2.dilate(pellets, np.ones((15, 15))) == 0
    assert found.any() and not found[pellets == 0].any()
    assert (
        ml.score(defects.apply(np.where(far, image // 2, image), within=finder), found).dice > 0.98
    )
    assert not defects.apply(image, within=finder, margin=50).any()


def test_good_parts_are_learnt_on_their_tray(tray_models):
    finder = tray_models[0]
    normal = ml.train_normal([tray(seed, [""] * 8)[0] for seed in range(6)], within=finder)
    image, pellets, _ = tray(9, FAULTS)
    assert set(pellets[normal.apply(image, within=finder) > 0].tolist()) == {1, 3, 6}


def test_a_dark_crack_does_not_halve_a_part_and_a_bore_is_no_pit():
    y, x = np.mgrid[-60:60, -60:60]
    ring = (np.hypot(y, x) < 50) & (np.hypot(y, x) > 15) & (abs(x) > 1) & (np.hypot(y, x - 30) > 6)
    whole = whole_parts(compressed(ring), False)
    parts = whole.whole()
    assert (parts.max(), parts[60, 90], parts[25, 60], parts[60, 60]) == (1, 1, 1, 0)
    assert measure_parts(whole, 3, ml.Image(ring)).chips.tolist() == [0]


@pytest.mark.parametrize(
    ("second", "joined"),
    [
        ((75, 50, 135, 52), True),
        ((10, 58, 65, 58), False),
        ((75, 55, 75, 110), False),
        ((110, 50, 160, 50), False),
    ],
)
def test_only_pieces_that_lie_end_to_end_count_as_one_length(second, joined):
    labels = np.zeros((120, 170), np.int32)
    for number, (a, b, c, d) in enumerate([(10, 50, 65, 50), second], 1):
        cv2.line(labels, (a, b), (c, d), number, 2)
    table = ml.measure(labels, instances=True).assign(**{"class": 1})
    expected = [127, 127] if joined else table.length.tolist()
    assert joined_lengths(compressed(labels), table, np.ones(2)) == pytest.approx(expected, 0.05)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"max_chip": "3px"}, "--within"),
        ({"fail_classes": "chip"}, "no class 'chip'"),
        ({"max_length": "dent=3px"}, "no class 'dent'"),
        ({"max_length": "crack=2,5mm, 3mm"}, "two limits"),
    ],
)
def test_a_rule_that_could_not_work_is_refused(tmp_path, tray_models, rule, message):
    with pytest.raises(ml.MorphLearnError, match=message):
        ml.apply_to_files(tray_models[1], tmp_path, tmp_path / "out", **rule)
