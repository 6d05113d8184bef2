"""A project: images, what the user says about them, and the models that were learnt from that."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Self, TypeVar

from ..batch.options.inputs import find_inputs, located
from ..batch.storage.workspace import now
from ..core.annotation import Coverage
from ..core.errors import MorphLearnError
from ..core.image import Image, ImageLike, as_image, as_overlay
from ..core.overlays import class_colour
from ..core.records import FilePath
from ..core.words import numbered_names
from ..evolution.data.samples import GoldSample
from ..evolution.search import Snapshot, search_samples
from ..evolution.settings import SearchSettings
from ..gse.bank import Bank
from ..io.fingerprints import pixel_fingerprint
from ..io.images import read
from ..models import Model, model_bytes, model_from
from ..procedure.model import Procedure
from . import banks
from .images import as_read, of_file, of_image, painting_of, problem_with, read_entry
from .packing import Blobs, Packed, keep
from .records import (
    PROJECT,
    BankOptions,
    BankRecipe,
    Origin,
    PaintedClass,
    ProcedureRecipe,
    ProjectImage,
    Relations,
    StoredPainting,
    StoredProject,
    StoredRun,
)
from .storage import read_project, write_project

_GONE_ON_FROM = 2  # of the last runs, beside the chosen one
M = TypeVar("M", Procedure, Bank)


@dataclass(eq=False)
class Run:
    """A model of a project. One that was loaded or edited has no `recipe`."""

    title: str
    model: Model
    origin: Origin = Origin.LOADED
    recipe: ProcedureRecipe | BankRecipe | None = None
    date: str = field(default_factory=now)

    @property
    def name(self) -> str:
        return self.title


class Project:
    """A study that can be saved, and taken up again in napari, in Python or by the command.

    Attributes
    ----------
    images : list of ProjectImage
    classes : dict
        By painted label value, each class's `name` and `colour`.
    runs : list
        Each has a `title`, a `date` and a `model`.
    model : Procedure, Bank or None
        That of the chosen run.
    path : pathlib.Path or None
        Where it was last saved or loaded.

    Examples
    --------
    >>> image, gold = samples.subjective("rectangle")
    >>> project = ml.Project()
    >>> _ = project.paint(project.add(image), gold)
    >>> procedure = project.learn()
    >>> ml.Project.load(project.save("study")).learn() == procedure
    True
    """

    def __init__(self) -> None:
        self.images: list[ProjectImage] = []
        self.classes: dict[int, PaintedClass] = {}
        self.settings, self.channel = SearchSettings(), ""
        self.bank_options = BankOptions()
        self.runs: list[Run] = []
        self.chosen: Run | None = None
        self.relations: dict[str, Relations] = {}
        self.path: Path | None = None
        self.blobs: Blobs = {}
        self.at_hand: dict[str, Image] = {}  # by their ids, images that need not be read again
        self._keys: dict[int, tuple[Model, str]] = {}

    @property
    def model(self) -> Model | None:
        return self.chosen.model if self.chosen else None

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Open a project file. This never runs code from it. See `problems` for its images."""
        project, source = cls(), Path(path)
        stored, project.blobs = read_project(source)
        project.path, project.images = located(source), list(stored.images)
        project.classes, project.bank_options = dict(stored.classes), stored.bank_options
        project.settings, project.channel = stored.settings, stored.channel
        project.relations = dict(stored.relations)
        project.runs = [
            Run(run.title, project._model_at(run.model), run.origin, run.recipe, run.date)
            for run in stored.runs
        ]
        project.chosen = None if stored.chosen is None else project.runs[stored.chosen]
        return project

    def save(self, path: FilePath | None = None) -> Path:
        """Write the project, whole or not at all, and return its path. ``.morphlearn`` is added."""
        if (target := Path(path) if path else self.path) is None:
            raise MorphLearnError("The project has no file yet. Give a path.")
        if target.suffix.lower() != PROJECT.suffix:
            target = Path(f"{target}{PROJECT.suffix}")
        write_project(target, self.stored(), self.blobs)
        self.path = located(target)
        return target

    def stored(self) -> StoredProject:
        """The project as it now stands, which later changes do not touch."""
        runs = [
            StoredRun(
                title=r.title,
                model=self.key_of(r.model),
                origin=r.origin,
                date=r.date,
                recipe=r.recipe,
            )
            for r in self.runs
        ]
        return StoredProject(
            images=tuple(self.images),
            classes=dict(self.classes),
            settings=self.settings,
            channel=self.channel,
            bank_options=self.bank_options,
            runs=tuple(runs),
            chosen=self.runs.index(self.chosen) if self.chosen else None,
            relations=dict(self.relations),
        )

    def key_of(self, model: Model) -> str:
        if id(model) not in self._keys:
            self._keys[id(model)] = model, keep(model_bytes(model), self.blobs)
        return self._keys[id(model)][1]

    def _model_at(self, key: str) -> Model:
        known = next((model for model, own in list(self._keys.values()) if own == key), None)
        model = known or model_from(self.blobs[key], self.path or Path("The project"))
        self._keys[id(model)] = model, key
        return model

    def _as(self, kind: type[M], key: str) -> M:
        if not isinstance(model := self._model_at(key), kind):
            raise MorphLearnError(
                "The project is damaged: a run goes on from another kind of model."
            )
        return model

    def find(self, image: ProjectImage | str) -> ProjectImage:
        """An image as it now stands, by an earlier state of it, its id or its name."""
        key = image if isinstance(image, str) else image.id
        for each in self.images:
            if key in (each.id, each.name):
                return each
        raise MorphLearnError(f"The project has no image '{getattr(image, 'name', image)}'.")

    def update(self, image: ProjectImage | str, **changes: object) -> ProjectImage:
        before = self.find(image)
        self.images[self.images.index(before)] = changed = before.changed(**changes)
        return changed

    def enter_all(self, entries: Sequence[ProjectImage]) -> list[ProjectImage]:
        """Add those images that the project does not have. Returns the project's own for each."""

        def identity(entry: ProjectImage) -> tuple[str, str]:
            return (entry.file, entry.series) if entry.file else ("", entry.fingerprint)

        known, taken = (
            {identity(each): each for each in self.images},
            {each.name for each in self.images},
        )
        for entry in entries:
            if identity(entry) not in known:
                taken.add(name := next(n for n in numbered_names(entry.name) if n not in taken))
                self.images.append(known.setdefault(identity(entry), entry.changed(name=name)))
        return [known[identity(entry)] for entry in entries]

    def enter(self, entry: ProjectImage) -> ProjectImage:
        return self.enter_all([entry])[0]

    def lookup(self, image: Image) -> ProjectImage | None:
        """The entry of an image with the same file or, without one, the same pixels."""
        if image.is_its_file and image.source is not None:
            place = str(located(image.source)), image.series
            return next((each for each in self.images if (each.file, each.series) == place), None)
        if not (own := [each for each in self.images if each.file is None]):
            return None
        fingerprint = pixel_fingerprint(image)
        return next((each for each in own if each.fingerprint == fingerprint), None)

    def add(self, image: ImageLike | FilePath, name: str = "image") -> ProjectImage:
        """Add a file, an `Image` or an array. Of a file, only its path and fingerprint are kept."""
        if isinstance(image, str | PathLike):
            return self.enter(of_image(read(image), name, self.blobs))
        entry = self.enter(of_image(seen := as_image(image), name, self.blobs))
        if entry.file is None:
            self.at_hand[entry.id] = seen
        return entry

    def add_folder(self, folder: FilePath) -> list[ProjectImage]:
        """Add every image under a folder."""
        found = find_inputs([Path(folder)]).inputs
        return self.enter_all([of_file(each.path, each.series) for each in found])

    def remove(self, image: ProjectImage | str) -> None:
        """Take an image and its painting out. Its file stays."""
        self.images.remove(entry := self.find(image))
        self.at_hand.pop(entry.id, None)

    def read(self, image: ProjectImage | str) -> Image:
        """An image's pixels. One that is missing or has changed raises an error that names it."""
        said = self.find(image) if isinstance(image, str) else image
        now_at = next((each for each in self.images if each.id == said.id), said)  # if relinked
        return as_read(said, self.at_hand.get(said.id) or read_entry(now_at, self.blobs))

    def problems(self) -> dict[str, str]:
        """By name, the images that are "missing" or have "changed". Their paintings are kept."""
        return {each.name: problem for each in self.images if (problem := problem_with(each))}

    def relink(self, image: ProjectImage | str, path: FilePath) -> None:
        """Say where an image now is, or accept that it has changed. Other missing images that lie
        beside it, unchanged, are found too."""
        entry = self.find(image)
        shape = read(path, entry.series, axes=entry.axes).label_shape
        if entry.painting and entry.painting.labels.shape != shape:
            raise MorphLearnError(
                f"{Path(path).name} has the shape {shape}, but the painting of '{entry.name}' has "
                f"the shape {entry.painting.labels.shape}."
            )
        found = of_file(Path(path), entry.series)
        self.update(entry, file=found.file, fingerprint=found.fingerprint, pixels=None)
        self.at_hand.pop(entry.id, None)
        for other in self.images:
            if other.file and not Path(other.file).exists():
                moved = other.changed(
                    file=str(located(Path(path)).with_name(Path(other.file).name))
                )
                if problem_with(moved) is None:
                    self.update(other, file=moved.file)

    def paint(
        self, image: ProjectImage | str, gold: ImageLike, where: ImageLike | None = None
    ) -> ProjectImage:
        """Give an image its gold, as for `evolve`. An empty one says that the image is clean."""
        entry = self.find(image)
        labels = GoldSample.checked(self.read(entry), gold, where).gold
        region = None
        if where is not None:
            region = Packed.of(as_overlay(where, labels.shape, "region") != 0, self.blobs)
        coverage = Coverage.WHOLE if region is None else Coverage.REGION
        painting = StoredPainting(
            labels=Packed.of(labels, self.blobs), coverage=coverage, region=region
        )
        clean = region is None and not painting.labels.tiles
        return self.update(entry, painting=None if clean else painting, clean=clean)

    def name_class(self, label: int, name: str) -> None:
        """Call a painted label value by a name, in the models that are learnt from now on."""
        if (name := name.strip()) and any(
            c.name == name for n, c in self.classes.items() if n != label
        ):
            raise MorphLearnError(f"Another class is already called '{name}'.")
        self.classes[label] = self.class_of(label).changed(name=name)

    def class_of(self, label: int) -> PaintedClass:
        return self.classes.get(label) or PaintedClass(colour=class_colour(label))

    def styled(self, procedure: Procedure) -> Procedure:
        """With the names and colours that the project has for its classes."""
        chains = [
            chain.changed(**dict(self.classes[chain.label]))
            if chain.label in self.classes
            else chain
            for chain in procedure.chains
        ]
        return procedure if tuple(chains) == procedure.chains else procedure.changed(chains=chains)

    def add_run(
        self, title: str, model: Model, origin: Origin, recipe: ProcedureRecipe | BankRecipe | None
    ) -> Run:
        taken = {run.title for run in self.runs}
        free = next(name for name in numbered_names(title) if name not in taken)
        self.runs.append(Run(free, model, origin, recipe))
        self.choose(self.runs[-1])
        return self.runs[-1]

    def choose(self, run: Run) -> None:
        """Make a run's model the project's. A bank's examples and settings come with it."""
        if isinstance(run.model, Bank) and run is not self.chosen:
            self.bank_options = self.options_of(run.model)
        self.chosen = run

    def next_title(self) -> str:
        return f"Run {1 + sum(isinstance(run.recipe, ProcedureRecipe) for run in self.runs)}"

    def procedure_recipe(self, first: str | None = None, go_on: bool = True) -> ProcedureRecipe:
        """From the paintings as they now stand. `first` is the id of the image in view."""
        images = [each for each in self.images if each.teaches_a_procedure]
        images.sort(key=lambda each: each.id != first)
        ids = {each.id for each in images}
        earlier = [
            run.model
            for run in self.runs
            if isinstance(run.recipe, ProcedureRecipe) and ids & {i.id for i in run.recipe.images}
        ]
        start = [*earlier[-_GONE_ON_FROM:], self.model] if earlier and go_on else []
        keys = tuple(self.key_of(model) for model in start if isinstance(model, Procedure))
        return ProcedureRecipe(
            images=tuple(images), channel=self.channel, settings=self.settings, start=keys
        )

    def bank_recipe(self, options: BankOptions | None = None) -> BankRecipe:
        images = tuple(each for each in self.images if each.teaches_a_bank)
        return BankRecipe(images=images, options=options or self.bank_options)

    def options_of(self, bank: Bank) -> BankOptions:
        """Those that trained a bank; or, for one from elsewhere, its own examples and no marks."""
        runs = [run for run in self.runs if run.model is bank]
        for run in runs or [run for run in self.runs if run.model == bank]:
            if isinstance(run.recipe, BankRecipe):
                return run.recipe.options
        places = [banks.place_of(image, mark) for image in self.images for mark in image.marks]
        return BankOptions(settings=bank.settings, base=self.key_of(bank), left_out=tuple(places))

    def base_of(self, options: BankOptions) -> Bank | None:
        return self._as(Bank, options.base) if options.base else None

    def samples(self, recipe: ProcedureRecipe) -> list[GoldSample]:
        if not recipe.images:
            raise MorphLearnError("The gold is empty: paint at least one object.")
        samples = []
        for entry in recipe.images:
            image = self.read(entry)
            painting = painting_of(entry, image.label_shape, self.blobs)
            seen = image.chosen(recipe.channel) if len(image.channels) > 1 else image
            samples.append(GoldSample.checked(seen, *painting.gold_and_where()))
        return samples

    def search(self, recipe: ProcedureRecipe) -> Iterator[Snapshot]:
        start = [self._as(Procedure, key) for key in recipe.start]
        settings = recipe.settings.changed(time_limit=0) if recipe.generations else recipe.settings
        return islice(search_samples(self.samples(recipe), settings, start), recipe.generations)

    def train(self, recipe: BankRecipe) -> Iterator[Bank | None]:
        return banks.train(recipe, self.base_of(recipe.options), self.read)

    def learn(self) -> Model:
        """Learn the project's procedure or bank.

        If nothing has been painted or marked since the last run, this repeats the chosen run
        exactly; a model that was edited or loaded is returned as it is. Otherwise it learns from
        all that there is now, and adds a run.
        """
        if isinstance(self.model, Bank) or not any(
            each.teaches_a_procedure for each in self.images
        ):
            marked = isinstance(self.model, Bank) or any(
                each.teaches_a_bank for each in self.images
            )
            current: ProcedureRecipe | BankRecipe = (
                self.bank_recipe() if marked else self.procedure_recipe()
            )
        else:
            current = self.procedure_recipe()
        if self.chosen is None or self._has_news(current):
            return self.add_run(self.next_title(), self._follow(current), Origin.RUN, current).model
        kept = self.chosen.model
        if self.chosen.recipe is None:
            return kept
        return self._follow(self.chosen.recipe).changed(
            tolerance=kept.tolerance, tuned_on=kept.tuned_on
        )

    def _has_news(self, current: ProcedureRecipe | BankRecipe) -> bool:
        def said(images: Sequence[ProjectImage]) -> dict[str, object]:
            if isinstance(current, BankRecipe):
                return {
                    each.id: (each.marks, each.missed, each.wrong, each.reading) for each in images
                }
            return {each.id: (each.painting, each.clean, each.reading) for each in images}

        last = next(
            (r.recipe for r in self.runs[::-1] if isinstance(r.recipe, type(current))), None
        )
        return bool(current.images) and said(current.images) != said(last.images if last else ())

    def _follow(self, recipe: ProcedureRecipe | BankRecipe) -> Model:
        if isinstance(recipe, ProcedureRecipe):
            return self.styled(deque(self.search(recipe), maxlen=1)[0].procedure)
        bank = deque(self.train(recipe), maxlen=1)[0]
        assert bank is not None
        return bank
