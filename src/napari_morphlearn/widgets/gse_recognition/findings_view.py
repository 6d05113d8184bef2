"""The recognition dock's results: boxes on the image, a plot, and why one of them matched."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Image, Shapes

from ...core.arrays import Array
from ...core.overlays import COLOURS, turned_box
from ...gse.match import Match
from ..common import plots
from ..common.controls import Column, Table, Text, heading, holding
from ..common.dock import Dock
from ..common.job import Run
from ..viewer import results
from .worker import Findings

_NAMES = {"string": "{class}", "color": "white", "size": 9, "anchor": "upper_left"}
_BOXES: dict[str, Any] = {"face_color": "transparent", "edge_width": 1.5}
_AT_ONCE = _MOST_NAMES = (
    60  # more would hide the image, and napari takes quadratic time to place them
)


class FindingsView(Column):
    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self.dock, self.viewer = dock, dock.viewer
        self.plot = plots.plot(84)
        self.plot.setToolTip(
            "Each result's distance against its threshold. Click one to select it."
        )
        self.plot.scene().sigMouseClicked.connect(self._clicked)
        self.why = Text()
        table = self.distances = Table(92)
        self.extend(
            [
                heading("3. Check the results"),
                *(holding(self.plot), self.why, holding(table)),
            ]
        )
        self.current: Findings | None = None
        self.rejected: set[int] = set()  # the table's rows that the user says are background
        self._drawn: list[int] = []  # the table's row for each box
        self.boxes: Any = None
        self.tolerance = 1.0

    def redraw(self, tolerance: float) -> None:
        self.tolerance = tolerance
        self._draw()

    def show_findings(self, findings: Findings) -> Iterator[None]:
        self.current, self.rejected, source = findings, set(), findings.source
        self.tolerance = findings.tolerance
        if findings.response is None:
            results.retire(self.viewer, source, "response")
        else:
            response, step = findings.response
            style = {"colormap": "magma", "blending": "additive", "opacity": 0.4, "gamma": 2}
            lifted = response[(None,) * len(source.plane)]
            corner = (*source.plane, 0, 0)
            results.show(
                self.viewer, source, "response", Image, lifted, corner, step,
                contrast_limits=(0.4, 1), rgb=False, **style,
            )  # fmt: skip
        role = "hits" if findings.scanned else "matches"
        yield from results.reserve(
            self.viewer,
            source,
            role,
            Shapes,
            text=_NAMES | {"visible": False},
            features={"class": np.array([], object)},
        )
        yield
        yield from self._drawing()
        yield
        self.why.say("")
        self.distances.setRowCount(0)
        results.retire(self.viewer, source, "matched entries")
        if self._drawn and self.dock.is_open(self.boxes):
            here = [row for row in self._drawn if findings.planes[row] == source.plane]
            self.explain((here or self._drawn)[0])
            self.viewer.layers.selection.active, self.boxes.mode = self.boxes, "select"

    def accepted(self) -> pd.Series:
        assert self.current is not None
        table = self.current.table
        return (table.distance <= table.threshold * self.tolerance) & ~table.index.isin(
            self.rejected
        )

    def reject_selected(self) -> bool:
        self.rejected |= (rows := set(self.selected()))
        self._draw()
        return bool(rows)

    def selected(self) -> list[int]:
        """The table's rows for the boxes that the user has selected."""
        if not self.dock.is_open(self.boxes):
            return []
        return sorted(int(self.boxes.features["id"].iloc[i]) for i in self.boxes.selected_data)

    def _draw(self) -> None:
        for _ in self._drawing():
            pass

    def _drawing(self) -> Iterator[None]:
        """napari builds a mesh for each box, so they are added a few at a time."""
        if self.current is None or not self.dock.still_open(self.current.source):
            return
        findings, accepted = self.current, self.accepted()
        table, bank = findings.table, findings.bank
        plots.plot_distances(self.plot, [*table.distance], [*table.threshold * self.tolerance])
        shown = table[accepted] if findings.scanned else table
        self._drawn = shown.index.tolist()
        names = shown.label.astype(str).where(accepted, "unknown")
        features = shown.drop(columns="label").assign(id=shown.index)
        features.insert(0, "class", names)
        features["threshold"] *= self.tolerance
        if findings.source.plane:
            features["plane"] = [",".join(map(str, findings.planes[row])) for row in self._drawn]
        classes = bank.classes
        colours, boxes = [], []
        for row_, hit in zip(self._drawn, shown.to_dict("records")):
            size = np.array(bank.gses[hit["example"]].example.shape) * hit["scale"]
            corners = turned_box(hit["y"], hit["x"], size, hit["angle"])
            boxes.append(np.hstack([np.tile(findings.planes[row_], (4, 1)), corners]))
            colour = "#" + bytes(COLOURS[classes.index(hit["label"]) % len(COLOURS)]).hex()
            colours.append(colour if accepted[row_] else plots.GREY)
        self.boxes = results.show(
            self.viewer, findings.source, "hits" if findings.scanned else "matches", Shapes,
            boxes[:_AT_ONCE], features=features[:_AT_ONCE].reset_index(drop=True),
            edge_color=colours[:_AT_ONCE] or "white", **_BOXES,
            text=_NAMES | {"visible": len(boxes) <= _MOST_NAMES},
        )  # fmt: skip
        for first in range(_AT_ONCE, len(boxes), _AT_ONCE):
            yield
            if self.current is not findings or len(self.boxes.data) != first:  # drawn anew since
                return
            some = slice(first, first + _AT_ONCE)
            placed = [findings.source.on_layer(box) for box in boxes[some]]
            self.boxes.add(placed, edge_color=colours[some], **_BOXES)
            self.boxes.features = features[: some.stop].reset_index(drop=True)
        self.boxes.selected_data.events.items_changed.connect(self._selection_changed)
        counts = ", ".join(f"{n} × {name}" for name, n in names.value_counts().items())
        self.dock.report(f"Found {counts or 'nothing'}{findings.extent}.", findings.unusual)

    def _selection_changed(self, *_: Any) -> None:
        if len(rows := self.selected()) == 1:
            self.explain(rows[0])

    def _clicked(self, event: Any) -> None:
        row_ = round(self.plot.getViewBox().mapSceneToView(event.scenePos()).x()) - 1
        if row_ in self._drawn and self.dock.is_open(self.boxes):
            self.boxes.selected_data = {self._drawn.index(row_)}
        if self.current is not None and 0 <= row_ < len(self.current.table):
            self.explain(row_)

    def explain(self, row_: int) -> None:
        findings = self.current
        assert findings is not None

        def work(run: Run) -> Iterator[tuple[Match, Array]]:
            match, corner = findings.explain(row_)
            yield match, corner + match.entries[["y", "x"]].to_numpy()

        self.dock.aside.start(work, lambda item: self._show_why(findings, row_, *item))

    def _show_why(self, findings: Findings, row_: int, match: Match, places: Array) -> None:
        hit, ranked = findings.table.iloc[row_], match.distances.sort_values("distance").head(200)
        self.distances.fill(
            {
                "class": ranked.label.tolist(),
                "example": ranked.example.tolist(),
                "distance": [f"{value:.3g}" for value in ranked.distance],
                "threshold": [f"{value * self.tolerance:.3g}" for value in ranked.threshold],
            }
        )
        verdict = (
            f"'{hit.label}'" if self.accepted()[row_] else f"unknown; nearest is '{hit.label}'"
        )
        good = (match.entries.mismatch <= 1).sum()
        self.why.say(
            f"Result {row_ + 1} is {verdict}, turned {round(hit.angle)}°. {good} of "
            f"{len(match.entries)} entries match (blue; red ones differ)."
        )
        if self.dock.still_open(findings.source):
            points = np.hstack([np.tile(findings.planes[row_], (len(places), 1)), places])
            share = (match.entries.mismatch.to_numpy()[:, None] - 0.5).clip(0, 1)
            colours = (1 - share) * [0.18, 0.61, 1, 1] + share * [1, 0.3, 0.15, 1]
            features = match.entries[["value", "mismatch"]]
            results.show_entries(
                self.viewer, findings.source, "matched entries", points, colours, features=features
            )

    def close_down(self) -> None:
        if self.boxes is not None:
            self.boxes.selected_data.events.items_changed.disconnect(self._selection_changed)
