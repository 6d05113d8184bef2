"""Getting the kernels compiled and loaded before the user first needs them."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Event, Thread
from typing import Any, Literal

import numba

from . import samples
from .core.arrays import Array
from .core.volumes import compressed
from .evolution.api import evolve
from .evolution.paper import scoring as paper_scoring
from .evolution.stages import counting
from .gse.paper import kernels as paper_kernels
from .gse.patches import cut
from .gse.robust import fitting
from .gse.training import train_gse
from .measurement.labels import measure
from .measurement.watersheds import split_in_space
from .morphology import basins, binary, watershed

_compiling = Event()


def _sample() -> list[Array]:
    return [whole[40:136, 30:126].copy() for whole in samples.pellet(0, pits=0)]


def _procedures() -> None:
    image, gold = _sample()
    evolve(image, gold, instances=True, patience=1, generations=1).apply(image)
    measure(gold, image)


def _volumes() -> None:
    mask = compressed(samples.spheres(count=2, shape=(24, 64, 64))[1])
    split_in_space(mask, None, 2, depth=8, blur_radius=1, neck=1, least_radius=1)


def _banks(method: Literal["robust", "paper"] = "robust") -> None:
    image = _sample()[0]
    patch = cut(image, (48, 48), (31, 31))
    bank = train_gse([patch, patch.T], ["a", "b"], method=method, sparsity=3)
    len(bank.recognize(patch).distances)
    bank.find(image, tolerance=2)


def _papers() -> None:
    evolve(*samples.subjective("corners"), method="paper", generations=2)
    _banks("paper")


# What compiles each part, and its slowest and last kernels. The most wanted part comes first.
PARTS: dict[str, tuple[Callable[[], None], list[Any]]] = {
    "procedures": (_procedures, [counting.agreements, binary.packed.run, watershed.flood]),
    "banks": (_banks, [fitting.fit]),
    "volumes": (_volumes, [basins.merge]),
    "papers": (_papers, [paper_scoring.mismatches, paper_kernels.at_shifts]),
}


def _lacks_code(kernel: Any) -> bool:
    """Whether numba has a cache, but nothing up to date in it for this kernel."""
    if kernel.stats.cache_path is None:
        return False
    source = Path(kernel.__code__.co_filename)
    changed = max(path.stat().st_mtime for path in (source, Path(numba.__file__)))
    pattern = f"{source.stem}.{kernel.__name__}-*.py3{sys.version_info.minor}*.nbi"
    return all(
        path.stat().st_mtime < changed for path in Path(kernel.stats.cache_path).glob(pattern)
    )


def is_pending(part: str) -> bool:
    """Whether another process is about to have compiled this part."""
    return _compiling.is_set() and any(map(_lacks_code, PARTS[part][1]))


def exercise() -> None:
    for run, _ in PARTS.values():
        run()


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
