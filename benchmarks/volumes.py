"""Objects and masks in z-stacks, and cells from nuclei."""

import resource
import tempfile
from pathlib import Path

import numpy as np
import zarr
from common import DataSet, options, print_table, timed
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.measure import label

import napari_morphlearn as ml
from napari_morphlearn import samples
from napari_morphlearn.measurement.scores import object_score

VOXEL = {"axes": "zyx", "pixel_size": (2, 1, 1)}
NOISES = 12, 35  # against a contrast of 110


def painted(labels, planes):
    gold = np.zeros_like(labels)
    gold[planes] = labels[planes]
    return gold


def sphere_procedure(seed=0, noise=NOISES[0]):
    image, labels = samples.spheres(seed, noise=noise)
    return ml.evolve(image, painted(labels, [len(labels) // 2]) > 0, instances=True, **VOXEL)


def spheres(args):
    """Five stacks, each with its middle plane painted, are each applied to three others."""
    rows = []
    for noise in NOISES:
        runs = []
        for procedure in (sphere_procedure(seed, noise) for seed in range(5)):
            for image, truth in (samples.spheres(seed, noise=noise) for seed in (20, 21, 22)):
                found = procedure.apply(image, **VOXEL)
                volumes = [ml.measure(each, **VOXEL).volume.mean() for each in (found, truth)]
                runs.append((object_score(found, truth), 100 * abs(volumes[0] / volumes[1] - 1)))
        scores, errors = np.transpose(runs)
        rows.append(
            [noise, *np.round([scores.mean(), scores.min(), errors.mean(), errors.max()], 3)]
        )
    print_table(["Noise", "Objects right", "Worst", "Error of the mean volume, %", "Worst"], rows)


def tubes(seed, shape=(36, 200, 240), noise=60):
    """Wandering tubes of radius 3, in planes that are two pixels apart."""
    rng, lines = np.random.default_rng(seed), np.ones(shape, bool)
    for _ in range(14):
        headings = rng.standard_normal(3) + np.cumsum(rng.normal(0, 0.06, (400, 3)), axis=0)
        steps = headings / np.linalg.norm(headings, axis=1, keepdims=True) / (4, 2, 2)
        path = (rng.uniform(0, shape) + np.cumsum(steps, axis=0)).astype(int)
        lines[tuple(path[((path >= 0) & (path < shape)).all(axis=1)].T)] = False
    truth = ndimage.distance_transform_edt(lines, (2, 1, 1)) <= 3
    image = 130 + ndimage.gaussian_filter(110.0 * truth, (0.5, 1, 1)) + rng.normal(0, noise, shape)
    return image.astype(np.float32), truth


def masks(args):
    """Three planes are painted."""
    data = DataSet(args.data, "chloroplasts_3d")

    def leaf(name):
        return data.read(name).data, ml.read(data.folder / "masks" / f"{name}.tif").data > 0

    def balls(seed):
        image, labels = samples.spheres(seed, noise=NOISES[1])
        return image, labels > 0

    drawn, rows = (range(3), (20, 21)), []
    for name, make, (golds, tests) in (
        ("chloroplasts_3d", leaf, (data.gold, data.test)),
        ("tubes", tubes, drawn), ("spheres", balls, drawn),
    ):  # fmt: skip
        runs, others = [], [make(test) for test in tests]
        for image, truth in map(make, golds):
            gold = painted(truth, [len(truth) * n // 4 for n in (1, 2, 3)])
            procedure = ml.evolve(image, gold, axes="zyx")
            runs += [ml.score(procedure.apply(i, axes="zyx"), t).dice for i, t in others]
        rows.append([name, np.mean(runs).round(3)])
    print_table(["Set", "Dice"], rows)


def cells(args):
    """The nuclei's gold is model-labelled: Otsu's threshold of the nuclear channel."""
    data, runs = DataSet(args.data, "two_channel_cells"), []
    for name in data.gold:
        image = data.read(name)
        stain = ndimage.gaussian_filter(image.channel("blue").data.astype(float), 1)
        gold = ndimage.binary_opening(stain > threshold_otsu(stain), iterations=2)
        nuclei = ml.evolve(image.channel("blue"), gold, instances=True)
        whole = ml.evolve(image, label(data.mask(name), connectivity=1), instances=True)
        for test in data.test:
            found = whole.apply(data.read(test)), whole.apply(data.read(test), seeds=nuclei)
            truths = [label(data.mask(test), connectivity=n) for n in (1, 2)]
            runs.append([[object_score(each, truth) for each in found] for truth in truths])
    names = "Joined by sides", "And by corners"
    rows = [[name, *own.round(3)] for name, own in zip(names, np.mean(runs, axis=0))]
    print_table(["The masks' pieces", "Split alone", "Grown from nuclei"], rows)


def cost(args):
    """The same pixels as a z-stack, and laid side by side as one plane. Measurements count."""
    image, procedure = np.tile(samples.spheres(20)[0], (1, 3, 3)), sphere_procedure()
    plane = np.block([list(row) for row in image.reshape(6, 6, *image.shape[1:])])

    def work(model, pixels, **how):
        return ml.measure(model.apply(pixels, **how), pixels, instances=model.instances, **how)

    rows = []
    for name, model in ("Split", procedure), ("Not split", procedure.changed(splitting=None)):
        flat, solid = (
            min(timed(work, model, pixels, **how)[1] for _ in range(3))
            for pixels, how in ((plane, {}), (image, VOXEL))
        )
        rows.append(
            [name, *(f"{1e9 * s / image.size:.0f}" for s in (flat, solid)), f"{solid / flat:.2f}"]
        )
    print_table(["Objects", "A pixel, ns", "A voxel, ns", "Ratio"], rows)


def memory(args):
    """A folder run on a zarr volume. Run it alone, since the peak is the process's."""
    procedure, block = sphere_procedure(), samples.spheres(20, 60, (64, 256, 256))[0]
    with tempfile.TemporaryDirectory() as folder:
        path, layer = Path(folder, "volume.zarr"), np.tile(block, (1, 8, 8))
        store = zarr.create_array(
            path, shape=(args.planes, 2048, 2048), chunks=(8, 512, 512), dtype="u1"
        )
        for z in range(0, args.planes, len(block)):
            store[z : z + len(block)] = layer
        del layer
        how = {"axes": "zyx", "pixel_size": 1, "z_step": 2}
        images, seconds = timed(ml.apply_to_files, procedure, path, Path(folder, "out"), **how)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    row = [
        f"{args.planes} × 2048 × 2048",
        images.objects[0],
        args.planes * 60,
        f"{seconds:.0f}",
        f"{peak:.2f}",
    ]
    print_table(["Volume", "Objects found", "Drawn", "Seconds", "Peak, GB"], [row])


def main():
    parts = {each.__name__: each for each in (spheres, masks, cells, cost, memory)}
    args = options(__doc__, parts=list(parts)[:-1], planes=512)
    for part in args.parts:
        parts[part](args)


if __name__ == "__main__":
    main()
