"""What the docks share: a scrolling body, one main button, a status line and a job."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakMethod, WeakSet

from magicgui import widgets as w
from napari.layers import Image, Layer
from psygnal import Signal
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication, QSizePolicy

from ... import warmup
from ...core.errors import MorphLearnError
from ...gse.bank import Bank
from ...models import Model, load_bank, load_procedure
from ...project.model import Run as ProjectRun
from ..state.session import session_of
from ..viewer import channels, layers, stacking
from ..viewer.workarounds import real_viewer
from .controls import Column, Text, allow, ask_to_open, ask_to_save, button, delayed, holding, row
from .image_panel import ImagePanel
from .job import Doing, ItemHandler, Job, Run, describe
from .picker import Picker
from .project_panel import ProjectPanel
from .window import OURS, CloseWatch, ScrollingBody, is_in_front, share_a_tab

# What a dock's controls show of a layer.
_SHOWN = (
    *("name", "scale", "translate", "rotate", "shear", "affine", "units", "blending"),
    *("data", "mode", "selected_label"),
)
_MAIN_STYLE = """
QPushButton { font-weight: bold; padding: 5px }
QPushButton:enabled { background: #2b6cc4; color: white }
QPushButton:enabled:hover { background: #3d7fd9 }
"""
PREPARING = "First use: preparing for this computer. It takes under a minute…"
REVIEWED = "review "  # starts the key of an image that Review Results shows
_open_docks: "WeakSet[Dock]" = WeakSet()


def _unless_collected(method: WeakMethod[Callable[[], None]], *_: Any) -> None:
    """The garbage collector may empty a closed dock's parts before Qt says that it is gone."""
    if (alive := method()) is not None:
        alive()


def _step(by: int, viewer: Any) -> None:
    """The keys are the viewer's, and go to the dock in front."""
    docks = [dock for dock in _open_docks if dock.viewer is real_viewer(viewer) and dock.in_front]
    for dock in sorted(
        docks, key=lambda dock: not dock.native.isAncestorOf(QApplication.focusWidget())
    )[:1]:
        dock.step(by)


class Dock(w.Container):
    """A subclass builds its controls, calls `lay_out`, and defines `missing` and `start`."""

    moved = Signal()  # to another image, perhaps in the same layer
    model_type: ClassVar[type[Model]]
    unchosen_channel: ClassVar[str | None] = "The model's"  # None if one must be chosen

    def __init__(self, viewer: Any, action: str, tooltip: str) -> None:
        super().__init__(labels=False)
        self.viewer = real_viewer(viewer)
        self.session, self.job = session_of(self.viewer), Job(self.native, self._ended)
        self.aside = Job(self.native, self._aside_ended)  # quick work that leaves the dock usable
        self._pickers: list[Picker] = []
        self._listening: list[tuple[Any, Any]] = []
        self._attached = self.refreshing = False
        self.main = button(action, lambda: self.attempt(self.start), tooltip)
        self.main.native.setStyleSheet(_MAIN_STYLE)
        self.stop = button("Stop", self.job.stop, "Stop, and keep what is done.")
        self.hint, self.status = Text(), Text()
        images = partial(stacking.images_in, self.viewer)
        self.image = self.picker(images, None, "The image to use.", name=self._image_name)
        self.image_panel = ImagePanel(self.viewer, self.image, self.action, self.unchosen_channel)
        self.image_panel.changed_meaning.connect(lambda: self.attempt(self._reading_changed))
        self.project_panel = ProjectPanel(self.session, self.attempt, self.status.say)
        self._image_key: str | None = None
        self.image.native.activated.connect(lambda _: self.show_image())
        self.models = self.picker(
            lambda: [item for item in self.session.project.runs[::-1] if self.takes(item)],
            None,
            "The models that were learnt or loaded in this window, newest first.",
        )
        self.models.changed.connect(self._model_picked)
        self.models.native.setPlaceholderText("(none yet)")
        self.load_button = button("Load…", self._ask_and_load, "Open a saved model.")
        self.save_button = button("Save…", self._ask_and_save, "Save the model as readable JSON.")

    def takes(self, item: ProjectRun) -> bool:
        return isinstance(item.model, self.model_type)

    def picker(
        self, offer: Callable[[], list[Any]], none: str | None, tooltip: str, **options: Any
    ) -> Picker:
        self._pickers.append(Picker(offer, none, tooltip, **options))
        self._pickers[-1].changed.connect(lambda: self.refresh())
        return self._pickers[-1]

    def _reading_changed(self) -> None:
        if self.session.entry_of(self.image.value):
            self.session.adopt(self.image.value)

    def _image_name(self, layer: Image) -> str:
        group = channels.channels_with(self.viewer.layers, layer)
        count = f" ({len(group)} channels)" if len(group) > 1 else ""
        return channels.image_name(group) + count

    def layer_picker(self, kinds: tuple[type[Layer], ...], none: str, tooltip: str) -> Picker:
        def offer() -> list[Layer]:
            own = [layer for layer in self.viewer.layers if isinstance(layer, kinds)][::-1]
            image = channels.channels_with(self.viewer.layers, self.image.value)
            return [x for x in own if not channels.is_result(x) and x not in image]

        return self.picker(offer, none, tooltip)

    def lay_out(self, *body: Any) -> None:
        """The body scrolls. The main button and the status stay in view below it."""
        self.body = Column(*body)
        self.body.margins = (0, 0, 4, 0)
        self.body.native.layout().addStretch(1)
        self._scroll = ScrollingBody(self.body.native)
        self.extend([holding(self._scroll), row(self.main, self.stop), self.hint, self.status])
        self.native.layout().setStretch(0, 1)
        self.native.layout().setSpacing(4)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.margins = (6, 2, 4, 4)
        self.native.setProperty(OURS, True)
        self._wanted = self.body.native
        self._scrolling = delayed(
            self.native, 50, lambda: self._scroll.ensureWidgetVisible(self._wanted, 0, 0)
        )
        self._later = delayed(self.native, 0, self.refresh)
        self.native_parent_changed.connect(self._reparented)
        for stop in self.job.abandon, self.aside.abandon, self.project_panel.stop:
            self.native.destroyed.connect(partial(_unless_collected, WeakMethod(stop)))
        self._attach()
        warmup.in_background()

    def scroll_to(self, widget: Any) -> None:
        """Bring a part that has just appeared into view, once Qt has laid it out."""
        self._wanted = widget.native
        self._scrolling.start()

    def listen(self, emitter: Any, callback: Callable[..., Any]) -> None:
        """Connect for as long as the dock is open."""
        emitter.connect(callback)
        self._listening.append((emitter, callback))

    def _attach(self) -> None:
        self._attached, events = True, self.viewer.layers.events
        for emitter in events.inserted, events.removed, events.moved, self.viewer.dims.events.order:
            self.listen(emitter, self._layers_changed)
        self.listen(events.inserted, self._inserted)
        self.listen(self.viewer.layers.events, self._layer_event)
        self.listen(self.session.chosen, self._models_changed)
        self.listen(self.session.shown, self._shown)
        self.listen(self.session.replaced, self._project_replaced)
        self.listen(self.session.images_changed, self._images_changed)
        self.listen(self.session.settings_changed, self._settings_replaced)
        self.listen(self.session.trouble, self._trouble)
        _open_docks.add(self)
        for key, by in ("PageDown", 1), ("PageUp", -1):
            self.viewer.bind_key(key, partial(_step, by), overwrite=True)
        self.project_changed()
        self._layers_changed()
        self.project_panel.refresh()
        if (chosen := self.session.project.chosen) in self.models.choices:
            with self.models.changed.blocked():
                self.models.value = chosen
        self.model_changed()

    def _detach(self) -> None:
        if self._attached:
            self.closing()
        self._attached = False
        self.job.abandon()
        self.aside.abandon()
        self.project_panel.stop()
        _open_docks.discard(self)
        while self._listening:
            emitter, callback = self._listening.pop()
            emitter.disconnect(callback)

    def _reparented(self, parent: Any = None) -> None:
        if self.native.parent() is None:
            self._detach()
            return
        if not self._attached:
            self._attach()
        QTimer.singleShot(0, self._watch_window)

    def _watch_window(self) -> None:
        if self._attached:
            self._watch = CloseWatch(self.native.window(), self.native, self.job.stop)
            share_a_tab(parent := self.native.parent())
            if hasattr(parent, "visibilityChanged"):
                parent.visibilityChanged.connect(lambda _: self._attached and self._later.start())

    def _layer_event(self, event: Any) -> None:
        if event.type in _SHOWN:
            self._later.start()

    def _inserted(self, event: Any) -> None:
        if stacking.covers(event.value, self.image.value):
            self.image.reset_choices()
            if event.value in self.image.choices:
                self.opened(event.value)

    def _layers_changed(self, _: Any = None) -> None:
        self.refresh()

    def _models_changed(self, item: ProjectRun) -> None:
        if self.takes(item):
            with self.models.changed.blocked():
                self.models.reset_choices()
                self.models.value = item
            self.model_changed()
            self.refresh()

    def _model_picked(self) -> None:
        """Every dock follows the choice."""
        if self.models.value is not None and not self.refreshing:
            self.session.choose(self.models.value)

    def _images_changed(self) -> None:
        self.project_panel.later.start()
        self._later.start()

    def _settings_replaced(self) -> None:
        self._image_key = None  # so that the image's painting is shown anew
        self.project_changed()

    def _trouble(self, message: str) -> None:
        self.status.say(message, alert=True)

    def _project_replaced(self) -> None:
        self.job.abandon()
        self.aside.abandon()
        self._image_key = None
        self.status.say("")
        self.project_changed()
        self.refresh()
        self.model_changed()

    def _shown(self, layer: Image) -> None:
        self.image.reset_choices()
        if layer in self.image.choices:
            with self.image.changed.blocked():
                self.image.value = layer
            self._image_key = None
            self.refresh()
            if self.in_front:
                self.attempt(self.stepped)

    @property
    def in_front(self) -> bool:
        """Whether the user is working in this dock, and not in one that shares its tab."""
        others = [d for d in _open_docks if d is not self and d.viewer is self.viewer]
        return is_in_front(self.native) or not any(is_in_front(d.native) for d in others)

    def _notice_a_move(self) -> None:
        layer = self.image.value
        key = layer and channels.key_of(layer)
        if key == self._image_key or (str(key).startswith(REVIEWED) and not self.in_front):
            return
        self._image_key = key
        if layer is not None:
            with suppress(MorphLearnError):  # the hint says why
                self.session.recognise(layer)
            self.session.put_away_all_but(layer)
        self.moved.emit()

    def step(self, by: int) -> None:
        """To the next image, or for -1 the one before."""
        self.attempt(lambda: self.project_panel.step(by))

    def stepped(self) -> None:
        """Another of the project's images is in view."""

    def project_changed(self) -> None:
        """Show the settings of a project that is new to this dock."""

    @property
    def model(self) -> Any:
        return self.models.value.model if self.models.value else None

    def refresh(self) -> None:
        """Bring the choices and the buttons up to date."""
        if not self._attached:
            return
        was, self.refreshing = self.refreshing, True
        try:
            for picker in self._pickers:
                picker.reset_choices()
        finally:
            self.refreshing = was
        self.image_panel.refresh()
        self._notice_a_move()
        self.project_panel.point_at(self.session.entry_of(self.image.value))
        self.project_panel.strip.setEnabled(not self.job.busy)
        try:
            missing = self.missing()
        except MorphLearnError as error:
            missing = str(error)
        allow(self.main, "Wait for the run to end, or stop it." if self.job.busy else missing)
        allow(self.stop, None if self.job.busy else "Nothing is running.")
        allow(self.save_button, None if self.model else "There is no model to save yet.")
        self.hint.say("" if self.job.busy else missing or "")

    def missing(self) -> str | None:
        """What the user has to do before the main button works."""
        raise NotImplementedError

    def start(self) -> None:
        raise NotImplementedError

    def begin(self) -> None:
        """Start at once, since another dock has handed over to this one."""
        if self.missing() is None and not self.job.busy:
            self.attempt(self.start)

    def opened(self, image: Image) -> None:
        """The picture that the user has just opened is the one that they see, and so mean."""
        self.image.value = image

    def by_the_paper(self) -> bool:
        """Whether the next run uses a paper's method."""
        return False

    def kernels_needed(self) -> str:
        """The part of `warmup` that the next run waits for."""
        return "banks" if self.model_type is Bank else "procedures"

    def model_changed(self) -> None:
        """Show the chosen model."""

    def finished(self, stopped: bool) -> None:
        """A run ended without an error."""

    def failed(self) -> None:
        """A run ended in an error."""

    def closing(self) -> None:
        """The dock is being removed."""

    def source(self) -> layers.Source:
        return layers.Source.of(self.viewer, self.image.value, self.image_panel.channel.choice)

    def show_image(self) -> None:
        """Bring the chosen image into view, so that the user sees what is done on it."""
        if self.image.value is not None:
            chosen = [picker.value for picker in self._pickers]
            stacking.bring_to_front(self.viewer, self.image.value, chosen)

    def is_open(self, layer: Layer | None) -> bool:
        return any(layer is other for other in self.viewer.layers)

    def still_open(self, source: layers.Source) -> bool:
        """Whether the layer that a result belongs on is still there."""
        if not (there := source.layer_in(self.viewer) is not None):
            self.status.say(f"'{source.name}' was closed, so its result is not shown.")
        return there

    def report(self, result: str, unusual: str) -> None:
        """Say what was found and, if the image is unlike the training ones, why."""
        warning = f" Check this result. The image is unusual ({unusual})." if unusual else ""
        self.status.say(result + warning if warning else result, alert=bool(unusual))

    def action(self, text: str, action: Callable[[], Any], tooltip: str) -> w.PushButton:
        return button(text, lambda: self.attempt(action), tooltip)

    def attempt(self, action: Callable[[], Any]) -> None:
        """Run a user's action. Whatever goes wrong ends in the status line."""
        try:
            action()
        except Exception as error:
            self.status.say(describe(error), alert=True)
        self.refresh()

    def run(
        self,
        work: Callable[[Run], Iterator[Any]],
        on_item: ItemHandler,
        doing: str,
        meanwhile: Callable[[], Any] = lambda: None,
    ) -> None:
        """Do the work off this thread. Text that it yields goes to the status line.

        If the work has to wait for its kernels, `meanwhile` gives an item to show first.
        """
        part = "papers" if self.by_the_paper() else self.kernels_needed()

        def when_compiled(run: Run) -> Iterator[Any]:
            if warmup.is_pending(part):
                yield Doing(PREPARING)
                yield meanwhile()
                if not run.wait_for_kernels(part):
                    return
                yield Doing(doing)
            yield from work(run)

        def deliver(item: Any) -> Iterator[None] | None:
            return (self.status.say if isinstance(item, str) else on_item)(item)

        self.status.say(Doing(doing))
        self.job.start(when_compiled, deliver)
        self.refresh()

    def _aside_ended(self, error: Exception | None, stopped: bool) -> None:
        if error is not None:
            self.status.say(describe(error), alert=True)
        self.refresh()

    def _ended(self, error: Exception | None, stopped: bool) -> None:
        if error is not None:
            self.status.say(describe(error), alert=True)
            self.attempt(self.failed)
            return
        if stopped:  # what the run last said still holds, unless that was what it was doing
            said = self.status.said
            self.status.say("Stopped." if isinstance(said, Doing) else f"Stopped. {said}")
        self.attempt(lambda: self.finished(stopped))

    def load(self, path: Path) -> None:
        model = load_bank(path) if self.model_type is Bank else load_procedure(path)
        self.session.add_run(path.name, model)
        self.status.say(f"Loaded {path.name}.")

    def _ask_and_load(self) -> None:
        if path := ask_to_open(self.native, "Load a model", self.model_type.FORMAT.suffix):
            self.attempt(lambda: self.load(path))

    def _ask_and_save(self) -> None:
        if path := ask_to_save(
            self.native, "Save the model", "model" + self.model_type.FORMAT.suffix
        ):
            self.attempt(lambda: self.status.say(f"Saved {self.model.save(path).name}."))
