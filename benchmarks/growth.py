"""How time and memory grow with ten times the work, and what a folder run adds to applying."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import tifffile
from common import DataSet, options, print_table, timed
from scale import mosaic

import napari_morphlearn as ml


def folder_of(root, images, **metadata):
    folder = Path(tempfile.mkdtemp(dir=root))
    for number, image in enumerate(images):
        tifffile.imwrite(folder / f"{number}.tif", image, imagej=True, metadata=metadata)
    return folder


def run(model, folder):
    return ml.apply_to_files(model, folder, tempfile.mkdtemp(dir=folder.parent))


def project(folder):
    study = ml.Project()
    study.add_folder(folder)
    return ml.Project.load(study.save(Path(tempfile.mkdtemp(dir=folder.parent)) / "study"))


def cost(work, folder):
    """Seconds, and the peak that Python and NumPy allocate. Tracing is slow, and runs apart."""
    seconds = timed(work, folder)[1]
    tracemalloc.start()
    work(folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak])


def growth(root):
    stack, truth = ml.samples.spheres(0)
    plane = stack[18]
    model = ml.evolve(plane, truth[18], instances=True)

    def files(times):
        return folder_of(root, (np.roll(plane, n) for n in range(20 * times)))

    def apply(folder):
        return run(model, folder)

    jobs = {
        "Files, from 20": (apply, files),
        "Project images, from 20": (project, files),
        "Objects, from about 1,000": (
            apply,
            lambda n: folder_of(root, [np.tile(plane, (6 * n, 10))]),
        ),
        "Planes of a z-stack, from 36": (
            apply,
            lambda n: folder_of(root, [np.tile(stack, (n, 1, 1))], axes="ZYX"),
        ),
    }
    rows = []
    for title, (work, make) in jobs.items():
        work(usual := make(1))
        rows.append([title, *(f"{x:.1f}×" for x in cost(work, make(10)) / cost(work, usual))])
    print_table(["Ten times the", "Time", "Memory"], rows)


def overhead(root, data):
    tiles, gold = [*map(data.image, data.files)], data.gold[0]
    model, rows = ml.evolve(data.image(gold), data.mask(gold)), []
    for side, count in (600, 40), (2048, 8), (8400, 1):
        image = mosaic(tiles, (side, side))
        folder = folder_of(root, (np.roll(image, n) for n in range(count)))

        def only_apply(folder=folder):
            return [np.asarray(model.apply(ml.read(path))).any() for path in folder.iterdir()]

        ratios = [timed(run, model, folder)[1] / timed(only_apply)[1] for _ in range(3)]
        rows.append([f"{count} of {side}²", f"{np.median(ratios):.1f}×"])
    print_table(["Files", "A folder run, against reading and applying"], rows)


if __name__ == "__main__":
    args = options(__doc__)
    with tempfile.TemporaryDirectory() as root:
        growth(root)
        overhead(root, DataSet(args.data, "crackforest"))
