"""Opening a model of either kind."""

from pathlib import Path
from typing import TypeAlias

from .gse.bank import Bank
from .io.modelfile import FilePath, read_model
from .procedure.procedure import Procedure

Model: TypeAlias = Procedure | Bank


def load(path: FilePath) -> Model:
    """Read a `*.morph.json` or `*.gse.json` file. Reading never runs code from the file."""
    kinds: dict[str, type[Model]] = {Procedure.FORMAT: Procedure, Bank.FORMAT: Bank}
    kind, body = read_model(path, list(kinds))
    return kinds[kind].checked(body, f"{Path(path).name} is damaged")
