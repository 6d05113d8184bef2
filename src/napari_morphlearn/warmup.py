"""Getting the kernels compiled and loaded before the user first needs them."""

import hashlib
import platform
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Event, Thread
from typing import Literal

import numba
import numpy as np

from . import samples
from .core.arrays import Array
from .core.overlays import outlined
from .core.volumes import compressed
from .evolution.api import complete, evolve
from .gse.patches import cut
from .gse.selection import select
from .gse.training import train_gse
from .measurement.labels import measure
from .measurement.watersheds import split_in_space

_compiling = Event()


def _sample() -> list[Array]:
    return [whole[40:136, 30:126].copy() for whole in samples.pellet(0, pits=0)]


def _strokes() -> None:
    image, gold = _sample()
    complete(image, gold, where=gold | (np.indices(gold.shape)[0] == 0), instances=True)


def _procedures() -> None:
    image, gold = _sample()
    evolve(image, gold, instances=True, patience=1, generations=1).apply(image)
    evolve(*samples.subjective("rectangle"), patience=1, generations=1)
    measure(gold, image)
    outlined(image, gold)


def _volumes() -> None:
    mask = compressed(samples.spheres(count=2, shape=(24, 64, 64))[1])
    split_in_space(mask, None, 2, depth=8, blur_radius=1, neck=1, least_radius=1)


def _banks(method: Literal["robust", "paper"] = "robust") -> None:
    image = _sample()[0]
    patch = cut(image, (48, 48), (31, 31))
    bank = train_gse([patch, patch.T], ["a", "b"], method=method, sparsity=3)
    len(bank.match(patch).distances)
    bank.find(image, tolerance=2)


def _papers() -> None:
    evolve(*samples.subjective("corners"), method="paper", generations=2)
    _banks("paper")


# What compiles each part. The most wanted part comes first.
PARTS: dict[str, Callable[[], None]] = {
    "strokes": _strokes,
    "procedures": _procedures,
    "banks": _banks,
    "volumes": _volumes,
    "papers": _papers,
}


@cache
def _receipts() -> Path | None:
    """The start of the names of the files that say that a part is compiled, beside numba's own."""
    if (folder := select.stats.cache_path) is None:
        return None
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    kernels = b"".join(source for source in sources if b"kernel\n" in source)
    versions = f"{numba.__version__} {sys.version} {platform.machine()} {platform.node()}"
    return Path(folder, "compiled-" + hashlib.sha256(kernels + versions.encode()).hexdigest()[:16])


def _is_compiled(part: str) -> bool:
    """Or else whether there is no cache, so that another process could not help."""
    return (receipts := _receipts()) is None or Path(f"{receipts}-{part}").exists()


def is_pending(part: str) -> bool:
    """Whether another process is about to have compiled this part."""
    return _compiling.is_set() and not _is_compiled(part)


def exercise() -> None:
    for part, run in PARTS.items():
        run()
        if not _is_compiled(part):
            with suppress(OSError):
                Path(f"{_receipts()}-{part}").touch()


def _prepare() -> None:
    """Compiling holds the GIL for long stretches, so another process does it."""
    with suppress(OSError):
        if any(map(is_pending, PARTS)):
            subprocess.run([sys.executable, "-P", "-m", __name__], capture_output=True)
    _compiling.clear()
    with suppress(RuntimeError):  # the thread pool refuses work once Python is exiting
        exercise()


@cache
def in_background() -> Thread:
    _compiling.set()
    thread = Thread(target=_prepare, name="morphlearn-warmup", daemon=True)
    thread.start()
    return thread


if __name__ == "__main__":
    exercise()
