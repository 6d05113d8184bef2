"""The tutorials, step by step. Each prints its result beside the truth of the drawn images."""

import numpy as np
import pandas as pd
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn import samples

OPTIMIZER, APPLY, REVIEW = "Gold Sample Optimizer", "Apply Procedure", "Review Results"


def name_the_class(window, name):
    box = window.dock.panel.classes.class_name
    box.value = name
    box.native.editingFinished.emit()


def paint(window, name, mask, count=4, background=5):
    panel = window.dock.panel
    window.press(panel.new)
    name_the_class(window, name)
    window.strokes_across(mask, count)
    window.press(panel.brushes[1])
    # Beside the objects, as the manual asks, and not in the far corners.
    near = ndimage.distance_transform_edt(~mask) < 24
    window.strokes_across(near & ~mask, background, apart=70)


def run_the_folder(window, folder):
    dock = window.go_to(APPLY)
    dock.target.value = "A folder"
    dock.folder.inputs.line_edit.value = folder
    window.press(dock.main)
    return pd.read_csv(f"{folder} results/images.csv")


def animation(window):
    dock = window.start_afresh(OPTIMIZER)
    window.open("cells/well 1.tif")
    window.frames = []
    window.film(1)
    paint(window, "nucleus", samples.cells(0)[2] > 0, 3, 4)
    dock.instances.value = True
    window.film(0.6)
    window.press(dock.main)
    window.film(3)
    window.save_the_film("painting")


def nuclei(window):
    dock = window.start_afresh(OPTIMIZER)
    window.open("cells/well 1.tif")
    window.shoot("nuclei-open")
    paint(window, "nucleus", samples.cells(0)[2] > 0)
    window.shoot("nuclei-paint")
    dock.instances.value = True
    window.press(dock.main)
    window.shoot("nuclei-run")
    dock.model.save("nuclei")
    images = run_the_folder(window, "cells")
    window.shoot("nuclei-folder")
    print("  nuclei, of 18:", images["objects"].tolist())
    window.press(window.dock.folder.review)
    dock = window.go_to(REVIEW)
    window.viewer.reset_view()
    window.click(dock.canvas.review.table[["row", "column"]].iloc[7])
    window.shoot("nuclei-review")
    window.press(dock.objects.delete)
    window.shoot("nuclei-corrected")
    window.press(dock.main)
    window.settle(2)
    print("  after deleting one:", pd.read_csv("cells results/images.csv")["objects"].tolist())


def cells(window):
    """After `nuclei`, whose model it loads."""
    _, bodies, _, spots = samples.cells(0)
    for name, mask, strokes in ("cell", bodies > 0, 6), ("spot", spots > 0, 8):
        dock = window.start_afresh(OPTIMIZER)
        window.open("cells/well 1.tif")
        dock.image_panel.channel.value = "cytoplasm" if name == "cell" else "spots"
        if name == "spot":
            window.press(dock.panel.new)
            name_the_class(window, name)
            window.strokes_across(mask, strokes)
            window.press(dock.panel.brushes[1])
            window.strokes_across(~mask, 3, apart=100)
            window.strokes_across((samples.cells(0)[2] > 0) & ~mask, 3)
        else:
            paint(window, name, mask, strokes)
        window.press(dock.main)
        window.shoot(f"{name}s-learn")
        model, dock = dock.models.value, window.go_to(APPLY)
        window.session.add_run("nuclei.morph.json", ml.load("nuclei.morph.json"))
        window.session.choose(model)
        dock.related.open()
        window.settle()
        picker = dock.related.seeds if name == "cell" else dock.related.within
        picker.value = window.session.project.runs[-1]
        window.press(dock.main)
        window.shoot(f"{name}s-apply")
    print("  drawn: 18 cells, and spots:", ndimage.label(spots)[1])


def alloy(window):
    dock = window.start_afresh(OPTIMIZER)
    window.open("alloy/field 1.tif")
    labels = samples.alloy(0)[1]
    window.press(dock.panel.new)
    name_the_class(window, "bright")
    window.strokes_across(labels == 1, 4, apart=90)
    window.shoot("alloy-first")
    classes = dock.panel.classes.list
    classes.activated.emit(classes.count() - 1)
    window.settle()
    name_the_class(window, "dark")
    window.strokes_across(labels == 2, 6, apart=80)
    window.press(dock.panel.brushes[1])
    window.strokes_across(labels == 0, 6, apart=100)
    window.shoot("alloy-paint")
    window.press(dock.main)
    window.shoot("alloy-run")
    images = run_the_folder(window, "alloy")
    window.shoot("alloy-folder")
    drawn = [[np.mean(samples.alloy(s)[1] == label) for label in (1, 2)] for s in range(6)]
    print(np.hstack([images[["fraction_bright", "fraction_dark"]], drawn]).round(3))


def pellets(window):
    dock = window.start_afresh(OPTIMIZER)
    window.open("pellets/learn/learn 1.tif")
    paint(window, "pellet", samples.tray(1, ("",) * 10)[1] > 0, 4, 6)
    window.press(dock.main)
    window.shoot("pellets-parts")
    finder = dock.models.value

    dock = window.go_to("GSE Training")
    dock.good_parts.open()
    dock.good_parts.parts.open()
    dock.good_parts.folder.line_edit.value = "pellets/learn"
    dock.good_parts.parts.within.value = finder
    window.shoot("pellets-good")
    window.press(dock.good_parts.learn)

    dock = window.go_to(APPLY)
    window.open("pellets/today/today 1.tif")
    window.press(dock.main)
    window.shoot("pellets-defects")
    dock.folder.rule.max_objects.value = 0
    run_the_folder(window, "pellets/today")
    window.shoot("pellets-sorted")
    parts = pd.read_csv("pellets/today results/parts.csv")
    print("  of 12 faulty and 28 sound:", parts["verdict"].value_counts().to_dict())

    dock.target.value = "Validate"
    dock.validation.good.line_edit.value = "pellets/good"
    dock.validation.bad.line_edit.value = "pellets/bad"
    window.press(dock.main)
    window.shoot("pellets-validated")
    print(" ", dock.validation.current)


def stacks(window):
    dock = window.start_afresh(OPTIMIZER)
    window.open("stacks/stack 1.tif")
    window.shoot("stack-open")
    truth = samples.spheres(0)[1]
    paint(window, "nucleus", truth[window.viewer.dims.current_step[0]] > 0)
    dock.instances.value = True
    window.press(dock.main)
    window.shoot("stack-run")
    dock = window.go_to(APPLY)
    window.press(dock.main)
    window.viewer.dims.ndisplay = 3
    for layer in window.viewer.layers:
        layer.visible = layer.name.endswith("result")
    window.shoot("stack-3d", angles=(-15, 25, 20))
    window.viewer.dims.ndisplay = 2
    window.viewer.layers[0].visible = True
    images = run_the_folder(window, "stacks")
    window.shoot("stack-folder")
    volume = pd.read_csv("stacks results/objects.csv").groupby("file")["volume"].mean().iloc[0]
    drawn = np.count_nonzero(truth) * 0.25 / truth.max()
    print(f"  of 30: {images['objects'].tolist()}; mean volume {volume:.0f}, drawn {drawn:.0f}")


def gses(window):
    dock = window.start_afresh("GSE Training")
    image, labels = samples.pellet(0)
    window.viewer.add_image(image, name="pellet (synthetic)")
    window.settle()
    dock.panel.side.value, dock.panel.class_name.value = 31, "pit"
    window.press(dock.panel.new[1])
    window.viewer.reset_view()
    for centre in ndimage.center_of_mass(labels, ndimage.label(labels == 2)[0], [1, 2, 3]):
        window.click(centre + window.hand.normal(0, 1, 2))
    window.press(dock.main)
    window.shoot("gse-training")
    dock = window.go_to("GSE Recognition")
    window.viewer.add_image(samples.pellet(1)[0], name="new pellet (synthetic)")
    window.settle()
    window.press(dock.main)
    window.shoot("gse-recognition")


JOBS = {job.__name__: job for job in (gses, animation, nuclei, cells, alloy, pellets, stacks)}
