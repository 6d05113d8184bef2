"""Files dropped on the viewer: images open as layers, and models in their docks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

MOST_IMAGES = 8  # of one file. More layers would bury the viewer.


def _paths(path: str | list[str]) -> list[Path]:
    return [Path(each) for each in ([path] if isinstance(path, str | Path) else path)]


def _is_a_model(path: Path) -> bool:
    return path.name.lower().endswith((".morph.json", ".gse.json"))


def get_reader(path: str | list[str]) -> Callable[[Any], list[Any]] | None:
    from ..io.readers.zarr_stores import is_zarr

    paths = _paths(path)
    if all(map(_is_a_model, paths)):
        return _open_models
    return _open_images if all(each.is_file() or is_zarr(each) for each in paths) else None


def _open_images(path: str | list[str]) -> list[Any]:
    """Of several images in a file, the first is on top and the others are hidden."""
    from napari.utils.notifications import show_warning

    from ..io.images import series_names
    from .viewer.opening import file_layers

    layers: list[Any] = []
    for file in _paths(path):
        names = series_names(file)
        if len(names) > MOST_IMAGES:
            show_warning(
                f"The file holds {len(names)} images, and the first {MOST_IMAGES} are opened. "
                "A MorphLearn dock's Open button offers them all."
            )
        for name in names[MOST_IMAGES - 1 :: -1]:
            shown = {"visible": name == names[0]}
            layers += [(data, style | shown, kind) for data, style, kind in file_layers(file, name)]
    return layers


def _open_models(path: str | list[str]) -> list[tuple[None]]:
    import napari

    from ..models import load
    from ..procedure.model import Procedure
    from .common.window import open_dock
    from .state import models_of
    from .viewer.workarounds import real_viewer

    viewer = real_viewer(napari.current_viewer())
    for file in _paths(path):
        model = load(file)
        models_of(viewer).add(file.name, model)
        dock = "Apply Procedure" if isinstance(model, Procedure) else "GSE Recognition"
        open_dock(viewer, dock)
    return [(None,)]
