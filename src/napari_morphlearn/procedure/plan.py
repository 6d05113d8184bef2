"""The execution plan: a procedure, lowered to one ordered list of steps with named inputs.

Whole-image runs, tiles, `stages`, the search's cache and export all read a plan. None of them
knows how a procedure's parts fit together; `lower` alone does.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from .chain import Chain
from .steps import assembly
from .steps.base import Step
from .steps.grey import Channel
from .steps.mask import Morph, MorphRun

PIXELS, REGION = "pixels", "region"  # a plan's inputs: channel-last pixels, and a mask or None


@dataclass(frozen=True)
class Node:
    """`output` is the name of what `step` makes of the values that are named in `inputs`."""

    inputs: tuple[str, ...]
    step: Step
    output: str


@dataclass
class Plan:
    """Nodes in an order in which they can run, by their outputs' names.

    `result` names the labels. `stages` names the image after each of a procedure's own steps.
    """

    nodes: dict[str, Node] = field(default_factory=dict)
    result: str = PIXELS
    stages: list[tuple[Chain, Step, str]] = field(default_factory=list)
    _names: dict[tuple[Step, tuple[str, ...]], str] = field(default_factory=dict)

    def add(self, step: Step, *inputs: str) -> str:
        """The name of this step's result. The same work is planned only once."""
        fresh = f"{step.step}_{len(self.nodes) + 1}"
        name = self._names.setdefault((step, inputs), fresh)
        if name == fresh:
            self.nodes[name] = Node(inputs, step, name)
        return name

    def add_steps(self, steps: Sequence[Step], source: str = PIXELS) -> list[str]:
        """Plan steps that follow one another. Returns `source`, and the name after each step.

        Consecutive erosions and dilations share one padding, so each of those is planned together
        with the ones before it.
        """
        names, morphs = [source], list[Morph]()
        for step in steps:
            if isinstance(step, Morph):
                morphs.append(step)
                together = MorphRun.model_construct(parts=tuple(morphs))
                names.append(self.add(together, names[-len(morphs)]))
            else:
                morphs = []
                names.append(self.add(step, names[-1]))
        return names

    def leading_to(self, name: str, known: Collection[str] = ()) -> list[Node]:
        """In order, the nodes that must run to make this value from the `known` ones."""
        wanted, nodes = {name}, []
        for node in reversed(self.nodes.values()):
            if node.output in wanted and node.output not in known:
                wanted.update(node.inputs)
                nodes.append(node)
        return nodes[::-1]


def lower(chains: Sequence[Chain], channels: int, instances: bool, dtype: str) -> Plan:
    plan, masks = Plan(), []
    for chain in chains:
        check = assembly.ExpectChannels(count=channels, grey_will_do=chain.channel == Channel())
        names = plan.add_steps([chain.channel, *chain.body], plan.add(check, PIXELS))
        plan.stages += zip([chain] * len(chain.steps), chain.steps, names[-len(chain.steps) :])
        usable = plan.add(assembly.Usable(), names[1], REGION)
        if chain.steps[-1].gives == "objects":
            plan.result = plan.add(assembly.Number(), names[-1], usable)
            return plan
        masks.append(plan.add(assembly.Restrict(), names[-1], usable))
    if instances:
        plan.result = plan.add(assembly.Number(), plan.add(assembly.Connect(), masks[0]), usable)
    else:
        values = tuple(chain.label for chain in chains)
        plan.result = plan.add(assembly.PaintClasses(values=values, dtype=dtype), *masks)
    return plan
