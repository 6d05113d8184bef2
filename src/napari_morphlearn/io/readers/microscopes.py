"""Nikon's ND2 and Leica's LIF."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Lazy
from ...core.axes import UNNAMED
from ...core.units import spacing_from
from . import stored
from .stored import POSITIONS, Stored

_SHARED_AXES = {name: name.lower() for name in "TZYXCS"}
_ND2_AXES = _SHARED_AXES | {"P": POSITIONS}
_LIF_AXES = _SHARED_AXES | {"M": POSITIONS, "λ": "c", "Λ": "c"}  # wavelengths are channels


def nd2_images(path: Path) -> Iterator[Stored]:
    import nd2

    with nd2.ND2File(path) as file:
        channels = [] if file.is_legacy else file.metadata.channels or []
        known = channels[0].volume.axesCalibrated if channels else (False,) * 3
        steps = {a: (size, "um") for a, size, ok in zip("xyz", file.voxel_size(), known) if ok}
        for loop in file.experiment:
            if loop.type == "TimeLoop":
                steps["t"] = loop.parameters.periodMs or loop.parameters.periodDiff.avg, "ms"
        whole = file.nbytes <= stored.EAGER_BYTES and "P" not in file.sizes
        yield Stored(
            "",
            "".join(_ND2_AXES.get(name, UNNAMED) for name in file.sizes),
            file.shape,
            lambda: [np.array(file.asarray()) if whole else file.to_dask()],
            spacing_from(steps),
            [each.channel.name for each in channels],
        )


def _lif_image(image: Any) -> Stored:
    places = {name.lower(): np.asarray(values) for name, values in image.coords.items()}
    steps = {
        axis: (np.diff(places[axis]).mean(), "s" if axis == "t" else "m")
        for axis in "tzyx"
        if len(places.get(axis, ())) > 1
    }
    names = [str(name) for name in places.get("c", ())]

    def load() -> list[Lazy]:
        return [image.asarray(out=None if image.nbytes <= stored.EAGER_BYTES else "memmap")]

    axes = "".join(_LIF_AXES.get(name, UNNAMED) for name in image.dims)
    channels = names or [f"{1e9 * metres:.0f} nm" for metres in places.get("λ", ())]
    return Stored(image.path, axes, image.shape, load, spacing_from(steps), channels)


def lif_images(path: Path) -> Iterator[Stored]:
    import liffile

    with liffile.LifFile(path) as file:
        for image in file.images:
            yield _lif_image(image)
