"""A scanned plane's levels, tile by tile. What is not specimen enters no statistic."""

import numpy as np

from ...core.arrays import Array
from ...core.image import Image
from ...core.tiles import Grid, Window, grown, read_window
from ...morphology.intensity import normalise
from ...morphology.labelling import usable_pixels
from ...morphology.missing import CONTINUED, continue_outwards, flat_black
from ...morphology.statistics import statistics_in_tiles
from ...procedure.lowering import add_field
from ...procedure.plan import PIXELS, REGION, Plan
from ...procedure.steps.assembly import Usable
from ...procedure.steps.calibration import DARK_FIELD
from ...procedure.tiled import TiledRun


def black_is_background(example: Array) -> bool:
    """Whether an example holds flat black, or lies on a ground as dark as anything in it."""
    border = np.concatenate([example[0], example[-1], example[:, 0], example[:, -1]])
    low, high = float(example.min()), float(example.max())
    return bool(
        flat_black(example[..., None]).any() or np.median(border) - low < DARK_FIELD * (high - low)
    )


class Levels:
    """`plane` has one channel. The pixels outside its `valid` are seen, but not counted.

    NaN pixels are continued from their neighbours, so that they make no edge. So is a black
    surround, unless `black_is_background`.
    """

    def __init__(self, plane: Image, grid: Grid, black_is_background: bool) -> None:
        self._plane, self._grid, self._surround = plane, grid, None
        self._hides_black = not black_is_background
        self._whole = statistics_in_tiles(self._counted, grid)
        if self._whole.low <= 0:
            plan = Plan()
            plan.result = add_field(plan, PIXELS, plan.add(Usable(), PIXELS, REGION))
            self._surround = TiledRun(plan, Image(plane.pixels, "yxc"), grid)
            self._whole = statistics_in_tiles(self._counted, grid)

    def _field(self, window: Window, pixels: Array) -> Array | None:
        return self._surround.read(window) if self._surround else usable_pixels(pixels, None)

    def _counted(self, window: Window) -> Array:
        pixels = read_window(self._plane.pixels, window)
        masks = [self._field(window, pixels)]
        if self._plane.valid is not None:
            masks.append(read_window(self._plane.valid, window) != 0)
        counted = pixels[..., 0]
        for mask in masks:
            counted = counted if mask is None else np.where(mask, counted, np.nan)
        return counted

    def read(self, window: Window) -> Array:
        whole = self._surround is None and self._plane.pixels.dtype.kind != "f"
        outer, inner = grown(window, 0 if whole else 2 * CONTINUED, self._grid.shape)
        pixels = read_window(self._plane.pixels, outer)
        shown = self._field(outer, pixels) if self._hides_black else usable_pixels(pixels, None)
        return continue_outwards(normalise(pixels[..., 0], self._whole), shown)[inner]
