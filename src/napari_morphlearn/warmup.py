"""Getting the kernels compiled and loaded before the user first needs them."""

import hashlib
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Thread

import numba

from . import samples
from .evolution.search import evolve
from .gse.patches import cut
from .gse.training import train_gse
from .morphology import packed


def exercise() -> None:
    """Call every kernel once, the optimizer's first."""
    image, gold = (whole[40:136, 30:126].copy() for whole in samples.pellet(0, pits=0))
    for method in "robust", "paper":
        evolve(image, gold, method=method, patience=1, generations=1)
    patch = cut(image, (48, 48), (31, 31))
    for method in "robust", "paper":
        bank = train_gse([patch, patch.T], ["a", "b"], method=method, sparsity=3)
        bank.recognize(patch)
        bank.find(image)


def _marker() -> Path | None:
    """A file beside numba's cache that says it is complete for this very code."""
    folder = packed.run.stats.cache_path
    times = [path.stat().st_mtime for path in sorted(Path(__file__).parent.rglob("*.py"))]
    stamp = hashlib.sha256(repr((times, numba.__version__, sys.version)).encode()).hexdigest()
    return Path(folder) / f"compiled-{stamp[:16]}" if folder else None


def _prepare() -> None:
    """Compiling holds the GIL for long stretches, so another process does it."""
    marker = _marker()
    if marker and not marker.exists():
        with suppress(OSError):
            command = [sys.executable, "-P", "-m", __name__]
            subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with suppress(RuntimeError):  # the thread pool refuses work once Python is exiting
        exercise()


@cache
def in_background() -> Thread:
    thread = Thread(target=_prepare, name="morphlearn-warmup", daemon=True)
    thread.start()
    return thread


if __name__ == "__main__":
    exercise()
    if done := _marker():
        done.touch()
