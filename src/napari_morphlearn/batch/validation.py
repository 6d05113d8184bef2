"""Proving a model on good and bad images: its escapes and false rejects, at every tolerance."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from ..core.axes import StackMeaning
from ..core.errors import MorphLearnError
from ..core.image import Image
from ..core.margins import MARGIN
from ..core.records import FilePath
from ..core.threads import spread, thread_count
from ..core.words import counted
from ..gse.match import Angles
from ..io.provenance import MAX_TOLERANCE, MIN_TOLERANCE, TrainingImage
from ..models import Model
from ..procedure.model import Procedure
from ..procedure.relations import inside
from .options.inputs import Input, find_inputs
from .options.settings import InputSettings
from .per_image.analysis import analyse, angles_for, response_to
from .per_image.pictures import overlay
from .per_image.related import Others
from .per_image.task import read_for
from .reporting.validation_report import Case, write_validation

CONFIDENCE = 0.95
TRAINING = "a training image"
_PAST = 1.1  # how far past the weakest and the strongest response the curve's ends lie
_WORST = 6  # pictures of each kind
_INPUTS = InputSettings()


def interval(count: int, total: int) -> tuple[float, float]:
    """Clopper and Pearson's, for the share that `count` is of `total`. It is never too narrow."""
    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(count, total - count + 1, tail) if count else 0
    high = betaincinv(count + 1, total - count, 1 - tail) if count < total else 1
    return float(low), float(high)


@dataclass(frozen=True)
class Viewing:
    """How the images are read, and where in them the model looks."""

    settings: InputSettings = _INPUTS
    angles: Angles | None = None
    within: Procedure | None = None
    margin: float = MARGIN

    def check(self, model: Model) -> None:
        Others(self.within, self.margin).check(model)
        angles_for(model, self.angles)

    def image(self, model: Model, source: Input) -> Image:
        return inside(read_for(model, self.settings, source), self.within, self.margin)


@dataclass(frozen=True, eq=False)
class Validation:
    """What `validate` finds. ``print(validation)`` gives the counts at the model's tolerance.

    An image is rejected if the model reports any object in it. An escape is a bad image that is
    not rejected, and a false reject a good one that is.

    Attributes
    ----------
    model : Procedure or Bank
    images : pandas.DataFrame
        A row an image: `file`, `series`, `truth`, `response`, `rejected`, `unusual`, `left_out`.
    curve : pandas.DataFrame
        A row for each `tolerance` that gives other counts, with their 95 % intervals.
    """

    model: Model
    _rows: pd.DataFrame  # with the responses at a tolerance of 1
    _viewing: Viewing

    @property
    def _counted(self) -> pd.DataFrame:
        return self._rows[self._rows["left_out"] == ""]

    @property
    def images(self) -> pd.DataFrame:
        response = self._rows["response"] * self.model.tolerance
        rejected = (response >= 1).astype("boolean").mask(response.isna())
        table = self._rows.assign(response=response, rejected=rejected)
        return table[["file", "series", "truth", "response", "rejected", "unusual", "left_out"]]

    def at(self, tolerance: float) -> dict[str, Any]:
        """A row of `curve`."""
        bad = (self._counted["truth"] == "bad").to_numpy()
        rejected = self._counted["response"].to_numpy() * tolerance >= 1
        row: dict[str, Any] = {"tolerance": tolerance}
        for name, truth, wrong in (
            ("escape", "bad", ~rejected[bad]),
            ("false_reject", "good", rejected[~bad]),
        ):
            count, total = int(wrong.sum()), len(wrong)
            low, high = interval(count, total)
            row |= {f"{name}s": count, truth: total, f"{name}_rate": count / total}
            row |= {f"{name}_low": low, f"{name}_high": high}
        return row

    @cached_property
    def curve(self) -> pd.DataFrame:
        responses = self._counted["response"]
        steps = np.unique(responses[responses > 0]) if responses.any() else np.ones(1)
        edges = np.concatenate([steps[:1] / _PAST**2, steps, steps[-1:] * _PAST**2])
        between = (edges[:-1] * edges[1:]) ** -0.5
        tolerances = np.unique(between.clip(MIN_TOLERANCE, MAX_TOLERANCE)).tolist()
        return pd.DataFrame(map(self.at, tolerances))

    @property
    def best_tolerance(self) -> float:
        """Where the two rates add up to least. Of equals, that with the fewest escapes."""
        errors = (self.curve["escape_rate"] + self.curve["false_reject_rate"]).round(9)
        return float(self.curve["tolerance"][errors == errors.min()].iloc[-1])

    @property
    def tuned_here(self) -> bool:
        """Whether the model's tolerance was chosen on any of these images."""
        return bool(self._counted["fingerprint"].isin(self.model.tuned_on).any())

    def picked(self, tolerance: float) -> Self:
        """With a `model` that has this tolerance, and remembers that it was chosen here."""
        known = dict.fromkeys([*self.model.tuned_on, *self._counted["fingerprint"]])
        return replace(self, model=self.model.changed(tolerance=tolerance, tuned_on=tuple(known)))

    def sentences(self) -> list[str]:
        now = self.at(self.model.tolerance)
        said = [
            f"{title}: {now[f'{name}s']} of {now[truth]} {truth} images ({CONFIDENCE:.0%} "
            f"interval {now[f'{name}_low']:.1%} to {now[f'{name}_high']:.1%})."
            for title, name, truth in (
                ("Escapes", "escape", "bad"),
                ("False rejects", "false_reject", "good"),
            )
        ]
        said.append(f"The tolerance is {self.model.tolerance:.4g}.")
        if self.tuned_here:
            said.append(
                "It was chosen on the same images, so these counts are too hopeful. "
                "Prove it on new ones."
            )
        left_out = self._rows["left_out"]
        if count := int((left_out == TRAINING).sum()):
            said.append(f"Left out: {counted(count, 'training image')}.")
        if self.model.provenance is None:
            said.append("The model does not know its training images: keep them out yourself.")
        if count := int((~left_out.isin(["", TRAINING])).sum()):
            said.append(f"Left out: {counted(count, 'image')} that could not be run.")
        if len(unusual := self._counted[self._counted["unusual"] != ""]):
            good = int((unusual["truth"] == "good").sum())
            said.append(
                f"{good} good and {len(unusual) - good} bad images are unusual. They are counted "
                "by their response here, but a folder run gives them the verdict 'check'."
            )
        return said

    def __str__(self) -> str:
        return " ".join(self.sentences())

    def _worst(self, truth: str) -> list[Case]:
        own = self._counted[self._counted["truth"] == truth]
        rows = own.sort_values("response", ascending=truth == "bad", kind="stable").head(_WORST)

        def case(row: dict[Any, Any]) -> Case:
            source, viewing = Input(Path(row["file"]), row["series"]), self._viewing
            image, response = (
                viewing.image(self.model, source),
                row["response"] * self.model.tolerance,
            )
            planes = analyse(self.model, image, viewing.settings.channel, viewing.angles)
            picture = overlay(self.model, image, max(planes, key=lambda p: p.response or 0))
            return Case(source.name, response, (response >= 1) != (truth == "bad"), picture)

        return spread(case, rows.to_dict("records"))

    def write(self, folder: FilePath) -> Path:
        """Write ``validation.html``, ``validation.csv`` and ``curve.csv``. Returns the page."""
        return write_validation(
            Path(folder), self.model, self.sentences(), self.images, self.curve,
            self.at(self.model.tolerance), self._worst("bad"), self._worst("good"),
        )  # fmt: skip


def _row(model: Model, viewing: Viewing, item: tuple[str, Input]) -> dict[str, Any]:
    truth, source = item
    row = {"file": str(source.path), "series": source.series, "truth": truth}
    row |= {"unusual": "", "left_out": "", "fingerprint": ""}
    try:
        image = viewing.image(model, source)
        seen = model.channels_of(image, viewing.settings.channel)
        row["fingerprint"] = TrainingImage.of(image).fingerprint
        if model.learnt_from(image) or model.learnt_from(seen):
            return row | {"left_out": TRAINING, "response": np.nan}
        unseen = viewing.within is not None and not np.any(image.valid)
        row["unusual"] = "no part was found" if unseen else model.unusual(seen)
        return row | {"response": response_to(model, seen, viewing.angles)}
    except MorphLearnError as error:
        return row | {"left_out": str(error), "response": np.nan}


def validating(
    model: Model, good: FilePath, bad: FilePath, viewing: Viewing
) -> Iterator[str | Validation]:
    """Yield the progress in words, and last the result. See `validate`."""
    viewing.check(model)
    found = {
        truth: find_inputs([Path(path)]).inputs for truth, path in (("good", good), ("bad", bad))
    }
    _check_both_kinds({truth for truth, inputs in found.items() if inputs}, "")
    items = [(truth, each) for truth, inputs in found.items() for each in inputs]
    rows, row_of = list[dict[str, Any]](), partial(_row, model.with_tolerance(1), viewing)
    while len(rows) < len(items):
        yield f"{len(rows)} of {len(items)} images…"
        rows += spread(row_of, items[len(rows) : len(rows) + 2 * thread_count()])
    table = pd.DataFrame(rows)
    used, left_out = table[table["left_out"] == ""], table["left_out"][table["left_out"] != ""]
    _check_both_kinds(
        set(used["truth"]), f" to count ({left_out.iloc[0]})" if len(left_out) else ""
    )
    in_both = used[used.groupby("fingerprint")["truth"].transform("nunique") > 1]
    if len(in_both):
        raise MorphLearnError(
            f"{in_both['file'].iloc[0]} is among both the good and the bad images."
        )
    yield Validation(model, table, viewing)


def _check_both_kinds(present: set[str], why: str) -> None:
    for truth in "good", "bad":
        if truth not in present:
            raise MorphLearnError(f"There are no {truth} images{why}.")


def validate(
    model: Model,
    good: FilePath,
    bad: FilePath,
    *,
    angles: Angles | None = None,
    within: Procedure | None = None,
    margin: float = MARGIN,
    channel: int | str = _INPUTS.channel,
    pixel_size: float = _INPUTS.pixel_size,
    axes: str = _INPUTS.axes,
    stack: StackMeaning = _INPUTS.stack,
    z_step: float = _INPUTS.z_step,
) -> Validation:
    """Measure how often a model passes bad images, and rejects good ones.

    Parameters
    ----------
    model : Procedure or Bank
    good, bad : path
        Two folders of images. Those that the model learnt from are left out.
    angles, within, margin, channel, pixel_size, axes, stack, z_step
        As for `apply_to_files`.

    Returns
    -------
    Validation

    Examples
    --------
    >>> np.save("good", samples.pellet(1, 0, 0)[0]), np.save("bad", samples.pellet(2, 1, 0)[0])
    (None, None)
    >>> procedure = ml.evolve(*samples.pellet(pits=0), patience=8)
    >>> ml.validate(procedure, "good.npy", "bad.npy").images.rejected.tolist()
    [False, True]
    """
    viewing = Viewing(InputSettings.among(locals()), angles, within, margin)
    last = deque(validating(model, good, bad, viewing), maxlen=1)[0]
    assert isinstance(last, Validation)
    return last
