"""Opening a model of either kind."""

import json
from pathlib import Path
from typing import TypeAlias

from .core.errors import MorphLearnError
from .core.records import FilePath
from .gse.bank import Bank
from .io.documents import Format, parse_document, read_document
from .procedure.model import Procedure

Model: TypeAlias = Procedure | Bank
_KINDS: dict[Format, type[Model]] = {Procedure.FORMAT: Procedure, Bank.FORMAT: Bank}


def load(path: FilePath) -> Model:
    """Open a saved model of either kind. This never runs code from the file.

    Parameters
    ----------
    path : path
        A ``*.morph.json`` or ``*.gse.json`` file, from this release or an earlier one.

    Returns
    -------
    Procedure or Bank

    Examples
    --------
    >>> procedure = ml.evolve(*samples.subjective("rectangle"), patience=1)
    >>> ml.load(procedure.save("rectangle")) == procedure
    True
    """
    named = (Path(f"{path}{kind.suffix}") for kind in _KINDS)  # as `save` names it
    path = path if Path(path).is_file() else next(filter(Path.is_file, named), path)
    kind, body = read_document(path, list(_KINDS))
    return _KINDS[kind].checked(body, f"{Path(path).name} is damaged")


def model_bytes(model: Model) -> bytes:
    return json.dumps(
        {
            "format": model.FORMAT.name,
            "version": model.FORMAT.version,
            **model.model_dump(mode="json"),
        }
    ).encode()


def model_from(content: bytes, source: Path) -> Model:
    """A model that another file holds."""
    kind, body = parse_document(content, source, list(_KINDS))
    return _KINDS[kind].checked(body, f"{source.name} is damaged")


def load_procedure(path: FilePath) -> Procedure:
    if not isinstance(model := load(path), Procedure):
        raise MorphLearnError(f"{Path(path).name} is a GSE bank, but this needs a procedure.")
    return model


def load_bank(path: FilePath) -> Bank:
    if not isinstance(model := load(path), Bank):
        raise MorphLearnError(f"{Path(path).name} is a procedure, but this needs a GSE bank.")
    return model
