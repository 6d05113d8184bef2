"""A model file dropped on the viewer opens in its dock."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


def get_reader(path: str | list[str]) -> Callable[[Any], list[tuple[None]]] | None:
    names = [path] if isinstance(path, str | Path) else path
    known = all(str(name).lower().endswith((".morph.json", ".gse.json")) for name in names)
    return _open if known else None


def _open(path: str | list[str]) -> list[tuple[None]]:
    import napari

    from ..models import load
    from ..procedure.model import Procedure
    from .common.window import open_dock
    from .state import models_of
    from .viewer.workarounds import real_viewer

    viewer = real_viewer(napari.current_viewer())
    for name in [path] if isinstance(path, str | Path) else path:
        model = load(name)
        models_of(viewer).add(Path(name).name, model)
        dock = "Apply Procedure" if isinstance(model, Procedure) else "GSE Recognition"
        open_dock(viewer, dock)
    return [(None,)]
