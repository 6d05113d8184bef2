"""Layers on which the user marks places, linked to the project."""

from collections.abc import Sequence

from napari.layers import Labels, Layer, Points, Shapes

from ...core.annotation import Mark
from ...core.overlays import object_colours
from ...project.packing import empty_array
from ..state.links import MarksLink
from ..viewer.marks import marks_data, marks_style
from ..viewer.workarounds import assign, cyclic_colours
from .dock import Dock

_TOOLS = {Points: "add", Shapes: "add_rectangle", Labels: "paint"}
_NAMES = {
    ("marks", Shapes): "examples",
    ("marks", Points): "example points",
    ("marks", Labels): "painted examples",
    ("missed", Points): "missed",
}


def links_here(dock: Dock, role: str) -> list[MarksLink]:
    return [each for each in dock.session.link_of(MarksLink, dock.image.value) if each.role == role]


def marks_layer(
    dock: Dock, role: str, kind: type[Layer], name: str, marks: Sequence[Mark] = ()
) -> Layer:
    """The image's layer of this kind. A new one holds `marks`, and adds marks of class `name`."""
    session, source = dock.session, dock.source()
    for link in links_here(dock, role):
        if isinstance(link.layer, kind) and session.stage.is_lent(link.layer):
            return link.layer
    if kind is Labels:
        data, style = (
            empty_array(source.layout.shape, "u2"),
            {"colormap": cyclic_colours(object_colours())},
        )
    else:
        names = [f"class {m.key}" if isinstance(m.key, int) else str(m.key) for m in marks]
        data, style = marks_data(kind, marks, source), marks_style(kind, names, name)
    layer = session.stage.lend(dock.viewer, source, _NAMES[role, kind], kind, data, **style)
    link = session.link(MarksLink(dock.image.value, layer, role, marks))
    link.touched = False
    return layer


def show_marks(dock: Dock, role: str, name: str) -> Layer | None:
    """Bring all of the image's marks into view. Returns a layer that holds some."""
    links, entry = links_here(dock, role), dock.session.entry_of(dock.image.value)
    loose = [m for m in getattr(entry, role, ()) if not any(m in link.owns for link in links)]
    layers = [link.layer for link in links]
    for kind in Points, Shapes:
        if own := [mark for mark in loose if (mark.shape is None) == (kind is Points)]:
            layers.append(marks_layer(dock, role, kind, name, own))
    for layer in layers:
        assign(layer, visible=True)
    return layers[-1] if layers else None


def take_the_tool(dock: Dock, layer: Layer) -> None:
    dock.viewer.layers.selection.active, layer.visible = layer, True
    layer.mode = _TOOLS[type(layer)]
