"""A plan as a Python script that needs only standard scientific libraries.

The script holds the very functions that the steps call, so its pixels are the same. Only the
compiled operators are swapped, for their plain twins.
"""

from typing import Any

import numpy as np

from ..core.records import PixelSize
from ..morphology.exposure import Reference, sample_blocks
from ..morphology.objects import MAX_CLASSES, filter_objects
from ..morphology.statistics import statistics_of
from .bundling import Bundle
from .plan import PIXELS, REGION, Node, Plan
from .script_files import label_file
from .steps.base import ObjectRule, StatisticsStep
from .steps.calibration import Calibrate

_MAIN = """
if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(f"Usage: python {{sys.argv[0]}} INPUT OUTPUT.tif [CHANNEL]")
    try:
        {label_file}(apply, sys.argv[1:], {channels}, {names!a}, {pixel_size}, {stacks})
    except (OSError, ValueError) as error:
        sys.exit(f"Error: {{error}}")
"""


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray):
        if value.dtype != bool:
            return f"np.array({value.tolist()}, int).reshape(-1, 2)"
        radius = len(value) // 2
        y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
        if radius > 2 and np.array_equal(value, y * y + x * x <= radius * (radius + 0.7)):
            span = f"-{radius}:{radius + 1}"
            return f"(np.mgrid[{span}, {span}] ** 2).sum(0) <= {radius} * {radius + 0.7}"
        return f"np.array({value.astype(int).tolist()}, bool)"
    if isinstance(value, list):
        return "[\n" + "".join(f"        {_literal(item)},\n" for item in value) + "    ]"
    if isinstance(value, tuple) and not isinstance(value, Reference):
        return f"({', '.join(map(_literal, value))}{',' if len(value) == 1 else ''})"
    return repr(value)


def _call(node: Node, bundle: Bundle) -> str:
    step, arguments = node.step, list(node.inputs)
    name = bundle.use(type(step).function)
    if isinstance(step, StatisticsStep):
        arguments.append(f"{bundle.use(statistics_of)}({node.inputs[0]})")
    if isinstance(step, Calibrate):
        bundle.use(Reference)
        own = f"{bundle.use(sample_blocks)}({', '.join(node.inputs)})"
        arguments.append(f"{own} if blocks is None else blocks")
    if isinstance(step, ObjectRule):
        arguments += [name, f"holes={step.holes}", f"moments={step.moments}"]
        name = bundle.use(filter_objects)
    arguments += [f"{key}={_literal(value)}" for key, value in step.arguments().items()]
    return f"{name}({', '.join(arguments)})"


def as_script(
    plan: Plan, channels: int, names: tuple[str, ...], pixel_size: PixelSize | None, stacks: bool
) -> str:
    """`stacks` says whether z-stacks need no more than one exposure for all their planes."""
    bundle = Bundle({PIXELS, REGION, *plan.nodes, "apply", "blocks", "sys", "error"})
    body = [
        '"""Labels for one plane: (row, column), or (row, column, channel).',
        "",
        '`blocks` sample the z-stack that it is a plane of."""',
        f"{PIXELS} = np.atleast_3d({PIXELS})",
    ]
    for node in plan.leading_to(plan.result):
        body += [f"# {node.step}", f"{node.output} = {_call(node, bundle)}"]
    tagged = plan.nodes[plan.result].step.gives == "classes"
    body.append(f"return {plan.result} // {MAX_CLASSES}" if tagged else f"return {plan.result}")
    main = _MAIN.format(
        stacks=stacks,
        label_file=bundle.use(label_file),
        channels=channels,
        names=names,
        pixel_size=pixel_size,
    )
    header = [
        '"""A learnt morphological procedure. Usage: python SCRIPT.py INPUT OUTPUT.tif [CHANNEL]',
        "",
        "It needs numpy, scipy, opencv-python-headless, pillow, tifffile and imagecodecs.",
    ]
    if pixel_size:
        height, width = pixel_size
        header.append(
            f"It expects pixels of {height:g} x {width:g} um, and refuses a file with others."
        )
    imports = sorted(bundle.imports | {"import sys"}, key=lambda n: (n.startswith("from"), n))
    parts = [
        "\n".join([*header, '"""', "", *imports]),
        f"def apply({PIXELS}, {REGION}=None, blocks=None):\n"
        + "\n".join(f"    {line}" for line in body),
        "# The operators, and the reading of files.\n" + "\n".join(bundle.constants),
        *bundle.sources,
        main.strip(),
    ]
    return "\n\n\n".join(parts) + "\n"
