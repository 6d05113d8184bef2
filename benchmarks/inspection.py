"""Inspection: new members of a kind, defects from good parts alone, and the part of luck."""

from collections import defaultdict

import numpy as np
from common import DataSet, options, print_table, read_grey, read_image, timed
from gse import faces
from scipy import ndimage

import napari_morphlearn as ml


def auroc(good, bad):
    differences = np.subtract.outer(bad, good)
    return (differences > 0).mean() + (differences == 0).mean() / 2


def surfaces(args):
    """Each surface's name, clean images and defective ones."""
    free, solar = DataSet(args.data, "tile_free"), DataSet(args.data, "solar_cracks")
    tiles = [DataSet(args.data, name) for name in ("tile_crack", "tile_blowhole")]
    if args.development:
        for data in tiles:
            data.use_development_split()
            data.test = data.test[::3]
    defective = [data.read(name) for data in tiles for name in data.test]
    yield "tiles", [free.read(name) for name in free.files], defective
    clean = [read_image(path) for path in sorted((solar.folder / "clean").iterdir())]
    yield "solar cells", clean, [solar.read(name) for name in solar.test]


def normal(args):
    rows = []
    for name, clean, defective in surfaces(args):
        chosen = np.linspace(0, len(clean) - 1, 10).round().astype(int)
        model, seconds = timed(ml.train_normal, [clean[n] for n in chosen])
        others = [image for n, image in enumerate(clean) if n not in chosen]
        good, bad = (np.array([model.response(i) for i in own]) for own in (others, defective))
        counts = [f"{(own >= 1).sum()} of {len(own)}" for own in (bad, good)]
        rows.append([name, f"{auroc(good, bad):.3f}", *counts, f"{seconds:.1f}"])
    print_table(
        ["Good parts alone", "AUROC", "Defective flagged", "Clean flagged", "Seconds"], rows
    )


def kinds(args):
    """One patch from each of five faces a kind, at most half of them. All others are queries."""
    free, rows = DataSet(args.data, "tile_free"), defaultdict(list)
    folders = sorted(path for path in (args.data / "tile_kinds").iterdir() if path.is_dir())
    for draw in range(args.draws):
        rng, examples, queries = np.random.default_rng(draw + 1000 * args.development), [], {}
        for folder in folders:
            by_face = defaultdict(list)
            for path in sorted(folder.glob("*.png")):
                by_face[path.name.partition("_")[0]].append(read_grey(path))
            own = [by_face[face] for face in rng.permutation([*by_face])]
            taught = min(5, len(own) // 2)
            examples += [(face[rng.integers(len(face))], folder.name) for face in own[:taught]]
            queries[folder.name] = [patch for face in own[taught:] for patch in face]
        clean = [free.image(name) for name in rng.permutation([*free.files])]
        crops = [
            crop(image, examples[rng.integers(len(examples))][0].shape, rng)
            for image in clean[10:] * 2
        ]
        for name, background in ("No background", None), ("Ten clean tiles", clean[:10]):
            bank = ml.train_gse(*zip(*examples), background=background)
            recalls = [
                np.mean([bank.recognize(q).label == k for q in own]) for k, own in queries.items()
            ]
            rows[name].append(
                (np.mean(recalls), np.mean([bank.recognize(c).label is None for c in crops]))
            )
    table = [
        [name, *np.round([*np.mean(own, 0), *np.min(own, 0)], 3)] for name, own in rows.items()
    ]
    print_table(["Kinds", "Recall", "Clean unknown", "Worst recall", "Worst unknown"], table)


def crop(image, shape, rng):
    height, width = np.minimum(shape, image.shape)
    y, x = rng.integers(0, np.subtract(image.shape, (height, width)) + 1)
    return image[y : y + height, x : x + width]


def boxed(data, name):
    """The largest defect, with a margin of 12 pixels."""
    pieces, _ = ndimage.label(data.mask(name), np.ones((3, 3)))
    box = ndimage.find_objects(pieces)[np.bincount(pieces.ravel())[1:].argmax()]
    return data.image(name)[tuple(slice(max(0, s.start - 12), s.stop + 12) for s in box)]


def scanning(args):
    """Five cracks, five blowholes and ten clean tiles. One image of every other face is scanned."""
    free, runs = DataSet(args.data, "tile_free"), []
    for draw in range(args.draws):
        rng, examples, scans = np.random.default_rng(draw + 1000 * args.development), [], []
        for data in (DataSet(args.data, name) for name in ("tile_crack", "tile_blowhole")):
            names = [str(rng.choice(face)) for face in faces(data)]
            names = [name for name in rng.permutation(names) if data.mask(name).any()]
            examples += [(boxed(data, name), data.name) for name in names[:5]]
            scans += [(data, name) for name in names[5:]]
        clean = [free.image(name) for name in rng.permutation([*free.files])]
        bank, found = ml.train_gse(*zip(*examples), background=clean[:10]), []
        for data, name in scans:
            hits, near = bank.find(data.image(name)), ndimage.maximum_filter(data.mask(name), 13)
            labels = hits.label[near[tuple(hits[["y", "x"]].to_numpy().round().astype(int).T)]]
            found.append((len(labels) > 0, data.name in set(labels)))
        runs.append((*np.mean(found, axis=0), np.mean([len(bank.find(i)) > 0 for i in clean[10:]])))
    worst = [*np.min(runs, axis=0)[:2], np.max(runs, axis=0)[2]]
    rows = [["Mean", *np.mean(runs, axis=0).round(3)], ["Worst draw", *np.round(worst, 3)]]
    print_table(["Scanning new faces", "Found", "And named rightly", "Clean tiles flagged"], rows)


def cracked(args):
    """Each gold crack with six pairs of clean tiles."""
    cracks, free = (DataSet(args.data, name) for name in ("tile_crack", "tile_free"))
    rng, runs = np.random.default_rng(1000 * args.development), []
    if args.development:
        cracks.use_development_split()
    for name in cracks.gold * 6:
        first, second, *others = map(free.read, rng.permutation([*free.files]))
        golds = [cracks.mask(name), np.zeros(first.shape), np.zeros(second.shape)]
        apply = ml.evolve([cracks.read(name), first, second], golds).apply
        flagged = np.mean([apply(cracks.read(test)).any() for test in cracks.test])
        runs.append((flagged, np.mean([not apply(other).any() for other in others])))
    balanced = np.mean(runs, axis=1)
    header = ["Cracked flagged", "Clean left empty", "Balanced accuracy", "Worst"]
    print_table(header, [np.round([*np.mean(runs, axis=0), balanced.mean(), balanced.min()], 3)])


def main():
    parts = {"kinds": kinds, "scanning": scanning, "normal": normal, "cracked": cracked}
    args = options(__doc__, parts=list(parts), draws=5, development=False)
    for part in args.parts:
        parts[part](args)


if __name__ == "__main__":
    main()
