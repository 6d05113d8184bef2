"""Each hot path beside its fastest peer, in the same run. Run it on an otherwise idle machine."""

import os
import time
import timeit
from contextlib import contextmanager

import cv2
import numpy as np
import peers
from common import DataSet, hardware, options, print_table
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn.evolution import paper
from napari_morphlearn.evolution.settings import SearchSettings
from napari_morphlearn.gse.patches import cut
from napari_morphlearn.morphology import binary, packed, sweeps

SETS = ["crackforest", "tile_crack", "tile_blowhole", "nuclei", "em_membranes"]


@contextmanager
def one_thread():
    from threadpoolctl import threadpool_limits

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
        yield race(title, lambda gold=gold: ml.evolve(*gold, method="paper"), peer, 1)


def learning_one(data):
    """Each turn takes another of the set's gold samples."""
    golds = [(data.image(gold), data.mask(gold)) for gold in data.gold]
    ours, theirs, procedures, forests = iter(golds[:1] + golds), iter(golds), [], []
    yield race(
        f"`evolve`, {data.name} / forest's features and fit",
        lambda: procedures.append(ml.evolve(*next(ours)).apply),
        lambda: forests.append(peers.forest(*next(theirs), 0, tuned=True)),
        repeats=3,
    )
    images = [data.image(name) for name in data.test[::5]]
    for predict in forests:
        predict(images[0][:32, :32])
    yield race(
        f"`apply`, {data.name} / forest's features and prediction",
        lambda: list(map(procedures.pop(0), images)),
        lambda: list(map(forests.pop(0), images)),
        repeats=3,
    )


def learning(args):
    for name in SETS:
        yield from learning_one(DataSet(args.data, name))


def crack_patches(args, count):
    data, rng = DataSet(args.data, "crackforest"), np.random.default_rng(0)
    names = (list(data.files) * 4)[:count]
    return [cut(data.image(n), rng.choice(np.argwhere(data.mask(n))), (121, 121)) for n in names]


def recognition(args):
    patches = crack_patches(args, 200)
    bank = ml.train_gse(patches, range(200), method="paper")
    matrix = np.array([patch.ravel() - patch.mean() for patch in patches], np.float32)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    noise = np.random.default_rng(0).normal(0, 3, (121, 121))
    query = (patches[77] + noise).clip(0, 255).astype(np.uint8)
    assert bank.recognize(query).label == 77
    yield race(
        "Paper `recognize`, 200 GSEs / one matrix-vector product",
        lambda: bank.recognize(query),
        lambda: (matrix @ query.ravel().astype(np.float32)).argmax(),
        repeats=11,
        inner=1000,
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


def second_core(args):
    data = DataSet(args.data, "nuclei")
    gold, drawing = (
        (data.image(data.gold[0]), data.mask(data.gold[0])),
        DataSet(args.data, "subjective_circle"),
    )
    bank, scan = (
        ml.train_gse(crack_patches(args, 5), range(5)),
        np.tile(DataSet(args.data, "crackforest").image("001"), (4, 3)),
    )
    works = {
        "`evolve`": lambda: ml.evolve(*gold),
        "Paper's run": lambda: ml.evolve(
            drawing.image("gold"), drawing.mask("gold"), method="paper"
        ),
        "`find`": lambda: bank.find(scan),
    }
    for title, work in works.items():

        def alone(work=work):
            with one_thread():
                work()

        yield race(f"{title}, all cores / one core", work, alone, 3)


def limits(args):
    """Each inner loop against NumPy's vectorised loop over the same bytes, in the same cache."""
    rng = np.random.default_rng(0)
    words, out = packed.pack(rng.random((512, 512)) < 0.5), np.empty((8, 512), np.uint64)
    program = binary.assemble([(False, np.ones((3, 4)), 240)])
    yield race(
        "Packed dilation / 12 `np.bitwise_or` passes",
        lambda: packed.run(words, 512, *program),
        lambda: [np.bitwise_or(words, out, out=out) for _ in range(12 * 240)],
        repeats=11,
    )
    image = rng.integers(0, 9999, (1024, 1024)).astype(np.int16)
    moves, block, spare = ((sweeps.MAX, 0, 1),) * 80, image[:32], image[:32].copy()
    with one_thread():
        yield race(
            "A grey pass (two moves) / a copy of the same bytes",
            lambda: sweeps.sweep(image, (moves,)),
            lambda: [np.copyto(spare, block) for _ in range(40 * 32)],
            repeats=11,
            inner=5,
        )


def main():
    parts = [dilation, paper_search, learning, recognition, scanning, second_core, limits]
    args = options(__doc__, parts=[part.__name__ for part in parts])
    print(hardware(), end="\n\n")
    rows = [row for part in parts if part.__name__ in args.parts for row in part(args)]
    print_table(["Work / peer", "Ours", "Peer", "Ratio", "Range"], rows)


if __name__ == "__main__":
    main()
