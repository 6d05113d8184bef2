"""What a project file holds. A change to a stored field or its meaning adds a migration."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from ..core.annotation import Coverage, Label, Mark, Outline
from ..core.image import MICROMETRES
from ..core.margins import MARGIN, MAX_MARGIN
from ..core.records import Colour, Record
from ..evolution.settings import SearchSettings
from ..gse.patches import MAX_PATCH
from ..gse.settings import GseSettings
from ..io.documents import Format
from .packing import Digest, Packed

PROJECT = Format("napari-morphlearn project", ".morphlearn", noun="project")
Step = Annotated[float, Field(gt=0)]
MarkedPlace = tuple[str, tuple[int, ...], tuple[float, float]]
"""A mark's image, plane and centre."""


class Scale(Record):
    """A pixel's height and width, where they are not simply the file's."""

    size: tuple[Step, Step]
    unit: str = MICROMETRES


class OwnPixels(Record):
    """Of an image that has no file. The array's first axis is that of the channels."""

    array: Packed
    stack_axes: str
    channels: tuple[str, ...]
    rgb: bool
    spacing: dict[str, Step] = Field(default_factory=dict)
    unit: str = MICROMETRES


class StoredPainting(Record):
    """The finished region is given by `outlines` or by a `region` mask."""

    labels: Packed
    coverage: Coverage = Coverage.WHOLE
    outlines: tuple[Outline, ...] = ()
    region: Packed | None = None


class ProjectImage(Record):
    """One image of a project, with all that the user has said about it.

    Attributes
    ----------
    name : str
    file : str or None
        Its path. An image without one has its `pixels` in the project.
    painting
        None if it is not painted.
    clean : bool
        Whether the user has said that it holds no objects.
    marks, missed, wrong : tuple
        For GSEs: its examples, the objects that a scan missed, and the hits that were none.
    """

    id: str
    name: str
    file: str | None = None
    series: str = ""
    axes: str = ""
    fingerprint: str = Field(repr=False)
    pixels: OwnPixels | None = Field(None, repr=False)
    scale: Scale | None = None
    stack_axes: str | None = Field(None, pattern="^[a-z]{0,8}$", repr=False)  # as a user reads it
    z_step: Step | None = None
    painting: StoredPainting | None = Field(None, repr=False)
    clean: bool = False
    marks: tuple[Mark, ...] = Field((), repr=False)
    missed: tuple[Mark, ...] = Field((), repr=False)
    wrong: tuple[Mark, ...] = Field((), repr=False)

    @property
    def reading(self) -> tuple[object, ...]:
        """What the user has said of its axes and its scale."""
        return self.scale, self.stack_axes, self.z_step

    @property
    def teaches_a_procedure(self) -> bool:
        return self.painting is not None or self.clean

    @property
    def teaches_a_bank(self) -> bool:
        return bool(self.marks or self.missed or self.wrong)


class PaintedClass(Record):
    """What a painted label value is called, and its colour as "#rrggbb"."""

    name: str = Field("", max_length=200)
    colour: Colour


class ProcedureRecipe(Record):
    """All that a run of the optimizer depended on. `start` are the models that it went on from, and
    `generations` says how far it got."""

    kind: Literal["procedure"] = "procedure"
    images: tuple[ProjectImage, ...]
    channel: str = ""
    settings: SearchSettings = SearchSettings()
    start: tuple[Digest, ...] = ()
    generations: int | None = None


class BankOptions(Record):
    """`side` is that of the patch around a point, and `clean` says that unmarked parts hold no
    objects. `base` is a bank whose own examples count too, apart from those whose numbers are in
    `base_left_out`. The marks in `left_out` are no examples. `names` renames classes."""

    settings: GseSettings = GseSettings()
    channel: str = ""
    side: int = Field(61, ge=3, le=MAX_PATCH)
    clean: bool = False
    base: Digest | None = None
    base_left_out: tuple[int, ...] = ()
    left_out: tuple[MarkedPlace, ...] = ()
    names: tuple[tuple[Label, Label], ...] = ()


class BankRecipe(Record):
    """All that the training of a bank depended on."""

    kind: Literal["bank"] = "bank"
    images: tuple[ProjectImage, ...]
    options: BankOptions


Recipe = Annotated[ProcedureRecipe | BankRecipe, Field(discriminator="kind")]


class Origin(StrEnum):
    LOADED = "loaded"
    RUN = "run"
    LIVE = "live"
    EDITED = "edited"


class StoredRun(Record):
    title: str
    model: Digest
    origin: Origin
    date: str
    recipe: Recipe | None


class Relations(Record):
    """The titles of the runs whose objects are a model's parents and its seeds."""

    within: str = ""
    margin: float = Field(MARGIN, ge=MARGIN, le=MAX_MARGIN)
    seeds: str = ""


class StoredProject(Record):
    """`chosen` is the number of the run whose model is the project's."""

    images: tuple[ProjectImage, ...]
    classes: dict[int, PaintedClass]
    settings: SearchSettings
    channel: str
    bank_options: BankOptions
    runs: tuple[StoredRun, ...]
    chosen: int | None
    relations: dict[str, Relations] = Field(
        default_factory=dict
    )  # by the title of that model's run
