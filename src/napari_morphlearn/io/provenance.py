"""What every saved model has: where it came from, its channels, and its tolerance."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, ClassVar, Self

from pydantic import Field

from ..core.arrays import MAX_CHANNELS
from ..core.errors import MorphLearnError
from ..core.image import Image
from ..core.records import Record
from ..core.version import __version__
from ..core.volumes import Compressed
from .documents import Body
from .fingerprints import pixel_fingerprint

_ID_LENGTH = 8
_HISTORY = {"provenance", "tuned_on"}  # fields that change no result
MIN_TOLERANCE, MAX_TOLERANCE = 0.01, 10
MAX_RESPONSE = 1 / MIN_TOLERANCE  # such an object is reported at every tolerance
Name = Annotated[str, Field(max_length=1000)]


class TrainingImage(Record):
    """`name` is its file's, without the folders. It is empty for an array."""

    name: Name
    fingerprint: Name

    @classmethod
    def of(cls, image: Image) -> Self:
        name = f"{image.source.name if image.source else ''} {image.series}".strip()
        readable = name.encode("utf-8", "replace").decode()[:1000]
        return cls(name=readable, fingerprint=pixel_fingerprint(image.all_channels or image))


class Provenance(Record):
    """The release that learnt a model, and the images that it learnt from."""

    release: Name = __version__
    images: tuple[TrainingImage, ...] = ()

    @classmethod
    def of(cls, images: Iterable[Image]) -> Self:
        return cls(images=tuple(dict.fromkeys(map(TrainingImage.of, images))))


def without_stroke_counts(body: Body) -> Body:
    """The migration from version 2 of either model's file, whose provenance counted paint."""
    if isinstance(provenance := body.get("provenance"), dict):
        provenance.pop("painted", None)
    return body


class Learnt(Record):
    """What a `Procedure` and a `Bank` share. Two are equal if they do the same.

    `tuned_on` has the fingerprints of the images on which its `tolerance` was chosen.
    """

    LATER: ClassVar[tuple[str, ...]] = ()  # fields that a saved model may lack, and keep its name

    channel_names: tuple[Name, ...] = Field((), max_length=MAX_CHANNELS, repr=False)
    provenance: Provenance | None = Field(None, repr=False)
    tolerance: float = Field(1, ge=MIN_TOLERANCE, le=MAX_TOLERANCE, repr=False)
    tuned_on: tuple[Name, ...] = Field((), repr=False)

    def __eq__(self, other: object) -> bool:
        names = set(type(self).model_fields) - _HISTORY
        return type(other) is type(self) and all(
            getattr(self, name) == getattr(other, name) for name in names
        )

    def __hash__(self) -> int:
        return hash(self.identity)

    @cached_property
    def identity(self) -> str:
        """A short name that only equal models share."""
        fields = type(self).model_fields
        unused = {name for name in self.LATER if getattr(self, name) == fields[name].default}
        body = self.model_dump_json(exclude=_HISTORY | unused)
        return hashlib.sha256(body.encode()).hexdigest()[:_ID_LENGTH]

    def learnt_from(self, image: Image) -> bool:
        known = {each.fingerprint for each in self.provenance.images} if self.provenance else ()
        return TrainingImage.of(image).fingerprint in known

    def seeds_in(self, scene: Image) -> Compressed:
        """Its objects or hits, numbered. It picks its own channels from the scene's."""
        raise NotImplementedError

    def with_tolerance(self, tolerance: float) -> Self:
        """Set how readily the model reports objects. The setting is saved with it.

        Parameters
        ----------
        tolerance : float
            From 0.01 to 10. It is 1 after learning, and above 1 the model reports more.

        Returns
        -------
        Procedure or Bank
            A copy.

        Examples
        --------
        >>> ml.train_gse([np.eye(21)], ["line"]).with_tolerance(1.2).tolerance
        1.2
        """
        return self if tolerance == self.tolerance else self.changed(tolerance=tolerance)

    def times_as_tolerant(self, factor: float) -> Self:
        check_tolerance(factor)
        return self.with_tolerance(min(max(self.tolerance * factor, MIN_TOLERANCE), MAX_TOLERANCE))


def check_tolerance(tolerance: float) -> None:
    if not 0 < tolerance <= MAX_TOLERANCE:
        raise MorphLearnError(f"The tolerance must be above 0 and at most {MAX_TOLERANCE}.")


def agreeing(response: float, reported: bool) -> float:
    """A response that is at least 1 exactly if the model has reported an object."""
    return float(min(max(response, 1), MAX_RESPONSE) if reported else min(max(response, 0), 0.999))
