"""Running a plan on a whole plane in memory."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from ..core.arrays import Array
from ..core.threads import shares, spread
from .chain import Chain, Splitting
from .plan import PIXELS, REGION, Node, Plan
from .steps.base import Step
from .steps.grey import Mix
from .steps.rule import Arm

_BRANCH = 0.02  # roughly, µs for one pixel of a few branches


def _whole(node: Node, inputs: list[Any]) -> Array:
    return node.step.run(*inputs)


def execute(
    nodes: Sequence[Node],
    values: dict[str, Any],
    run: Callable[[Node, list[Any]], Any] = _whole,
    kept: Collection[str] = (),
) -> None:
    """Add each node's output to `values`. An input is dropped after its last use, unless `kept`."""
    last_use = {name: node for node in nodes for name in node.inputs}
    for node in nodes:
        values[node.output] = run(node, [values[name] for name in node.inputs])
        for name in set(node.inputs):
            if last_use[name] is node and name not in kept:
                del values[name]


def run_plan(plan: Plan, pixels: Array, region: Array | None = None) -> Array:
    return run_to(plan, [plan.result], pixels, region)[plan.result]


def run_to(
    plan: Plan, names: Collection[str], pixels: Array, region: Array | None
) -> dict[str, Any]:
    """Nodes that do not depend on one another, such as those of two branches, run side by side."""
    values: dict[str, Any] = {PIXELS: pixels, REGION: region}
    nodes = plan.leading_to(*names)
    if not any(isinstance(node.step, Arm) for node in nodes) or shares(pixels.size * _BRANCH) < 2:
        execute(nodes, values, kept=names)
        return values
    depths = dict.fromkeys(values, 0)
    for node in nodes:
        depths[node.output] = 1 + max(depths[name] for name in node.inputs)
    waves = [
        [node for node in nodes if depths[node.output] == n + 1]
        for n in range(max(depths.values()))
    ]
    last_wave = {name: wave for wave in waves for node in wave for name in node.inputs}

    def run(node: Node) -> Array:
        return _whole(node, [values[name] for name in node.inputs])

    for wave in waves:
        results = spread(run, wave)
        for name in [name for name in values if last_wave.get(name) is wave and name not in names]:
            del values[name]
        values |= zip((node.output for node in wave), results)
    return values


def run_steps(steps: Sequence[Step], image: Array) -> Array:
    """The result of steps that follow one another."""
    plan = Plan()
    plan.result = plan.add_steps(steps)[-1]
    return run_plan(plan, image)


def run_stages(
    plan: Plan, pixels: Array, region: Array | None
) -> Iterator[tuple[Chain | Splitting, Step, Array]]:
    values: dict[str, Any] = {PIXELS: pixels, REGION: region}
    for chain, step, name in plan.stages:
        for node in plan.leading_to(name, known=values):
            values[node.output] = _whole(node, [values[source] for source in node.inputs])
        yield chain, step, values[name]


def run_grey(steps: Sequence[Step], levels: Array) -> Array:
    """The result of steps that start from calibrated levels."""
    plan = Plan()
    plan.result = plan.add_grey(steps or [Mix()])[-1]
    return run_plan(plan, levels)
