"""A results folder, open for reading and correcting."""

import secrets
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from ...core.errors import MorphLearnError
from ...core.records import FilePath
from ...models import Model, load
from ..names import STATE
from ..options.inputs import Input, find_inputs
from ..per_image.recording import labels_on_disk
from ..per_image.related import as_it_ran
from ..per_image.task import BatchSpec, Task, process, source_fingerprint
from ..reporting.tables import images_table, objects_table, write_tables
from ..storage.records import ImageRecord, Setup
from ..storage.workspace import Workspace, source_of
from .review import ImageReview


def is_results_folder(path: Path) -> bool:
    return (path / STATE).is_dir()


class Results:
    """A folder that `apply_to_files` or ``morphlearn apply`` has written.

    Attributes
    ----------
    images, objects : pandas.DataFrame
        The rows of ``images.csv`` and ``objects.csv``. Sort `images` by `doubt` to find the results
        that most need a look.
    model : Procedure or Bank
        That of the last run.

    Examples
    --------
    >>> image, gold = samples.subjective("rectangle")
    >>> np.save("part.npy", image)
    >>> _ = ml.apply_to_files(ml.evolve(image, gold, patience=1), "part.npy", "results")
    >>> results = ml.Results.open("results")
    >>> results.review(0).delete([1])
    >>> results.images[["objects", "model_objects", "corrected"]].values.tolist()
    [[0, 1, True]]
    """

    def __init__(self, workspace: Workspace) -> None:
        self.folder, self._workspace = workspace.folder, workspace
        self.model_named = cache(lambda name: load(self.folder / Path(name).name))
        self.on_change: Callable[[int], object] = lambda _: self.write_tables()  # of a row
        self.reload()

    @classmethod
    def open(cls, folder: FilePath) -> Self:
        """Open the folder, or the one that holds this file."""
        path = Path(folder)
        workspace = Workspace(path.parent if path.is_file() else path)
        if not is_results_folder(workspace.folder):
            raise MorphLearnError(f"{path} is not a results folder: it has no {STATE} in it.")
        if not workspace.runs():
            raise MorphLearnError(
                f"{path} holds no model. Run the model into it again; corrections are kept."
            )
        if workspace.has_moved():
            with workspace.lock():
                workspace.follow_a_move()
        return cls(workspace)

    def reload(self) -> None:
        """Take in what other runs have added."""
        self._setups = self._workspace.setups()
        places = self._workspace.places().items()
        self._places = [
            (key, p) for key, p in places if self._workspace.record(p).run in self._setups
        ]
        self._records = [self._workspace.record(place) for _, place in self._places]
        self.setup = self._setups[self._workspace.runs()[-1]["run"]]
        self._forget_tables()

    def _forget_tables(self) -> None:
        for name in "images", "objects":
            vars(self).pop(name, None)

    @cached_property
    def images(self) -> pd.DataFrame:
        return images_table(self._records, self._setups)

    @cached_property
    def objects(self) -> pd.DataFrame:
        return objects_table(self._records, self._setups)

    @property
    def model(self) -> Model:
        return self.model_named(self.setup.model)

    def write_tables(self) -> pd.DataFrame:
        """Write the tables and the report again, and return the rows of ``images.csv``."""
        return write_tables(self._workspace)

    def sources(self) -> list[Path]:
        """The files of its images, each once."""
        return list(dict.fromkeys(source_of(key)[0] for key, _ in self._places))

    def accepted(self) -> list[int]:
        """The rows of the images that someone has accepted."""
        return [
            row
            for row, each in enumerate(self._records)
            if each.review.accepted and not each.failure
        ]

    def row_of(self, row: int) -> pd.DataFrame:
        return images_table([self._records[row]], self._setups)

    def _record(self, row: int) -> ImageRecord:
        """As it is now, perhaps after another run."""
        record = self._workspace.record(self._places[row][1])
        if record.run not in self._setups:
            self._setups = self._workspace.setups()
        return record

    def _saved(self, row: int) -> None:
        self._records[row] = self._record(row)
        self._forget_tables()
        self.on_change(row)

    def _input(self, row: int) -> Input:
        if row not in range(len(self._places)):
            raise MorphLearnError(
                f"There is no row {row}: the folder has {len(self._places)} images."
            )
        path, series = source_of(self._places[row][0])
        found = find_inputs([path], results_too=True).inputs
        if (source := next((each for each in found if each.series == series), None)) is None:
            raise MorphLearnError(f"{path.name} no longer holds the image '{series}'.")
        return source

    def review(self, row: int) -> ImageReview:
        """Open the image in this row of `images`, to see its result or to correct it."""
        source, place = self._input(row), self._places[row][1]
        record = self._record(row)
        if record.failure:
            raise MorphLearnError(record.failure)
        setup = self._setups[record.run]
        if source_fingerprint(source, secrets.token_hex()) != record.source:
            raise MorphLearnError(
                f"{source.name} has changed since it was run. Run it again first."
            )
        if record.labels is not None and labels_on_disk(place) != record.labels:
            record = self._run_again(row, source, setup)
        model = self.model_named(record.review.model or setup.model)
        model = as_it_ran(model, record.review, setup)
        return ImageReview(self._workspace, place, source, model, setup, lambda: self._saved(row))

    def revert(self, row: int) -> None:
        """Drop all corrections of an image for good, and run the model on it again."""
        source, place = self._input(row), self._places[row][1]
        run = self._record(row).run
        setup = self._setups[run]
        with self._workspace.lock():
            ImageRecord(labels=labels_on_disk(place)).save(place.record)
        self._run_again(row, source, setup)
        for path in place.models_labels, place.objects:
            path.unlink(missing_ok=True)

    def _run_again(self, row: int, source: Input, setup: Setup) -> ImageRecord:
        spec = BatchSpec(self.model_named(setup.model), setup, self._workspace, secrets.token_hex())
        record = process(spec, Task(source, self._places[row][1])).record
        self._saved(row)
        if record.failure:
            raise MorphLearnError(record.failure)
        return record
