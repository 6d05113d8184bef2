"""What every saved model has: where it came from, and the channels that it was learnt on."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field

from ..core.arrays import MAX_CHANNELS
from ..core.image import Image
from ..core.records import Record
from ..core.version import __version__
from .fingerprints import pixel_fingerprint

_ID_LENGTH = 8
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


class Learnt(Record):
    """Two models are equal if they do the same, wherever they came from."""

    channel_names: tuple[Name, ...] = Field((), max_length=MAX_CHANNELS, repr=False)
    provenance: Provenance | None = Field(None, repr=False)

    def __eq__(self, other: object) -> bool:
        names = set(type(self).model_fields) - {"provenance"}
        return type(other) is type(self) and all(
            getattr(self, name) == getattr(other, name) for name in names
        )

    def __hash__(self) -> int:
        return hash(self.identity)

    @cached_property
    def identity(self) -> str:
        """A short name that only equal models share."""
        body = self.model_dump_json(exclude={"provenance"})
        return hashlib.sha256(body.encode()).hexdigest()[:_ID_LENGTH]

    def learnt_from(self, image: Image) -> bool:
        known = {each.fingerprint for each in self.provenance.images} if self.provenance else ()
        return TrainingImage.of(image).fingerprint in known
