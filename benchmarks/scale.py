"""Large images and long batches: memory, time per pixel, and resuming. For Linux and macOS."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
import zarr
from common import DataSet, options, print_table, timed

import napari_morphlearn as ml
from napari_morphlearn.gse.patches import cut

APPLY = [Path(sys.executable).with_name("morphlearn"), "apply"]


def mosaic(tiles, shape):
    down, across = (-(-n // side) for n, side in zip(shape, tiles[0].shape))
    rows = [[tiles[(7 * r + c) % len(tiles)] for c in range(across)] for r in range(down)]
    return np.block(rows)[: shape[0], : shape[1]]


def peak_and_time(*arguments):
    start, run = (
        time.perf_counter(),
        subprocess.Popen([*APPLY, *arguments], stdout=subprocess.DEVNULL),
    )
    _, status, usage = os.wait4(run.pid, 0)
    assert status == 0
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), time.perf_counter() - start


def large(models, tiles, side, folder):
    store = zarr.create_array(
        folder / "large.zarr", shape=(side, side), chunks=(1024, 1024), dtype="u1"
    )
    band = mosaic(tiles, (2048, side))
    for top in range(0, side, 2048):
        store[top : top + 2048] = np.roll(band, top, axis=1)[: side - top]
    rows = []
    for name, model in models.items():
        out = folder / name
        peak, seconds = peak_and_time(model.save(out), folder / "large.zarr", "-o", out)
        work = model.apply if name == "procedure" else model.find
        found, plain = timed(work, ml.read(folder / "large.zarr"))
        plain += timed(found.max().compute)[1] if name == "procedure" else 0
        usual, tenfold = (
            np.median([timed(work, image)[1] for _ in range(7)]) / image.size
            for image in (mosaic(tiles, (2000, 2000)), mosaic(tiles, (6325, 6325)))
        )
        objects = pd.read_csv(out / "images.csv").objects[0]
        rows.append(
            [
                name,
                f"{peak / 1e9:.2f}",
                f"{seconds:.0f}",
                f"{seconds / plain:.2f}×",
                objects,
                f"{usual * 1e9:.0f}",
                f"{tenfold / usual:.2f}×",
            ]
        )
    header = [
        f"{side:,}² zarr",
        "Peak GB",
        "Seconds",
        "Against reading and applying",
        "Objects",
        "ms/MP at 4 MP",
        "Per pixel at 40 MP",
    ]
    print_table(header, rows)


def resumed(procedure, tiles, count, folder):
    (files := folder / "files").mkdir()
    for number in range(count):
        path = files / f"{number:04}.tif"
        tifffile.imwrite(path, np.roll(tiles[number % len(tiles)], number, axis=1))
        if number % 100 == 50:
            path.write_bytes(path.read_bytes()[:number])
    command = [*APPLY, procedure.save(folder / "m"), files, "-o"]
    _, seconds = timed(subprocess.run, [*command, folder / "unbroken"], capture_output=True)
    run = subprocess.Popen([*command, folder / "broken"], stderr=subprocess.DEVNULL)
    while (done := len(list(folder.glob("broken/*.labels.tif")))) < count // 2:
        time.sleep(0.05)
    run.kill()
    subprocess.run([*command, folder / "broken"], capture_output=True)
    same = all(
        (folder / "broken" / name).read_bytes() == (folder / "unbroken" / name).read_bytes()
        for name in ("images.csv", "objects.csv")
    )
    failed = (pd.read_csv(folder / "broken/images.csv").status == "failed").sum()
    print_table(
        ["Files", "Failed", "Seconds", "Killed after", "Same tables"],
        [[count, failed, f"{seconds:.0f}", done, same]],
    )


def main():
    args = options(__doc__, side=20_000, files=1000)
    data = DataSet(args.data, "crackforest")
    tiles, image, mask = [*map(data.image, data.files)], data.image("051"), data.mask("051")
    patches = [cut(data.image(n), np.argwhere(data.mask(n))[500], (121, 121)) for n in data.gold]
    models = {"procedure": ml.evolve(image, mask), "find": ml.train_gse(patches, data.gold)}
    with tempfile.TemporaryDirectory() as folder:
        large(models, tiles, args.side, Path(folder))
        if args.files:
            resumed(models["procedure"], tiles, args.files, Path(folder))


if __name__ == "__main__":
    main()
