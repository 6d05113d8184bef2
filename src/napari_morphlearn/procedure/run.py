"""Running a plan on a whole plane in memory."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from threading import Condition
from typing import Any

from ..core.arrays import Array
from ..core.threads import shares, spread, thread_count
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
    arms = plan.leading_to(*(node.output for node in nodes if isinstance(node.step, Arm)))
    early = {node.output for node in arms}
    rest = [node for node in nodes if node.output not in early]
    _side_by_side(arms, values, {*names, *(name for node in rest for name in node.inputs)})
    execute(rest, values, kept=names)
    return values


def _side_by_side(nodes: Sequence[Node], values: dict[str, Any], kept: Collection[str]) -> None:
    """Each core takes the first node whose inputs are there, and so mostly follows one branch."""
    waiting, uses, changed = (
        list(nodes),
        Counter(n for node in nodes for n in node.inputs),
        Condition(),
    )

    def take() -> Node | None:
        with changed:
            while waiting:
                for at, node in enumerate(waiting):
                    if all(name in values for name in node.inputs):
                        return waiting.pop(at)
                changed.wait()
        return None

    def work(_: int) -> None:
        try:
            while node := take():
                result = _whole(node, [values[name] for name in node.inputs])
                with changed:
                    values[node.output] = result
                    for name in node.inputs:
                        uses[name] -= 1
                        if not uses[name] and name not in kept:
                            del values[name]
                    changed.notify_all()
        finally:
            with changed:
                waiting.clear()  # after an error, the others stop too
                changed.notify_all()

    spread(work, range(thread_count()))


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
