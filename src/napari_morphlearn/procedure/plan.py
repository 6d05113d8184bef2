"""The execution plan: a procedure, lowered to one ordered list of steps with named inputs.

Whole-image runs, tiles, `stages`, the search's cache and export all read a plan. None of them
knows how a procedure's parts fit together; `lowering` alone does.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from .chain import Chain, Splitting
from .steps.base import Step
from .steps.grey import Mix, Threshold
from .steps.mask import Morph, MorphRun
from .steps.rule import Arm
from .steps.scaling import ToCoarse, ToFine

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
    `scores` names the levels that each class's threshold gets, beside that threshold as learnt.
    `usable` names the pixels that count, and `classes` each pixel's class before any splitting. If
    there is one, `mask` names what is split, and `seams` where.

    A plan that is for keeping has the `floors` of the scores, and the `attraction` for seeds.
    The values named in `coarse` are on a grid that is `shrink` times coarser than the image's.
    """

    nodes: dict[str, Node] = field(default_factory=dict)
    result: str = PIXELS
    stages: list[tuple[Chain | Splitting, Step, str]] = field(default_factory=list)
    scores: list[tuple[str, Threshold]] = field(default_factory=list)
    usable: str = REGION
    classes: str = ""
    mask: str = ""
    seams: str = ""
    floors: list[str] = field(default_factory=list)
    attraction: str = ""
    shrink: int = 1
    coarse: set[str] = field(default_factory=set)
    _names: dict[tuple[Step, tuple[str, ...]], str] = field(default_factory=dict)

    def add(self, step: Step, *inputs: str) -> str:
        """The name of this step's result. The same work is planned only once."""
        fresh = f"{step.step}_{len(self.nodes) + 1}"
        name = self._names.setdefault((step, inputs), fresh)
        if name == fresh:
            self.nodes[name] = Node(inputs, step, name)
            stays_coarse = inputs[0] in self.coarse and not isinstance(step, ToFine)
            if stays_coarse or isinstance(step, ToCoarse):
                self.coarse.add(name)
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

    def leading_to(self, *names: str, known: Collection[str] = ()) -> list[Node]:
        """In order, the nodes that must run to make these values from the `known` ones."""
        wanted, nodes = set(names), []
        for node in reversed(self.nodes.values()):
            if node.output in wanted and node.output not in known:
                wanted.update(node.inputs)
                nodes.append(node)
        return nodes[::-1]

    def add_grey(self, steps: Sequence[Step], levels: str = PIXELS) -> list[str]:
        """Plan steps that start from calibrated levels, perhaps by way of branches.

        Returns the name after each step.
        """

        def filtered(filters: Sequence[Step]) -> list[str]:
            mixed = bool(filters) and isinstance(filters[0], Mix)
            return self.add_steps(filters if mixed else [Mix(), *filters], levels)

        branches = [step for step in steps if isinstance(step, Arm)]
        if not branches:
            return filtered(steps)[-len(steps) :]
        names = [self.add(branch, filtered(branch.filters)[-1]) for branch in branches]
        add_up, *rest = steps[len(branches) :]
        return names + self.add_steps(rest, self.add(add_up, *names))
