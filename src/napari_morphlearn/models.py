"""Opening a model of either kind."""

from pathlib import Path
from typing import TypeAlias

from .errors import MorphLearnError
from .gse.bank import Bank
from .io.modelfile import FilePath, read_model
from .procedure.procedure import Procedure

Model: TypeAlias = Procedure | Bank


def load(path: FilePath) -> Model:
    """Read a `*.morph.json` or `*.gse.json` file. Reading never runs code from the file."""
    kinds: dict[str, type[Model]] = {Procedure.FORMAT: Procedure, Bank.FORMAT: Bank}
    named = (Path(f"{path}{model.SUFFIX}") for model in kinds.values())  # as `save` names it
    path = path if Path(path).is_file() else next(filter(Path.is_file, named), path)
    kind, body = read_model(path, list(kinds))
    return kinds[kind].checked(body, f"{Path(path).name} is damaged")


def load_procedure(path: FilePath) -> Procedure:
    if not isinstance(model := load(path), Procedure):
        raise MorphLearnError(f"{Path(path).name} is a GSE bank, but this needs a procedure.")
    return model


def load_bank(path: FilePath) -> Bank:
    if not isinstance(model := load(path), Bank):
        raise MorphLearnError(f"{Path(path).name} is a procedure, but this needs a GSE bank.")
    return model
