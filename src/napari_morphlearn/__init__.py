"""Learn small, readable morphological models from painted examples.

The names below load on first use, so that the command line and napari's plugin discovery start
at once. None of them imports Qt or napari.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .batch.run import apply_to_files as apply_to_files
    from .errors import MorphLearnError as MorphLearnError
    from .evolution.held_out import held_out_score as held_out_score
    from .evolution.search import evolve as evolve
    from .evolution.search import search as search
    from .gse.bank import Bank as Bank
    from .gse.match import Match as Match
    from .gse.training import train_gse as train_gse
    from .models import load as load
    from .procedure.procedure import Procedure as Procedure
    from .scores import overall as overall
    from .scores import score as score

_HOMES = {
    "Bank": "gse.bank",
    "Match": "gse.match",
    "MorphLearnError": "errors",
    "Procedure": "procedure.procedure",
    "apply_to_files": "batch.run",
    "evolve": "evolution.search",
    "held_out_score": "evolution.held_out",
    "load": "models",
    "overall": "scores",
    "score": "scores",
    "search": "evolution.search",
    "train_gse": "gse.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
