"""Files dropped on the viewer: images open as layers, and models, projects and results in docks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

MOST_IMAGES = 8  # of one file. More layers would bury the viewer.


def _paths(path: str | list[str]) -> list[Path]:
    return [Path(each) for each in ([path] if isinstance(path, str | Path) else path)]


def _is_a_model(path: Path) -> bool:
    return path.name.lower().endswith((".morph.json", ".gse.json"))


def _is_a_project(path: Path) -> bool:
    return path.suffix.lower() == ".morphlearn" and path.is_file()


def _is_results(path: Path) -> bool:
    from ..batch.names import STATE

    return ((path.parent if path.name == "report.html" else path) / STATE).is_dir()


def get_reader(path: str | list[str]) -> Callable[[Any], list[Any]] | None:
    from ..io.readers.zarr_stores import is_zarr

    paths = _paths(path)
    if all(_is_a_model(each) or _is_a_project(each) or _is_results(each) for each in paths):
        return _open_in_docks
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


def _open_in_docks(path: str | list[str]) -> list[tuple[None]]:
    import napari

    from ..gse.bank import Bank
    from ..models import load
    from .common.window import open_dock
    from .state.session import session_of
    from .viewer.workarounds import real_viewer

    viewer = real_viewer(napari.current_viewer())
    session = session_of(viewer)
    for file in _paths(path):
        if _is_a_model(file):
            session.add_run(file.name, model := load(file))
            open_dock(viewer, "GSE Recognition" if isinstance(model, Bank) else "Apply Procedure")
        elif _is_a_project(file):
            session.open(file)
            project = session.project
            marked = any(each.teaches_a_bank for each in project.images)
            is_bank = isinstance(project.model, Bank) if project.model else marked
            dock = open_dock(viewer, "GSE Training" if is_bank else "Gold Sample Optimizer")
            dock.attempt(dock.stepped)
        else:
            open_dock(viewer, "Review Results").open(file)
    return [(None,)]
