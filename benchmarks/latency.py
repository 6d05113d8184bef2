"""What a user waits for, in a real viewer. On Linux without a screen, run it under xvfb-run."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import napari
import numpy as np
from common import DataSet, options, print_table, timed
from qtpy.QtWidgets import QApplication
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn import warmup
from napari_morphlearn.gse.patches import cut
from napari_morphlearn.widgets.state.session import session_of


def spin(until):
    """Run the event loop. Returns how long that took, and the longest single turn."""
    start = last = time.perf_counter()
    longest = 0
    while not until():
        QApplication.processEvents()
        time.sleep(0.002)
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
    return last - start, longest


def pause(seconds):
    end = time.perf_counter() + seconds
    return spin(lambda: time.perf_counter() > end)[1]


def one_run(dock):
    """Seconds to the first preview, and to stop; and the longest stall."""
    click = timed(dock.main.native.click)[1]
    first, stall = spin(lambda: dock.status.value.startswith("Generation"))
    stall = max(stall, click, pause(1))
    dock.stop.native.click()
    stop, last = spin(lambda: not dock.job.busy)
    return click + first, stop, max(stall, last)


def session(viewer, dock, image, mask):
    """The first run adds the result's layer. The second only updates it."""
    viewer.layers.clear()
    viewer.add_image(image)
    adding = timed(viewer.add_labels, mask.astype(np.uint8))[1]
    pause(1)
    return *one_run(dock), one_run(dock)[2], adding


def other_docks(viewer, data, large):
    """The longest stall while each shows its result: on new layers, then on the same ones."""

    def stalls(name):
        dock = viewer.window.add_plugin_dock_widget("napari-morphlearn", name)[1]
        pause(1)
        runs = []
        for _ in range(2):
            click = timed(dock.main.native.click)[1]
            runs.append(max(click, spin(lambda: not dock.job.busy)[1], pause(1)))
        return [f"{name}: {dock.status.value}", ", then ".join(f"{1e3 * s:.0f} ms" for s in runs)]

    viewer.add_image(large)
    yield stalls("Apply Procedure")
    image, objects = data.image(data.gold[0]), data.labels("instances", data.gold[0])
    centres = ndimage.center_of_mass(objects > 0, objects, range(15, 60, 10))
    patches = [cut(image, centre, (41, 41)) for centre in centres]
    session_of(viewer).add_run("nuclei", ml.train_gse(patches, ["nucleus"] * 5))
    viewer.add_image(image)
    yield stalls("GSE Recognition")
    training = viewer.window.add_plugin_dock_widget("napari-morphlearn", "GSE Training")[1]
    training.panel.new[1].native.click()
    training.panel.marks.value.add(np.rint(centres) + 1)
    yield stalls("GSE Training")
    with tempfile.TemporaryDirectory() as folder:
        files = [data.files[name] for name in data.test[:4]]
        ml.apply_to_files(ml.evolve(image, objects, instances=True), files, folder)
        viewer.window.add_plugin_dock_widget("napari-morphlearn", "Review Results")[1].open(
            Path(folder)
        )
        yield stalls("Review Results")


def fresh_install():
    """In a process with nothing compiled: Run is pressed as soon as the dock is open."""
    viewer = napari.Viewer()
    viewer.open_sample("napari-morphlearn", "pellet")
    dock = viewer.window.add_plugin_dock_widget("napari-morphlearn", "Gold Sample Optimizer")[1]
    click = timed(dock.main.native.click)[1]
    rough = click + spin(lambda: any(x.name.endswith("result") for x in viewer.layers))[0]
    learnt = rough + spin(lambda: dock.status.value.startswith("Generation"))[0]
    print(f"{rough:.1f} s; {learnt:.0f} s")
    spin(lambda: not dock.job.busy and not warmup.in_background().is_alive())
    viewer.close()


def main():
    args = options(__doc__, fresh=False)
    if args.fresh:
        return fresh_install()
    data = DataSet(args.data, "nuclei")
    image, mask = data.image(data.gold[0]), data.mask(data.gold[0])
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    dock = viewer.window.add_plugin_dock_widget("napari-morphlearn", "Gold Sample Optimizer")[1]
    dock.settings.patience.value = 10_000
    spin(lambda: not warmup.in_background().is_alive())
    rows, large = [], [np.tile(each, (4, 3))[:2048, :2048] for each in (image, mask)]
    for pair in (image, mask), large:
        runs = np.array([session(viewer, dock, *pair) for _ in range(5)]) * 1000
        cells = [f"{np.median(c):.0f} ({c.min():.0f}–{c.max():.0f})" for c in runs.T]
        rows.append(["×".join(map(str, pair[0].shape)), *cells])
    others = list(other_docks(viewer, data, large[0]))
    viewer.close()
    stalls = "Stall, first run", "Later runs", "`add_labels` alone"
    print_table(["Image; ms", "First preview", "Stop", *stalls], rows)

    where = np.zeros((8192, 8192), bool)
    where[:520, :696] = True
    huge = [np.tile(each, (16, 12))[:8192, :8192] for each in (image, mask)]
    small, big = (
        timed(ml.evolve, *(a[:side, :side] for a in huge), where=where[:side, :side])[1]
        for side in (1024, 8192)
    )
    command = [Path(sys.executable).with_name("morphlearn"), "--help"]
    helps = [timed(subprocess.run, command, capture_output=True, check=True)[1] for _ in range(5)]
    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, "-m", warmup.__name__]
        cold = {**os.environ, "NUMBA_CACHE_DIR": empty}
        first, second = (timed(subprocess.run, command, env=cold, check=True)[1] for _ in range(2))
    with tempfile.TemporaryDirectory() as empty:
        command, cold = (
            [sys.executable, *sys.argv, "--fresh"],
            {**os.environ, "NUMBA_CACHE_DIR": empty},
        )
        fresh = subprocess.run(command, env=cold, check=True, capture_output=True, text=True).stdout
    rows = [
        ["A fresh install: the rough preview; the first learnt one", fresh.strip()],
        ["Learning one region of an 8192² image, against a 1024² one", f"{big / small:.2f}×"],
        ["`morphlearn --help`", f"{np.median(helps):.2f} s"],
        ["Compiling every kernel, once; loading them later", f"{first:.0f} s; {second:.1f} s"],
    ]
    print_table(["Wait", "Result"], rows + others)


if __name__ == "__main__":
    main()
