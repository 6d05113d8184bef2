"""Inspection: defects from good parts alone, and how much a verdict depends on luck."""

import numpy as np
from common import DataSet, options, print_table, read_image, timed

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
    parts = {"normal": normal, "cracked": cracked}
    args = options(__doc__, parts=list(parts), development=False)
    for part in args.parts:
        parts[part](args)


if __name__ == "__main__":
    main()
