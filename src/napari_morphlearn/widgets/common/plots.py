"""The docks' plots. Mid grey and two strong colours read in both the dark and the light theme."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtGui import QIcon, QImage, QPixmap

from ...core.arrays import Array

GREY, GOOD, BAD = "#8a9099", "#2f9be0", "#e0622d"


def plot(height: int, left: str = "", bottom: str = "") -> Any:
    widget = pg.PlotWidget(background=None, enableMenu=False)
    widget.setFixedHeight(height)
    widget.setMouseEnabled(False, False)
    widget.hideButtons()
    for side, title in ("left", left), ("bottom", bottom):
        axis = widget.getAxis(side)
        axis.setPen(GREY)
        axis.setTextPen(GREY)
        axis.enableAutoSIPrefix(False)
        axis.setStyle(maxTextLevel=0)
        if title:
            axis.setLabel(title)
    return widget


def plot_distances(widget: Any, distances: Sequence[float], thresholds: Sequence[float]) -> None:
    """Each distance against its threshold: the GSE paper's Fig. 16."""
    widget.clear()
    at = np.arange(1, len(distances) + 1)
    if len(at):
        edges = np.repeat(np.arange(len(at) + 1) + 0.5, 2)[1:-1]
        widget.plot(edges, np.repeat(thresholds, 2), pen=pg.mkPen(BAD))
        responds = np.less_equal(distances, thresholds)
        for chosen, colour in (responds, GOOD), (~responds, GREY):
            points = pg.ScatterPlotItem(at[chosen], np.array(distances)[chosen], size=6, pen=None)
            points.setBrush(colour)
            widget.addItem(points)
        widget.setYRange(0, max(*distances, *thresholds), padding=0.2)
        widget.getAxis("bottom").setTickSpacing(*[max(1, len(at) // 6)] * 2)


def plot_stems(widget: Any, places: Array, values: Array, shape: tuple[int, int]) -> None:
    """Entries as stems standing on the patch, seen from the front and above: Fig. 6b."""

    def project(points: Array) -> tuple[Array, Array]:
        depth = 1 - points[:, 0] / shape[0]
        return points[:, 1] / shape[1] + 0.4 * depth, 0.6 * depth

    widget.clear()
    corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0), (0, 0)]) * shape
    widget.plot(*project(corners), pen=GREY)
    x, y = project(places)
    tops = y + 0.5 * values / (np.abs(values).max() or 1)
    for chosen, colour in (values >= 0, GOOD), (values < 0, BAD):
        stems = np.column_stack([y, tops])[chosen].ravel()
        widget.plot(np.repeat(x[chosen], 2), stems, connect="pairs", pen=colour)
        widget.addItem(pg.ScatterPlotItem(x[chosen], tops[chosen], size=3, pen=None, brush=colour))


def icon(picture: Array, side: int) -> QIcon:
    """An 8-bit grey picture, enlarged without smoothing."""
    rows, columns = (
        (np.arange(max(1, n * side // max(picture.shape))) + 0.5) * max(picture.shape) // side
        for n in picture.shape
    )
    pixels = np.ascontiguousarray(picture[np.ix_(rows.astype(int), columns.astype(int))])
    height, width = pixels.shape
    image = QImage(pixels.tobytes(), width, height, width, QImage.Format.Format_Grayscale8)
    result = QIcon()
    for mode in QIcon.Mode.Normal, QIcon.Mode.Selected:
        result.addPixmap(QPixmap.fromImage(image.copy()), mode)
    return result
