"""An output folder: which label image belongs to which input, and what a killed run left."""

import hashlib
import json
import unicodedata
from contextlib import suppress
from pathlib import Path

from ..core.errors import MorphLearnError
from ..core.words import numbered_names
from ..io.atomic import PARTIAL, write_text
from .task import Task

TABLES = ("images.csv", "objects.csv", "report.html")


def _folded(name: str) -> str:
    """Names that some file system would take for the same."""
    return unicodedata.normalize("NFC", name).casefold()


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.state = self.folder / ".morphlearn"
        self.names: dict[str, str] = {}
        with suppress(OSError, ValueError, AttributeError):
            names = json.loads((self.state / "names.json").read_bytes())
            self.names = {
                k: v for k, v in names.items() if v == Path(v).name and v.endswith(".labels.tif")
            }

    def owns(self, path: Path) -> bool:
        return path.name in self.names.values() and path.parent.resolve() == self.folder

    def prepare(self, sources: list[Path], labelled: bool) -> list[Task]:
        """Give each input a label image that is no other's, and no file that is already there."""
        ours = self.state.is_dir()
        if not ours and (found := [name for name in TABLES if (self.folder / name).exists()]):
            raise MorphLearnError(
                f"{self.folder} has a {found[0]} of its own. Choose another folder."
            )
        try:
            self.state.mkdir(parents=True, exist_ok=True)
            for stale in [*self.folder.glob(PARTIAL), *self.state.glob(PARTIAL)]:
                stale.unlink()
            for name in TABLES:  # they would no longer describe the folder if this run were killed
                (self.folder / name).unlink(missing_ok=True)
            taken = {_folded(path.name) for path in self.folder.iterdir()}
        except OSError as error:
            raise MorphLearnError(f"Cannot write to {self.folder}: {error.strerror}.") from None
        taken |= set(map(_folded, self.names.values()))
        inputs, tasks = {source.resolve() for source in sources}, []
        for source in (path.parent.resolve() / path.name for path in sources):
            name = self.names.get(str(source), "")
            if labelled and (not name or self.folder / name in inputs):
                names = (f"{stem}.labels.tif" for stem in numbered_names(source.stem, "{}-{}"))
                name = next(n for n in names if _folded(n) not in taken)
                self.names[str(source)] = name
                taken.add(_folded(name))
            record = hashlib.sha256(ascii(str(source)).encode()).hexdigest()[:32] + ".json"
            tasks.append(
                Task(source, self.folder / name if labelled else None, self.state / record)
            )
        write_text(self.state / "names.json", json.dumps(self.names))
        return tasks
