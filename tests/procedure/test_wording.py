import re

import napari_morphlearn as ml
from napari_morphlearn.procedure.steps.grey import Threshold
from napari_morphlearn.procedure.wording import sentences


def test_a_threshold_is_told_without_its_bare_levels():
    (said,) = sentences([Threshold(low=0.086, high=0.296)], ())
    assert said.startswith("Mark") and not re.search(r"0\.\d", said)


def test_channels_go_by_their_names(stained):
    image, _, nuclei, _ = stained(0)
    said = str(ml.evolve(image, nuclei > 0, patience=16))
    assert "the DNA channel" in said and not re.search(r"channel \d", said)
