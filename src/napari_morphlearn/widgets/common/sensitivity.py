"""The one slider that sets how readily a dock's model reports objects."""

import math
from collections.abc import Callable

from magicgui import widgets as w

from ...io.provenance import MAX_TOLERANCE, MIN_TOLERANCE
from ...models import Model
from .controls import Column, delayed, row
from .dock import Dock

_STEPS, _REACH = 100, 4  # the slider's steps each way, and the factor at its end
_TIP = "The model's tolerance, which is saved with it. It is 1 after learning; higher finds more."


class Sensitivity(Column):
    """`settled` is called once the user has stopped moving it, and the model has followed."""

    def __init__(self, dock: Dock, settled: Callable[[], None]) -> None:
        super().__init__()
        self.dock, self._settled = dock, settled
        self.slider = w.Slider(min=-_STEPS, max=_STEPS, readout=False, tooltip=_TIP)
        self.number = w.FloatSpinBox(
            value=1, min=MIN_TOLERANCE, max=MAX_TOLERANCE, step=0.01, tooltip=_TIP
        )
        self.number.native.setKeyboardTracking(False)
        self.number.max_width = 96
        self.append(row("Sensitivity", self.slider, self.number))
        self._moved = delayed(self.native, 120, lambda: dock.attempt(self._commit))
        self.slider.changed.connect(self._slid)
        self.number.changed.connect(lambda: self._moved.start())
        self.visible = False

    def _slid(self, steps: int) -> None:
        self.number.value = _REACH ** (steps / _STEPS)

    def _commit(self) -> None:
        if self.dock.job.busy:
            self._moved.start()
        elif self.dock.model is not None:
            self.adopt(self.dock.model.with_tolerance(self.number.value))
            self._settled()

    def adopt(self, model: Model) -> None:
        """Put a model with another tolerance in the place of the chosen one."""
        run = self.dock.models.value
        run.model = model
        self.dock.session.choose(run)

    def show_model(self) -> None:
        model = self.dock.model
        self.visible = model is not None
        if model is not None:
            self._moved.stop()
            with self.number.changed.blocked(), self.slider.changed.blocked():
                self.number.value = model.tolerance
                steps = round(_STEPS * math.log(model.tolerance, _REACH))
                self.slider.value = min(max(steps, -_STEPS), _STEPS)
