"""One project for each viewer, kept in step with its layers and with the disk."""

import atexit
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from weakref import finalize, ref

from napari.layers import Image, Layer
from psygnal import Signal
from qtpy.QtCore import QEvent, QObject, QTimer

from ...core.errors import MorphLearnError
from ...core.image import MICROMETRES
from ...io.fingerprints import pixel_fingerprint
from ...models import Model
from ...project.images import of_image, reading_of, scale_of
from ...project.model import Project, Run
from ...project.records import BankRecipe, Origin, ProcedureRecipe, ProjectImage
from ..viewer import results
from ..viewer.channels import IN_PROJECT, channels_with, image_name, key_of
from ..viewer.pixels import PIXEL_SIZE, STACK_AXES, Z_STEP, image_of
from ..viewer.workarounds import assign, main_window
from .autosave import Autosave
from .links import Link, PaintingLink
from .stage import Stage

_INTERVAL = 1000  # ms between saves: the most that a crash loses
L = TypeVar("L", bound=Link)


class _Clock(QObject):
    """It lives as long as the viewer's window."""

    def __init__(self, window: Any, tick: Callable[[], None], closing: Callable[[], None]) -> None:
        super().__init__(window)
        self._closing, timer = closing, QTimer(self)
        timer.timeout.connect(lambda: tick())
        timer.start(_INTERVAL)
        window.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Close:
            self._closing()
        return False


class Session:
    replaced = Signal()  # there is another project
    images_changed = Signal()
    settings_changed = Signal()  # by something other than their own form
    classes_changed = Signal()
    chosen = Signal(object)  # a run was added, altered or chosen
    shown = Signal(object)  # the first layer of the image that is now alone in view
    trouble = Signal(str)

    def __init__(self, viewer: Any) -> None:
        self._viewer = ref(viewer)
        self.project = Project()
        self.autosave = Autosave(self.project, None, self.trouble.emit)
        self.stage = Stage(self._release)
        self.links: list[Link] = []
        self.thumbnails: dict[str, Any] = {}  # by fingerprint
        self._ids: dict[str, str] = {}  # of the project's images, by their layers' keys
        viewer.layers.events.removing.connect(self._removing)
        _Clock(main_window(viewer), self._tick, self.save)

    @property
    def viewer(self) -> Any:
        return self._viewer()

    # The project as a whole

    def _tick(self) -> None:
        self.catch_up()
        self.autosave.save_soon()

    def save(self) -> None:
        self.catch_up(everything=True)
        self.autosave.save_now()

    def save_as(self, path: Path) -> Path:
        self.catch_up(everything=True)
        saved = self.autosave.save_as(path)
        self.images_changed.emit()
        return saved

    def open(self, path: Path | None, unsaved: bool = False) -> None:
        """Go on with a project file, or for None with an empty one. The old one stays on disk."""
        self.save()
        project = Project.load(path) if path else Project()
        for link in list(self.links):
            self.unlink(link)
            self.stage.take_back(self.viewer, link.layer)
        for layer in self.viewer.layers:
            layer.metadata.pop(IN_PROJECT, None)
        self.autosave = Autosave(project, project.path, self.trouble.emit)
        project.path = None if unsaved else project.path
        self.project, self._ids = project, {}
        self.replaced.emit()
        self.images_changed.emit()
        self.classes_changed.emit()
        if project.chosen is not None:
            self.chosen.emit(project.chosen)
        taught = [each for each in project.images if each.painting or each.teaches_a_bank]
        for entry in taught + project.images:
            with suppress(MorphLearnError):  # the strip names those that are missing
                self.show(entry)
                break

    # Runs

    def add_run(
        self,
        title: str,
        model: Model,
        origin: Origin = Origin.LOADED,
        recipe: ProcedureRecipe | BankRecipe | None = None,
    ) -> None:
        self.choose(self.project.add_run(title, model, origin, recipe))

    def choose(self, run: Run) -> None:
        self.project.choose(run)
        self.chosen.emit(run)

    # Images

    def entry_of(self, layer: Image | None) -> ProjectImage | None:
        known = layer is not None and self._ids.get(key_of(layer))
        return next((each for each in self.project.images if each.id == known), None)

    def layer_of(self, entry: ProjectImage) -> Image | None:
        images = (layer for layer in self.viewer.layers if isinstance(layer, Image))
        return next((x for x in images if self._ids.get(key_of(x)) == entry.id), None)

    def recognise(self, layer: Image) -> ProjectImage | None:
        """The entry of an image that the project has, even if it was opened anew."""
        if (entry := self.entry_of(layer)) or not self.project.images:
            return entry
        image = image_of(channels_with(self.viewer.layers, layer))
        if (entry := self.project.lookup(image)) is None:
            return None
        if entry.scale and entry.scale.unit == MICROMETRES and scale_of(image) is None:
            layer.metadata[PIXEL_SIZE] = entry.scale.size
        if entry.stack_axes is not None:
            layer.metadata.setdefault(STACK_AXES, entry.stack_axes)
            if entry.z_step and "z" not in image.spacing:
                layer.metadata.setdefault(Z_STEP, entry.z_step)
        self._bind(layer, entry)
        return entry

    def adopt(self, layer: Image) -> ProjectImage:
        """Make a layer's image one of the project's, as it now is."""
        project, group = self.project, channels_with(self.viewer.layers, layer)
        known, image = self.recognise(layer), image_of(group)
        if known is None:
            entry = project.enter(of_image(image, image_name(group), project.blobs))
            project.at_hand[entry.id] = image
            self._bind(layer, entry)
        elif image.is_its_file or pixel_fingerprint(image) == known.fingerprint:
            entry = project.update(known, **reading_of(image))
            if known.file is None:
                project.at_hand[entry.id] = image
        else:
            now = dict(of_image(image, known.name, project.blobs))  # the layer's data have changed
            entry = project.update(
                known, **{n: now[n] for n in ("file", "pixels", "fingerprint", *reading_of(image))}
            )
            project.at_hand[entry.id] = image
        if entry != known:
            self.images_changed.emit()
        return entry

    def _bind(self, layer: Image, entry: ProjectImage) -> None:
        self._ids[key_of(layer)] = entry.id
        layer.metadata[IN_PROJECT] = True

    def update(self, layer: Image, **changes: Any) -> None:
        self.project.update(self.entry_of(layer) or self.adopt(layer), **changes)
        self.images_changed.emit()

    def show(self, entry: ProjectImage) -> None:
        """One image of the project, and nothing else."""
        self.catch_up()
        if (layer := self.layer_of(entry)) is not None:
            self.stage.hide_all_but(self.viewer, channels_with(self.viewer.layers, layer))
        else:
            key = f"{entry.id} {entry.fingerprint}"
            layer = self.stage.show(self.viewer, self.project.read(entry), entry.name, key)
            self._bind(layer, entry)
        self.shown.emit(layer)

    def put_away_all_but(self, layer: Image) -> None:
        """Hide the project's other images, with what lies on them."""
        self.catch_up()
        key, layers = key_of(layer), self.viewer.layers
        others = [x for x in layers if IN_PROJECT in x.metadata and key_of(x) != key]
        hidden = [channel for image in others for channel in channels_with(layers, image)]
        for link in (link for link in self.links if link.key != key):
            hidden += [link.layer, getattr(link, "region", None)]
        for each in layers:
            shared = each.metadata.get(results.SHARED) and each.metadata[results.OWNER] != key
            if shared or any(each is other for other in hidden):
                assign(each, visible=False)

    def remove(self, entry: ProjectImage) -> None:
        """Layers that are open stay, as the user's own."""
        for link in [link for link in self.links if self._ids.get(link.key) == entry.id]:
            self.stage.give_away(link.layer)
            self.unlink(link)
        if (layer := self.layer_of(entry)) is not None:
            layer.metadata.pop(IN_PROJECT, None)
        self.project.remove(entry)
        self.images_changed.emit()

    def forget_layers_of(self, entry: ProjectImage | None) -> None:
        """Its painting has been replaced, so the layers with the old one no longer speak for it."""
        for link in [link for link in self.links if entry and self._ids.get(link.key) == entry.id]:
            link.cut()
            self.links.remove(link)
            self.stage.give_away(link.layer)
        self.images_changed.emit()
        self.settings_changed.emit()

    # Links

    def link_of(self, kind: type[L], image: Image | None) -> list[L]:
        key = image is not None and key_of(image)
        return [link for link in self.links if isinstance(link, kind) and link.key == key]

    def link(self, link: L) -> L:
        """A layer speaks of one image, and an image has one painting."""
        for other in list(self.links):
            rival = (
                isinstance(link, PaintingLink)
                and isinstance(other, PaintingLink)
                and other.key == link.key
            )
            if rival or (other.layer is link.layer and type(other) is type(link)):
                self.unlink(other)
        self.links.append(link)
        return link

    def unlink(self, link: Link) -> None:
        self._pull(link)
        link.cut()
        self.links.remove(link)

    def catch_up(self, everything: bool = False) -> None:
        """Take in what has been drawn. Code may change a layer's array without any event."""
        for link in list(self.links):
            if link.touched or everything:
                self._pull(link)

    def _pull(self, link: Link) -> None:
        link.touched = False
        if self.viewer is None or key_of(link.image) != link.key:
            return
        with suppress(MorphLearnError):  # it does not lie on its image, as the dock's hint says
            if changes := link.changes(self.entry_of(link.image), self.viewer, self.project.blobs):
                self.update(link.image, **changes)

    def _release(self, layer: Layer, refilled: bool = True) -> None:
        """Take in all that depends on a layer, which is about to go or to be refilled."""
        for link in list(self.links):
            region = getattr(link, "region", None)
            if layer is link.image or layer is link.layer:
                self.unlink(link)
                for lent in (link.layer, region) if refilled and layer is link.image else ():
                    self.stage.take_back(self.viewer, lent)
            elif layer is region and isinstance(link, PaintingLink):
                self._pull(link)
                link.cover(link.coverage, None)
        if isinstance(layer, Image) and (entry := self.entry_of(layer)):
            del self._ids[key_of(layer)]
            if entry.file or entry.pixels:
                self.project.at_hand.pop(entry.id, None)

    def _removing(self, event: Any) -> None:
        """The work goes to disk first, since napari can crash when a layer is removed."""
        self._release(event.source[event.index], refilled=False)
        self.catch_up()
        self.autosave.save_now()


_sessions: dict[int, Session] = {}


def session_of(viewer: Any) -> Session:
    if id(viewer) not in _sessions:
        _sessions[id(viewer)] = Session(viewer)
        finalize(viewer, _sessions.pop, id(viewer)).atexit = False
    return _sessions[id(viewer)]


@atexit.register
def _save_all() -> None:
    for session in list(_sessions.values()):
        for signal in session.images_changed, session.trouble:
            signal.block()  # Qt may be gone
        session.save()
