"""GSE recognition and scanning, beside the paper's algorithm and correlation."""

import csv
from collections import defaultdict

import cv2
import numpy as np
from common import DataSet, options, print_table, silhouettes
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn.gse.patches import cut

SHAPE = (121, 121)


def correlation_of(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def recogniser(method, patches, classes, seed=0, reject=0.5, **options):
    """A function from a patch to its class, or None."""
    if method != "correlation":
        bank = ml.train_gse(patches, classes, method=method, seed=seed)
        return lambda query: bank.recognize(query, **options).label

    def nearest(query):
        scores = [correlation_of(query, patch) for patch in patches]
        return classes[np.argmax(scores)] if max(scores) > reject else None

    return nearest


def faces(data):
    """The names of the images of each tile face; or each image alone."""
    groups, table = defaultdict(list), data.folder / "groups.csv"
    rows = csv.DictReader(table.read_text().splitlines()) if table.exists() else None
    for name, group in (
        ((r["id"], r["group"]) for r in rows) if rows else zip(data.files, data.files)
    ):
        groups[group].append(name)
    return list(groups.values())


def on_crack(mask, rng=None):
    """A random pixel of the mask, or the one nearest its middle."""
    inside = np.argwhere(mask)
    return rng.choice(inside) if rng else inside[np.abs(inside - inside.mean(0)).sum(1).argmin()]


def seen(image, centre, rng=None, angle=0.0, warp=0):
    """The patch around `centre`, turned and warped. Past its frame the image is mirrored."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    y, x = np.indices(SHAPE) - 60.0
    places = np.array([centre[0] + cos * y + sin * x, centre[1] - sin * y + cos * x])
    if warp:
        field = ndimage.gaussian_filter(rng.normal(size=places.shape), (0, 12, 12))
        places += warp * field / np.hypot(*field).max()
    return ndimage.map_coordinates(image.astype(float), places, order=1, mode="mirror")


def blanked(patch, rng):
    top, left = rng.integers(28, 69, 2)
    patch[top : top + 25, left : left + 25] = np.median(patch)
    return patch


def with_contrast(patch, gain):
    return patch.mean() + gain * (patch - patch.mean())


VARIATIONS = {
    "rotation": lambda i, c, rng: seen(i, c, angle=rng.uniform(-25, 25)),
    "brightness": lambda i, c, rng: seen(i, c) + rng.uniform(-40, 40),
    "contrast": lambda i, c, rng: with_contrast(seen(i, c), rng.uniform(0.6, 1.4)),
    "warp": lambda i, c, rng: seen(i, c, rng, warp=4),
    "missing piece": lambda i, c, rng: blanked(seen(i, c), rng),
}


def table2_queries(data, rng, any_angle):
    """Five examples, and (row, query, right answer) triples."""
    names = [rng.choice(face) for face in faces(data)]
    names = [str(name) for name in rng.permutation(names) if data.mask(name).any()]
    spots = [(data.image(name), on_crack(data.mask(name), rng)) for name in names[:5]]
    queries = []
    for number, (image, centre) in enumerate(spots * 4):
        if any_angle:
            queries.append(
                ("rotation", seen(image, centre, angle=rng.uniform(-180, 180)), number % 5)
            )
        else:
            queries += [
                (row, vary(image, centre, rng), number % 5) for row, vary in VARIATIONS.items()
            ]
    for name in rng.choice(names[5:], 20):
        queries.append(
            ("other cracks", seen(data.image(name), on_crack(data.mask(name), rng)), None)
        )
    for name in rng.choice(names, 20):
        clear = ~ndimage.maximum_filter(data.mask(name), 125)
        if clear.any():
            queries.append(("background", seen(data.image(name), on_crack(clear, rng)), None))

    def as_bytes(patch, sigma):
        return (patch + rng.normal(0, sigma, SHAPE)).clip(0, 255).round().astype(np.uint8)

    examples = [as_bytes(seen(*spot), 0) for spot in spots]
    return examples, [(row, as_bytes(query, 3), answer) for row, query, answer in queries]


def table2(args):
    columns, rows = [*VARIATIONS, "background", "other cracks"], []
    for name in "crackforest", "tile_crack":
        for method in [*args.methods, "robust, any angle"]:
            right, any_angle = defaultdict(list), "," in method
            for draw in range(args.first, args.first + args.draws):
                rng = np.random.default_rng(draw)
                examples, queries = table2_queries(DataSet(args.data, name), rng, any_angle)
                extra = {"angles": (-180, 180)} if any_angle else {}
                answer = recogniser(method.split(",")[0], examples, range(5), draw, **extra)
                for row, query, wanted in queries:
                    right[row].append(answer(query) == wanted)
            rows.append(
                [
                    name,
                    method,
                    *(f"{100 * np.mean(right[c]):.1f}" if right[c] else "" for c in columns),
                ]
            )
    print_table(["Table 2, % right", "Method", *columns], rows)


def template_peaks(image, patches):
    """(score, y, x, patch number) at the local maxima of `cv2.matchTemplate`, best first."""
    side = max(len(patch) for patch in patches)
    padded = cv2.copyMakeBorder(image, *[side // 2] * 4, cv2.BORDER_REPLICATE)
    maps = np.array([cv2.matchTemplate(padded, patch, cv2.TM_CCOEFF_NORMED) for patch in patches])
    best = maps.max(axis=0)
    places = np.argwhere((best == ndimage.maximum_filter(best, side // 2)) & (best > 0.3))
    return sorted(((best[y, x], y, x, maps[:, y, x].argmax()) for y, x in places), reverse=True)


def exposures(args):
    cracks, free = DataSet(args.data, "tile_crack"), DataSet(args.data, "tile_free")
    found, alarms = defaultdict(list), defaultdict(list)
    for draw in range(args.first, args.first + max(1, args.draws // 4)):
        rng = np.random.default_rng(draw)
        clean = [free.image(name) for name in rng.permutation([*free.files])]
        for first, *others in (rng.permutation(face) for face in faces(cracks)):
            patch = cut(cracks.image(first), on_crack(cracks.mask(first)), (61, 61))
            for method in args.methods:
                if method == "correlation":

                    def hits(image, patch=patch):
                        return [peak[:3] for peak in template_peaks(image, [patch])]
                else:
                    bank = ml.train_gse([patch], ["crack"], background=clean[:10], method=method)

                    def hits(image, bank=bank):
                        return [(1, y, x) for y, x in bank.find(image)[["y", "x"]].to_numpy()]

                for name in others:
                    near = ndimage.distance_transform_edt(~cracks.mask(name)) <= 6
                    scores = [s for s, y, x in hits(cracks.image(name)) if near[round(y), round(x)]]
                    found[method].append(max(scores, default=0))
                alarms[method] += [max([0, *(hit[0] for hit in hits(i))]) for i in clean[10:]]
    rows = []
    for method in args.methods:
        hit, alarm = np.array(found[method]), np.array(alarms[method])
        level = max(np.arange(0.3, 1, 0.01), key=lambda t: (hit > t).mean() - (alarm > t).mean())
        rows.append(
            [method, f"{100 * (hit > level).mean():.1f}", f"{100 * (alarm > level).mean():.1f}"]
        )
    print_table(["Exposures", "% found", "% false alarms"], rows)


def nuclei(args):
    data, rows = DataSet(args.data, "nuclei"), []
    if args.first:
        data.use_development_split()
    spare = [name for name in data.files if name not in data.gold + data.test]
    golds = (data.gold + spare)[:10]
    for method in args.methods:
        scores = []
        for gold in golds:
            objects = data.labels("instances", gold)
            areas = np.bincount(objects.ravel())[1:]
            median = np.median(areas[areas > 0])
            chosen = np.argsort(np.abs(areas - median), kind="stable")[:5] + 1
            side = round(3 * np.sqrt(median / np.pi)) | 1
            centres = ndimage.center_of_mass(objects > 0, objects, chosen)
            patches = [cut(data.image(gold), centre, (side, side)) for centre in centres]
            bank = method != "correlation" and ml.train_gse(patches, ["nucleus"] * 5, method=method)
            for name in data.test:
                image, truth = data.image(name), data.labels("instances", name)
                if bank:
                    places = bank.find(image)[["y", "x"]].to_numpy().round().astype(int)
                else:
                    places = [(y, x) for s, y, x, _ in template_peaks(image, patches) if s > 0.5]
                right = len({truth[y, x] for y, x in places} - {0})
                scores.append((right, len(places), len(np.unique(truth)) - 1))
        right, hits, wanted = np.transpose(scores)
        f1 = (2 * right / (hits + wanted)).reshape(len(golds), -1).mean(axis=1)
        shares = right.sum() / max(hits.sum(), 1), right.sum() / wanted.sum()
        rows.append(
            [
                method,
                f"{f1.mean():.3f}",
                ", ".join(f"{f:.2f}" for f in f1),
                *(f"{s:.2f}" for s in shares),
            ]
        )
    print_table(["Nuclei", "F1", "For each gold", "Precision", "Recall"], rows)


def shapes(args):
    classes, rows = silhouettes(args.data), []
    if args.first:  # for tuning: other examples than the protocol's
        classes = {name: members[::-1] for name, members in classes.items()}
    examples = [(shape, name) for name, members in classes.items() for shape in members[:3]]
    queries = [(shape, name) for name, members in classes.items() for shape in members[3:]]
    for method in args.methods:
        answer = recogniser(method, *zip(*examples), reject=-1)
        answers = [(answer(query), name) for query, name in queries]
        right, unknown = np.mean([(got == name, got is None) for got, name in answers], axis=0)
        rows.append([method, f"{100 * right:.1f}", f"{100 * unknown:.1f}"])
    print_table(["Silhouettes", "% right", "% unknown"], rows)


def main():
    parts = {"table2": table2, "exposures": exposures, "nuclei": nuclei, "silhouettes": shapes}
    methods = ["robust", "paper", "correlation"]
    args = options(__doc__, parts=list(parts), methods=methods, draws=12, development=False)
    args.first = 1000 * args.development
    for part in args.parts:
        parts[part](args)


if __name__ == "__main__":
    main()
