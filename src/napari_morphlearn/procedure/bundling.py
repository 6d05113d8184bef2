"""Gathering the source of some functions, and of all that they use, for a standalone script."""

import ast
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..core.errors import MorphLearnError
from ..core.words import numbered_names
from ..morphology.reference import TWINS

_IMPORTS = {
    "np": "import numpy as np",
    "cv2": "import cv2",
    "ndimage": "from scipy import ndimage",
    "Image": "from PIL import Image",
    "cache": "from functools import cache",
    "lru_cache": "from functools import lru_cache",
    "partial": "from functools import partial",
    "Path": "from pathlib import Path",
    "ImageSequence": "from PIL import ImageSequence",
    "ElementTree": "from xml.etree import ElementTree",
    **{name: f"import {name}" for name in ("imagecodecs", "re", "struct", "tifffile")},
    "NamedTuple": "from typing import NamedTuple",
}


class Bundle:
    """Functions, classes and constants of many modules, in one namespace.

    Things are told apart by their module too. One whose name is taken gets a number.
    """

    def __init__(self, reserved: set[str]) -> None:
        self.imports = {_IMPORTS["np"]}
        self.constants: list[str] = []
        self.sources: list[str] = []
        self._names: dict[tuple[Any, ...], str] = {}
        self._taken = reserved | set(_IMPORTS)

    def use(self, thing: Callable[..., Any]) -> str:
        """Include a function or class, and return the name to call it by."""
        thing = inspect.unwrap(TWINS.get(thing, thing))
        key = thing.__module__, thing.__qualname__
        if key in self._names:
            return self._names[key]
        tree = ast.parse(inspect.getsource(thing))
        definition = tree.body[0]
        assert isinstance(definition, ast.FunctionDef | ast.ClassDef)
        definition.name = self._new_name(key, thing.__name__)
        _strip_annotations(tree)
        scope, local = vars(inspect.getmodule(thing)), _local_names(tree)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id in scope and node.id not in local:
                node.id = self._resolve(node.id, scope[node.id])
        self.sources.append(ast.unparse(tree))
        return definition.name

    def _new_name(self, key: tuple[Any, ...], wanted: str) -> str:
        name = next(name for name in numbered_names(wanted, "{}{}") if name not in self._taken)
        self._taken.add(name)
        self._names[key] = name
        return name

    def _resolve(self, name: str, value: Any) -> str:
        if value is MorphLearnError:
            return "ValueError"
        if isinstance(value, int | float | str | tuple | dict):
            if (key := (name, repr(value))) not in self._names:
                self.constants.append(f"{self._new_name(key, name)} = {value!r}")
            return self._names[key]
        if name in _IMPORTS or isinstance(value, ModuleType):
            self.imports.add(_IMPORTS[name])
            return name
        return self.use(value)


def _strip_annotations(tree: ast.AST) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.AnnAssign):
            node.annotation = ast.Name("object", ast.Load())


def _local_names(tree: ast.Module) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names
