"""Show that a change leaves results alone: record before it, and compare after it.

It digests what a few seeds learn and apply on the bundled samples. It also runs the models that
earlier releases saved, from the folder `released` beside the data, against their stored results.
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import options
from PIL import Image
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn import samples

SEEDS = 0, 1, 2


def digest(*parts):
    data = (part.encode() if isinstance(part, str) else part.tobytes() for part in parts)
    return hashlib.sha256(b"".join(data)).hexdigest()[:16]


def saved(model):
    with tempfile.TemporaryDirectory() as folder:
        return model.save(Path(folder) / "model").read_text("utf-8")


def procedures(seed):
    """Each case's name, what it learns from, a new image, and the options."""
    (image, gold), other = samples.pellet(seed), samples.pellet(seed + 10)[0]
    yield "classes", (image, gold), other, {}
    yield "instances", (image, ndimage.label(gold == 2)[0]), other, {"instances": True}
    strokes = (ndimage.binary_erosion(gold == 2, iterations=2)) | (np.indices(gold.shape)[0] == 9)
    yield "strokes", (image, (gold == 2) & strokes), other, {"where": strokes}
    clean = samples.pellet(seed + 20, cracks=0)[0]
    yield "clean", ([image, clean], [gold == 1, 0 * gold]), other, {}
    first, second = (np.dstack([clean, plane, plane // 2]) for plane in (image, other))
    yield "colour", (first, gold > 0), second, {"channel_axis": -1}
    for task in samples.TASKS:
        moved = samples.subjective(task, (110, 150), 1.2, pattern=1)[0]
        yield task, samples.subjective(task), moved, {"patience": 16}
        paper = {"method": "paper", "generations": 200}
        yield f"{task}, paper", samples.subjective(task), moved, paper


def digests():
    for seed in SEEDS:
        for name, sample, new, settings in procedures(seed):
            procedure, axis = (
                ml.evolve(*sample, seed=seed, **settings),
                settings.get("channel_axis"),
            )
            stages = [image for _, _, image in procedure.stages(new, channel_axis=axis)]
            labels = procedure.apply(new, channel_axis=axis)
            yield f"{name}, seed {seed}", digest(saved(procedure), labels, *stages)
        image, gold = samples.pellet(seed)
        centres = ndimage.center_of_mass(gold, ndimage.label(gold == 2)[0], [1, 2, 3])
        patches = [image[y - 15 : y + 16, x - 15 : x + 16] for y, x in np.int_(centres)]
        for method in "robust", "paper":
            clean = [samples.pellet(seed + 20, pits=0)[0]]
            bank = ml.train_gse(patches, ["pit"] * 3, background=clean, method=method, seed=seed)
            hits = bank.find(samples.pellet(seed + 10)[0])
            yield f"bank, {method}, seed {seed}", digest(saved(bank), hits.round(3).to_csv())


def released(data):
    """Each released model's name, and whether it gives its stored result."""
    for listing in sorted((data.parent / "released").glob("*/cases.json")):
        for case in json.loads(listing.read_text()):
            model = ml.load(listing.with_name(case["model"]))
            image = np.array(Image.open(data / case["image"]))
            axis = -1 if image.ndim == 3 else None
            if "labels" in case:
                stored = np.array(Image.open(listing.with_name(case["labels"])))
                same = np.array_equal(model.apply(image, channel_axis=axis), stored)
            else:
                counts = len(model.find(image, channel_axis=axis)), len(model.entries)
                same = counts == (case["hits"], case["entries"])
            yield f"{listing.parent.name}/{case['model']}", same


def main():
    args = options(__doc__, record="", compare="")
    checks = dict(released(args.data))
    if args.record:
        Path(args.record).write_text(json.dumps(dict(digests()), indent=1))
    if args.compare:
        before = json.loads(Path(args.compare).read_text())
        checks |= {name: before[name] == value for name, value in digests()}
    changed = [name for name, same in checks.items() if not same]
    print(f"{len(checks) - len(changed)} of {len(checks)} are unchanged.", *changed, sep="\n")
    sys.exit(1 if changed else 0)


if __name__ == "__main__":
    main()
