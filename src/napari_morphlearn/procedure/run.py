"""Running a plan on a whole plane in memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..core.arrays import Array
from .chain import Chain
from .plan import PIXELS, REGION, Node, Plan
from .steps.base import Step


def _whole(node: Node, inputs: list[Any]) -> Array:
    return node.step.run(*inputs)


def execute(
    nodes: Sequence[Node], values: dict[str, Any], run: Callable[[Node, list[Any]], Any] = _whole
) -> None:
    """Add each node's output to `values`. An input is dropped after its last use."""
    last_use = {name: node for node in nodes for name in node.inputs}
    for node in nodes:
        values[node.output] = run(node, [values[name] for name in node.inputs])
        for name in set(node.inputs):
            if last_use[name] is node:
                del values[name]


def run_plan(plan: Plan, pixels: Array, region: Array | None = None) -> Array:
    values = {PIXELS: pixels, REGION: region}
    execute(plan.leading_to(plan.result), values)
    return values[plan.result]  # type: ignore[return-value]


def run_steps(steps: Sequence[Step], image: Array) -> Array:
    """The result of steps that follow one another."""
    plan = Plan()
    plan.result = plan.add_steps(steps)[-1]
    return run_plan(plan, image)


def run_stages(
    plan: Plan, pixels: Array, region: Array | None
) -> Iterator[tuple[Chain, Step, Array]]:
    values: dict[str, Any] = {PIXELS: pixels, REGION: region}
    for chain, step, name in plan.stages:
        for node in plan.leading_to(name, values):
            values[node.output] = _whole(node, [values[source] for source in node.inputs])
        yield chain, step, values[name]
