"""Measuring a z-stack's levels as a whole, so that its empty planes stay empty."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..core.image import Image
from ..core.threads import spread
from ..core.tiles import Grid
from ..measurement.unusual import stack_blocks
from ..morphology.exposure import STACK_PLANES
from ..morphology.statistics import ImageStatistics, statistics_in_tiles
from .plan import Plan
from .steps.assembly import Settled
from .steps.base import StatisticsStep
from .steps.calibration import Calibrate
from .tiled import TiledRun


def _statistics(plan: Plan, name: str, volume: Image) -> ImageStatistics:
    """Each plane gives its extremes, and a share of its sampled rows."""
    grid, count = Grid(volume.label_shape[-2:]), volume.label_shape[0]
    thinning = -(-count // STACK_PLANES)

    def of_plane(z: int) -> ImageStatistics:
        run = TiledRun(replace(plan, result=name), volume.plane((z,)), grid)
        own = statistics_in_tiles(run.read, grid)
        return ImageStatistics(own.rows[z % thinning :: thinning].copy(), own.low, own.high)

    planes = spread(of_plane, range(count))
    rows = np.concatenate([each.rows for each in planes])
    return ImageStatistics(rows, min(p.low for p in planes), max(p.high for p in planes))


def settled(plan: Plan, scene: Image) -> Plan:
    """The plan for each plane of a scene. In a z-stack, no step then measures a plane by itself."""
    if not scene.is_volume:
        return plan
    plan = replace(plan, nodes=dict(plan.nodes))
    for name, node in plan.nodes.items():
        if isinstance(step := node.step, Calibrate):
            work = step.matched_to(stack_blocks(scene)[: max(1, len(step.channels) - 1)])
        elif isinstance(step, StatisticsStep):
            whole = _statistics(plan, node.inputs[0], scene)
            work = partial(type(step).function, whole=whole, **step.arguments())
        else:
            continue
        plan.nodes[name] = replace(node, step=Settled(own=step, work=work))
    return plan
