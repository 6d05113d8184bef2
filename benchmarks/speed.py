"""Each hot path beside its fastest peer, in the same run. Run it on an otherwise idle machine."""

import os
import time
import timeit
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from unittest import mock

import cv2
import numpy as np
import peers
from common import DataSet, hardware, options, print_table, timed
from protocols import SETS
from scipy import ndimage
from threadpoolctl import threadpool_info, threadpool_limits

import napari_morphlearn as ml
from napari_morphlearn.evolution.paper import search as paper
from napari_morphlearn.evolution.settings import SearchSettings
from napari_morphlearn.gse.paper import kernels as paper_kernels
from napari_morphlearn.gse.patches import cut
from napari_morphlearn.gse.robust import probing
from napari_morphlearn.morphology import binary
from napari_morphlearn.morphology._kernels import packed, sweeps


@contextmanager
def one_thread():
    before = cv2.getNumThreads()
    os.environ["MORPHLEARN_THREADS"] = "1"
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        yield
    del os.environ["MORPHLEARN_THREADS"]
    cv2.setNumThreads(before)


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.2f} s"


def race(title, ours, peer, repeats, inner=1):
    """Time the two in turns. The spread is that of the ratio within each turn."""

    def once(work):
        time.sleep(0.2)  # BLAS threads spin for a while after a call, and would slow the other
        if inner > 1:  # and a core that has slept is slow for the first milliseconds
            timeit.timeit(work, number=inner)
        return timeit.timeit(work, number=inner) / inner

    ours()
    times = np.array([(once(ours), once(peer)) for _ in range(repeats)])
    ratios = times[:, 1] / times[:, 0]
    spread = f"{ratios.min():.1f}–{ratios.max():.1f}"
    return [title, *map(duration, np.median(times, axis=0)), f"{np.median(ratios):.1f}×", spread]


def dilation(args):
    rng = np.random.default_rng(0)
    element = rng.random((5, 5)) < 0.5
    program = binary.assemble([(False, element, 24)])
    for side in 256, 1024, 4096:
        mask = rng.random((side, side)) < 0.001
        words, pixels = packed.pack(mask), mask.view(np.uint8)
        with one_thread():
            yield race(
                f"24 dilations, {side}², one thread / `cv2.dilate`",
                lambda words=words, side=side: packed.run(words, side, *program),
                lambda pixels=pixels: cv2.dilate(pixels, element.view(np.uint8), iterations=24),
                repeats=11,
                inner=max(2, 2**24 // side**2),
            )


def paper_on_opencv(image, gold):
    """The same search with the same seed. OpenCV scores the genomes, and repeats are remembered."""
    mask, truth, memory = (image < 128).view(np.uint8), gold.view(np.uint8), {}

    def wrong(elements, counts):
        first, second, third, fourth = elements.view(np.uint8)
        stages = [
            [(cv2.erode, third, counts[0])],
            [(cv2.dilate, fourth, counts[1])],
            [
                (cv2.erode, first, 1),
                (cv2.dilate, first, 1),
                (cv2.dilate, second, 1),
                (cv2.erode, second, 1),
            ]
            * counts[2],
        ]
        result = mask
        for operator, element, repeats in (s for at in paper.ORDERS[counts[3]] for s in stages[at]):
            element = element if operator is cv2.erode else element[::-1, ::-1].copy()
            result = operator(result, element, iterations=int(repeats)) if repeats else result
        return cv2.countNonZero(result ^ truth)

    def errors_of(elements, counts):
        keys = [e.tobytes() + c.tobytes() for e, c in zip(elements, counts)]
        for key, *genome in zip(keys, elements, counts):
            if key not in memory:
                memory[key] = wrong(*genome)
        return np.array([memory[key] for key in keys])

    return list(paper.generations(errors_of, gold.size, SearchSettings(), np.random.default_rng(0)))


def paper_search(args):
    for task in "circle", "rectangle", "triangle", "corners":
        data = DataSet(args.data, f"subjective_{task}")
        gold = data.image("gold"), data.mask("gold")

        def peer(gold=gold):
            with one_thread():
                paper_on_opencv(*gold)

        title = f"Paper's run, {task} / the same GA on OpenCV"
        yield race(title, lambda gold=gold: ml.evolve(*gold, method="paper"), peer, 3)


def learning_one(data):
    """Each turn takes another of the set's gold samples."""
    golds = [(data.read(gold), data.mask(gold)) for gold in data.gold]
    ours, theirs, procedures, forests = (
        iter(golds[:1] + golds),
        iter([(image.data, mask) for image, mask in golds]),
        [],
        [],
    )
    yield race(
        f"`evolve`, {data.name} / forest's features and fit",
        lambda: procedures.append(ml.evolve(*next(ours)).apply),
        lambda: forests.append(peers.forest(*next(theirs), 0, tuned=True)),
        repeats=3,
    )
    images = [data.read(name) for name in data.test[::5]]
    for predict in forests:
        predict(images[0].data[:32, :32])
    yield race(
        f"`apply`, {data.name} / forest's features and prediction",
        lambda: list(map(procedures.pop(0), images)),
        lambda: list(map(forests.pop(0), (image.data for image in images))),
        repeats=3,
    )


def learning(args):
    ratios = []
    for name in SETS:
        yield from (rows := list(learning_one(DataSet(args.data, name))))
        ratios.append([float(row[3][:-1]) for row in rows])
    for title, own in zip(("`evolve`", "`apply`"), np.transpose(ratios)):
        yield [f"{title}, all sets", "", "", f"{np.median(own):.1f}×", f"{own.min()}–{own.max()}"]


def crack_patches(args, count):
    data, rng = DataSet(args.data, "crackforest"), np.random.default_rng(0)
    names = islice(cycle(data.files), count)
    return [cut(data.image(n), rng.choice(np.argwhere(data.mask(n))), (121, 121)) for n in names]


def recognition(args):
    """Twenty noisy copies of examples; then twenty other cracks, for which no GSE stands out."""
    patches, rng = crack_patches(args, 220), np.random.default_rng(0)
    bank = ml.train_gse(patches[:200], range(200), method="paper")
    matrix = np.array([patch.ravel() - patch.mean() for patch in patches[:200]], np.float32)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    noisy = (patches + rng.normal(0, 3, (220, 121, 121))).clip(0, 255).astype(np.uint8)
    assert [bank.recognize(query).label for query in noisy[:200:10]] == [*range(0, 200, 10)]
    for title, some in ("known", noisy[:200:10]), ("unseen", noisy[200:]):
        queries = cycle(list(some))
        yield race(
            f"Paper `recognize`, 200 GSEs, {title} cracks / one matrix-vector product",
            lambda queries=queries: bank.recognize(next(queries)),
            lambda queries=queries: (matrix @ next(queries).ravel().astype(np.float32)).argmax(),
            repeats=21,
            inner=1000,
        )
    stack = np.tile(noisy[200:], (10, 1, 1))
    rows = stack.reshape(len(stack), -1)
    for title, peer in (
        (
            "a product for each",
            lambda: [(matrix @ row.astype(np.float32)).argmax() for row in rows],
        ),
        ("one product for all", lambda: (rows.astype(np.float32) @ matrix.T).argmax(axis=1)),
    ):
        yield race(
            f"A stack of 200 unseen cracks / {title}", lambda: bank.recognize(stack), peer, 11, 10
        )


def scanning(args):
    """Five cracks, each turned and set twice into a mosaic of the same roads without cracks."""
    data, rng = DataSet(args.data, "crackforest"), np.random.default_rng(0)
    strips = (data.image(n)[:80] for n in list(data.files) * 2 if not data.mask(n)[:84].any())
    ground = [strip for strip, _ in zip(strips, range(54))]
    scan = np.block([[ground[(3 * r + c) % len(ground)] for c in range(3)] for r in range(18)])
    patches, placed = crack_patches(args, 5), []
    disc = np.hypot(*(np.indices((121, 121)) - 60)) < 60
    for number in range(10):
        y, x = 100 + 130 * number, int(rng.integers(100, 1300))
        turned = ndimage.rotate(
            patches[number % 5], rng.uniform(-25, 25), reshape=False, mode="reflect"
        )
        scan[y - 60 : y + 61, x - 60 : x + 61][disc] = turned[disc]
        placed.append((number % 5, y, x))
    bank = ml.train_gse(patches, range(5))
    hits = bank.find(scan)
    found = sum(
        ((hits.label == n) & (np.hypot(hits.y - y, hits.x - x) < 4)).any() for n, y, x in placed
    )
    templates = [
        ndimage.rotate(p, a, reshape=False, mode="reflect")
        for p in patches
        for a in range(-25, 26, 5)
    ]
    yield race(
        f"`find`, {scan.size / 1e6:.1f} MP, {found} of 10 in {len(hits)} hits / `matchTemplate`",
        lambda: bank.find(scan),
        lambda: [cv2.matchTemplate(scan, t, cv2.TM_CCOEFF_NORMED).max() for t in templates],
        repeats=5,
    )


def many_gses(args):
    """The first `find` is not timed, since it also lays out the bank."""
    nuclei = DataSet(args.data, "nuclei")
    examples = [
        cut(nuclei.image(name), centre, (41, 41))
        for name in list(nuclei.files)[1:]
        for objects in [nuclei.labels("instances", name)]
        for centre in ndimage.center_of_mass(objects > 0, objects, np.unique(objects)[1:])
    ]
    road = np.tile(DataSet(args.data, "crackforest").image("001"), (4, 3))
    cracks = list({patch.tobytes(): patch for patch in crack_patches(args, 520)}.values())
    for title, patches, classes, image in (
        ("nuclei", examples, [0] * 500, nuclei.image(next(iter(nuclei.files)))),
        ("cracks", cracks, range(500), road),
    ):
        few, many = (ml.train_gse(patches[:count], classes[:count]) for count in (50, 500))
        many.find(image)
        yield race(
            f"`find`, {title}, 50 GSEs / 500",
            partial(few.find, image),
            partial(many.find, image),
            3,
        )


def second_core(args):
    data = DataSet(args.data, "nuclei")
    gold = data.image(data.gold[0]), data.mask(data.gold[0])
    drawing = DataSet(args.data, "subjective_circle")
    bank = ml.train_gse(crack_patches(args, 5), range(5))
    scan = np.tile(DataSet(args.data, "crackforest").image("001"), (4, 3))
    procedure, large = ml.evolve(*gold), np.tile(gold[0], (3, 2))
    works = {
        "`evolve`": lambda: ml.evolve(*gold),
        "Paper's run": lambda: ml.evolve(
            drawing.image("gold"), drawing.mask("gold"), method="paper"
        ),
        "`apply`, 2.2 MP": lambda: procedure.apply(large),
        "`find`": lambda: bank.find(scan),
    }
    for title, work in works.items():

        def alone(work=work):
            with one_thread():
                work()

        yield race(f"{title}, all cores / one core", work, alone, 5)


def limits(args):
    """Each inner loop against the plainest loop that moves the same bytes or does the same sums."""
    rng = np.random.default_rng(0)
    words = packed.pack(rng.random((1024, 1024)) < 0.5)
    program, flat = binary.assemble([(False, np.ones((3, 4)), 240)]), np.zeros(2**16, np.uint64)
    image = rng.integers(0, 9999, (1024, 1024)).astype(np.int16)
    moves, block, spare = ((sweeps.MAX, 0, 1),) * 80, image[:32], image[:32].copy()
    query, at = rng.integers(256, size=121**2, dtype=np.uint8), rng.integers(121**2, size=20_000)
    places, seen = at.astype(np.uint16), np.empty(len(at), np.uint8)
    coarse, square = rng.random((420, 420), np.float32), rng.random((512, 512), np.float32)
    probes = rng.integers(-4000, 4000, (6, 48)), rng.random((6, 48), np.float32)
    best, which = np.zeros((400, 400), np.float32), np.zeros((400, 400), np.int32)
    rows = np.zeros((3 * 6 * 48 * best.size // square.size, 512), np.float32)
    pairs = {
        "Packed dilation / a maximum over as many words as it loads": (
            lambda: packed.run(words, 1024, *program),
            lambda: [flat.view(np.uint8).max() for _ in range(12 * 240 * words.size // flat.size)],
        ),
        "A grey pass (two moves) / a copy of the same bytes": (
            lambda: sweeps.sweep(image, (moves,)),
            lambda: [np.copyto(spare, block) for _ in range(40 * 32)],
        ),
        "Reading 20,000 entries of paper GSEs / `np.take`": (
            lambda: paper_kernels._gather(query, places, seen, 0, len(at)),
            lambda: query.take(at, out=seen, mode="wrap"),
        ),
        "The probes of `find` / a matrix product with as many multiply-adds": (
            lambda: probing.correlate(coarse, 10, *probes, 1.0, best, which),
            lambda: rows @ square,
        ),
    }
    with one_thread():
        for title, pair in pairs.items():
            yield race(title, *pair, repeats=11, inner=10)


def share_of_filters(work):
    """Of the time that some work takes on one core, the share that is spent in grey passes."""
    sweep, spent = sweeps._sweep, []
    with (
        one_thread(),
        mock.patch.object(sweeps, "_sweep", lambda *a: spent.append(timed(sweep, *a)[1])),
    ):
        whole = timed(work)[1]
    return f"{sum(spent) / whole:.0%}"


def filter_shares(data):
    golds = [(data.image(gold), data.mask(gold)) for gold in data.gold]
    images, learnt = [*map(data.image, data.test)], []
    return [
        data.name,
        share_of_filters(lambda: learnt.extend(ml.evolve(*gold) for gold in golds)),
        share_of_filters(lambda: [p.apply(image).any() for p in learnt for image in images]),
    ]


def main():
    parts = [
        dilation,
        paper_search,
        learning,
        recognition,
        scanning,
        many_gses,
        second_core,
        limits,
    ]
    args = options(__doc__, parts=[part.__name__ for part in parts])
    print(
        hardware(), *{each.get("architecture") for each in threadpool_info()} - {None}, end="\n\n"
    )
    rows = [row for part in parts if part.__name__ in args.parts for row in part(args)]
    print_table(["Work / peer", "Ours", "Peer", "Ratio", "Range"], rows)
    if "limits" in args.parts:
        rows = [filter_shares(DataSet(args.data, name)) for name in SETS]
        print_table(["Time in grey passes", "`evolve`", "`apply`"], rows)


if __name__ == "__main__":
    main()
