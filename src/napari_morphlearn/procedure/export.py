"""A procedure as a Python script that needs only standard scientific libraries.

The script holds the very functions that the steps call, so its pixels are the same. Only the
compiled operators are swapped, for their plain twins.
"""

import ast
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from ..colour import colours
from ..errors import MorphLearnError
from ..io import pixels
from ..io.images import TIFFS
from ..morphology import objects, plain, surveys
from .labelling import restrict
from .mask_steps import Split, fused
from .procedure import Chain, Procedure
from .step import ObjectRule, Step, SurveyStep

_IMPORTS = {
    "np": "import numpy as np",
    "cv2": "import cv2",
    "ndimage": "from scipy import ndimage",
    "Image": "from PIL import Image",
    "ImageOps": "from PIL import ImageOps",
    "cache": "from functools import cache",
    "NamedTuple": "from typing import NamedTuple",
}
_MAIN = """
if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(f"Usage: python {{sys.argv[0]}} INPUT OUTPUT.tif [CHANNEL]")
    source, target = map(Path, sys.argv[1:3])
    if target.exists() and target.samefile(source):
        sys.exit("The output would overwrite the input.")
    if source.suffix.lower() in {tiffs}:
        with tifffile.TiffFile(source) as tiff:
            opened = tiff_pixels(tiff.series[0], tiff.asarray())
    else:
        opened = picture_pixels(source)
    stack = for_model(opened, {channels}, int(sys.argv[3]) if sys.argv[3:] else None)
    labels = np.array([apply(plane) for plane in stack.reshape(-1, *stack.shape[-3:])])
    tifffile.imwrite(target, labels.reshape(stack.shape[:-1]), photometric="minisblack")
"""


class _Library:
    """The source of some functions, and of all that they use."""

    def __init__(self) -> None:
        self.imports = {"import sys", "from pathlib import Path", "import tifffile", _IMPORTS["np"]}
        self.constants: dict[str, str] = {}
        self.sources: dict[str, str] = {}

    def use(self, thing: Callable[..., Any]) -> str:
        """Include a function or class, and return the name to call it by."""
        thing = inspect.unwrap(plain.TWINS.get(thing, thing))
        if (name := thing.__name__) in self.sources:
            return name
        self.sources[name] = ""
        tree = ast.parse(inspect.getsource(thing))
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                node.returns = None
            elif isinstance(node, ast.arg):
                node.annotation = None
            elif isinstance(node, ast.AnnAssign):
                node.annotation = ast.Name("object")
        scope = vars(inspect.getmodule(thing))
        local = {n.arg for n in ast.walk(tree) if isinstance(n, ast.arg)} | {
            n.id
            for n in ast.walk(tree)
            if isinstance(n, ast.Name) and isinstance(getattr(n, "ctx", None), ast.Store)
        }
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id in scope and node.id not in local:
                node.id = self._resolve(node.id, scope[node.id])
        self.sources[name] = ast.unparse(tree)
        return name

    def _resolve(self, name: str, value: Any) -> str:
        if value is MorphLearnError:
            return "ValueError"
        if isinstance(value, int | float):
            self.constants[name] = f"{name} = {value!r}"
        elif name in _IMPORTS or isinstance(value, ModuleType):
            self.imports.add(_IMPORTS[name])
        else:
            return self.use(value)
        return name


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
    return f"({', '.join(map(_literal, value))})" if isinstance(value, tuple) else repr(value)


def _call(step: Step, library: _Library, given: str = "image") -> str:
    name, arguments = library.use(type(step).function), [given]
    if isinstance(step, SurveyStep):
        arguments.append(f"{library.use(surveys.survey)}({given})")
    if isinstance(step, ObjectRule):
        arguments += [name, f"holes={step.holes}", f"moments={step.moments}"]
        name = library.use(objects.filter_objects)
    arguments += [f"{key}={_literal(value)}" for key, value in step.arguments().items()]
    return f"{name}({', '.join(arguments)})"


def _chain_lines(procedure: Procedure, chain: Chain, library: _Library) -> list[str]:
    lines = [f"image = plane = {_call(chain.channel, library, 'pixels')}"]
    for step in fused(chain.body):
        lines += [f"# {step}", f"image = {_call(step, library)}"]
    lines.append(f"image = {library.use(restrict)}(image, plane, None)")
    if not procedure.instances:
        return [*lines, f"labels[image > 0] = {chain.label}", ""]
    split = isinstance(chain.steps[-1], Split)
    parts = "image" if split else f"{library.use(objects.label)}(image)[1]"
    return [*lines, f"labels[:] = {library.use(objects.number_in_reading_order)}({parts})"]


def as_script(procedure: Procedure) -> str:
    library, count = _Library(), procedure.channels
    body = [
        '"""Labels for one plane: (row, column), or (row, column, channel)."""',
        "pixels = np.atleast_3d(pixels)",
        f"pixels = {library.use(colours)}(pixels)"
        if count == 1
        else f"pixels = pixels[..., :{count}]",
        f"labels = np.zeros(pixels.shape[:2], np.{procedure.dtype})",
    ]
    if any(
        chain.channel.index is not None or chain.channel.minus is not None
        for chain in procedure.chains
    ):
        body += [
            f"if pixels.shape[-1] < {count}:",
            f'    raise ValueError("It needs {count} channels.")',
        ]
    for chain in reversed(procedure.chains):
        body += _chain_lines(procedure, chain, library)
    for reader in pixels.tiff_pixels, pixels.picture_pixels, pixels.for_model:
        library.use(reader)
    size = procedure.pixel_size
    header = [
        '"""A learnt morphological procedure. Usage: python SCRIPT.py INPUT OUTPUT.tif [CHANNEL]',
        "",
        "It needs numpy, scipy, opencv-python-headless, pillow, tifffile and imagecodecs.",
        *(
            [f"It expects pixels of {size[0]:g} x {size[1]:g} um, and does not rescale."]
            if size
            else []
        ),
        '"""',
        "",
        *sorted(library.imports, key=lambda line: (line.startswith("from"), line)),
    ]
    parts = [
        "\n".join(header),
        "def apply(pixels):\n"
        + "\n".join(f"    {line}".rstrip() for line in [*body, "return labels"]),
        "# The operators, and the reading of files.\n" + "\n".join(library.constants.values()),
        *library.sources.values(),
        _MAIN.format(tiffs=TIFFS, channels=count).strip(),
    ]
    return "\n\n\n".join(parts) + "\n"
