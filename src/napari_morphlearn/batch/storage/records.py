"""What a results folder keeps of each image and each run. Its tables are made from these."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from ...core.margins import MARGIN
from ...io.atomic import write_text
from ...io.documents import Format, parse_document
from ..options.settings import InputSettings, Rule

RECORD = Format("napari-morphlearn result", ".json", noun="result")
_RUN_ID_LENGTH = 8


def digest(*facts: Any) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


@dataclass(frozen=True)
class Setup:
    """All that a result depends on, apart from its image. `model` is the name of the model's copy,
    and `region` the fingerprint of the mask at `where`. `within` names the copy of the model that
    finds the parents, and `seeds` that of the one whose objects grow."""

    model: str
    release: str
    settings: InputSettings
    rule: Rule
    where: str | None = None
    region: str | None = None
    angles: tuple[float, float] | None = None
    within: str | None = None
    margin: float = MARGIN
    seeds: str | None = None

    @property
    def signature(self) -> str:
        """The objects are the same as long as this is. The rule only judges them."""
        parts = self.within, self.margin, self.seeds
        return digest(self.model, self.release, self.settings, self.region, self.angles, *parts)

    @property
    def run(self) -> str:
        """What the rows call it."""
        return "run-" + digest(self.signature, self.rule)[:_RUN_ID_LENGTH]

    @property
    def options(self) -> str:
        """Those that differ from the defaults."""
        given = self.settings.model_dump(exclude_defaults=True)
        given |= self.rule.model_dump(exclude_defaults=True)
        given |= {"where": self.where and Path(self.where).name, "angles": self.angles}
        given |= {"within": self.within, "seeds": self.seeds}
        given |= {} if self.margin == MARGIN else {"margin": self.margin}
        return "; ".join(f"{name}={value}" for name, value in given.items() if value is not None)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"settings": self.settings.model_dump(), "rule": self.rule.model_dump()}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        checked: dict[str, Any] = {
            "settings": InputSettings.checked(values["settings"]),
            "rule": Rule.checked(values["rule"]),
            "angles": values["angles"] and tuple(values["angles"]),
        }
        return cls(**{f.name: values[f.name] for f in fields(cls) if f.name in values} | checked)


@dataclass(frozen=True)
class Review:
    """What people have said about a result. Times are in ISO 8601.

    `model` is the one whose result they saw, and `said` that result's row of images.csv. `log` has
    the rows of corrections.csv. With `exact`, the objects file says which pixels are one object.
    """

    model: str = ""
    seeded: bool = False  # that model's objects were grown from seeds
    said: dict[str, Any] = field(default_factory=dict)
    edited: str = ""
    accepted: str = ""
    verdict: str = ""
    exact: bool = False
    hits: dict[str, list[Any]] = field(default_factory=dict)  # a bank's own, before any edit
    log: list[dict[str, Any]] = field(default_factory=list)

    @property
    def holds_the_objects(self) -> bool:
        """Whether a person vouches for them, so that no model may replace them."""
        return bool(self.edited or self.accepted)


@dataclass(frozen=True)
class ImageRecord:
    """What became of one image. It failed if there is a `failure`, which says why.

    Records hold people's corrections, so a change to a field or its meaning adds a migration.
    """

    file: str = ""
    series: str = ""
    run: str = ""
    failure: str = ""
    signature: str = ""  # of the setup that gave the objects
    source: str = ""  # the input's fingerprint
    labels: str | None = None  # the fingerprint of the label image that `table` describes
    replaced: str | None = None  # that of the one before, which a kill may have left in place
    facts: dict[str, Any] = field(default_factory=dict)  # for images.csv, under any rule
    looked_at: float = 0  # the area, in the table's unit
    pixel_side: float = 1  # in the table's unit
    table: dict[str, list[Any]] = field(default_factory=dict)  # all its objects, by column
    parts: dict[str, list[Any]] = field(default_factory=dict)  # by column; none without `within`
    row: dict[str, Any] = field(default_factory=dict)  # for images.csv, under its run's rule
    part_rows: list[dict[str, Any]] = field(default_factory=list)  # for parts.csv, likewise
    review: Review = field(default_factory=Review)

    def save(self, path: Path) -> None:
        body = vars(self) | {"review": vars(self.review)}
        write_text(path, json.dumps({"format": RECORD.name, "version": RECORD.version, **body}))

    @classmethod
    def load(cls, path: Path) -> "ImageRecord":
        """If there is none that can be read, one that knows at most its label image."""
        try:
            values = json.loads(content := path.read_bytes())
            if "format" not in values:
                return cls(labels=values["labels"])
        except (OSError, ValueError, LookupError, TypeError):
            return cls()
        if (values.pop("format"), values.pop("version", None)) != (RECORD.name, RECORD.version):
            values = parse_document(content, path, [RECORD])[1]
        with suppress(LookupError, TypeError):
            return cls(**values | {"review": Review(**values["review"])})
        return cls()
