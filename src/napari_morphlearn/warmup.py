"""Getting the kernels compiled and loaded before the user first needs them."""

import hashlib
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Event, Thread

import numba

from . import samples
from .arrays import Array
from .evolution.search import evolve
from .gse.patches import cut
from .gse.training import train_gse
from .morphology import packed


def _sample() -> list[Array]:
    return [whole[40:136, 30:126].copy() for whole in samples.pellet(0, pits=0)]


def _procedures() -> None:
    image, gold = _sample()
    evolve(image, gold, instances=True, patience=1, generations=1).apply(image)


def _banks(method: str = "robust") -> None:
    image = _sample()[0]
    patch = cut(image, (48, 48), (31, 31))
    bank = train_gse([patch, patch.T], ["a", "b"], method=method, sparsity=3)
    len(bank.recognize(patch).distances)
    bank.find(image, tolerance=2)


def _papers() -> None:
    evolve(*samples.subjective("corners"), method="paper", generations=2)
    _banks("paper")


# Each part calls the kernels that it needs. The most wanted come first.
PARTS: dict[str, Callable[[], None]] = {
    "procedures": _procedures,
    "banks": _banks,
    "papers": _papers,
}
compiled = {part: Event() for part in PARTS}


def _marker() -> Path | None:
    """A file beside numba's cache that says it is complete for this very code."""
    folder = packed.run.stats.cache_path
    times = [path.stat().st_mtime for path in sorted(Path(__file__).parent.rglob("*.py"))]
    stamp = hashlib.sha256(repr((times, numba.__version__, sys.version)).encode()).hexdigest()
    return Path(folder) / f"compiled-{stamp[:16]}" if folder else None


def _compile_elsewhere() -> None:
    """Compiling holds the GIL for long stretches, so another process does it."""
    command = [sys.executable, "-P", "-m", __name__]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with suppress(OSError), subprocess.Popen(command, text=True, **pipes) as child:  # type: ignore[call-overload]
        for line in child.stdout:
            if line.strip() in compiled:
                compiled[line.strip()].set()


def _prepare() -> None:
    try:
        if (marker := _marker()) and not marker.exists():
            _compile_elsewhere()
    finally:
        for event in compiled.values():
            event.set()
    with suppress(RuntimeError):  # the thread pool refuses work once Python is exiting
        for load in PARTS.values():
            load()


@cache
def in_background() -> Thread:
    thread = Thread(target=_prepare, name="morphlearn-warmup", daemon=True)
    thread.start()
    return thread


if __name__ == "__main__":
    for name, exercise in PARTS.items():
        exercise()
        print(name, flush=True)
    if done := _marker():
        done.touch()
