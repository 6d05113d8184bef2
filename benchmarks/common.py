"""What the benchmarks share: the data folder, options and tables."""

import argparse
import importlib.util
import json
import platform
import time
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import napari_morphlearn as ml


def options(description, **extra):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of benchmark sets")
    for name, default in extra.items():
        if isinstance(default, bool):
            parser.add_argument(f"--{name}", action="store_true")
        elif isinstance(default, list):
            parser.add_argument(f"--{name}", nargs="+", default=default)
        else:
            parser.add_argument(f"--{name}", type=type(default), default=default)
    return parser.parse_args()


class DataSet:
    """A folder with images/, masks/ and split.json."""

    def __init__(self, root, name):
        self.name, self.folder = name, root / name
        self.files = {path.stem: path for path in sorted((self.folder / "images").iterdir())}
        split = self.folder / "split.json"
        ids = json.loads(split.read_text()) if split.exists() else {"gold": [], "test": []}
        self.gold, self.test = ids["gold"], ids["test"]

    def use_development_split(self):
        """Golds and tests from the images that the real split leaves over, for tuning."""
        spare = [name for name in self.files if name not in self.gold + self.test]
        self.gold = spare[1 :: max(1, len(spare) // 4)][:4]
        self.test = [name for name in spare if name not in self.gold]

    def read(self, name):
        """In colour, if it has any."""
        return read_image(self.files[name])

    def image(self, name):
        return read_grey(self.files[name])

    def mask(self, name):
        return read_grey(self.folder / "masks" / f"{name}.png") > 0

    def labels(self, kind, name):
        return np.asarray(Image.open(self.folder / kind / f"{name}.png"))


read_image = cache(ml.read)


@cache
def read_grey(path):
    return np.array(Image.open(path).convert("L"))


def timed(function, *args, **kwargs):
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def painter_beside(data):
    """The scripted painter, `painter.py`."""
    spec = importlib.util.spec_from_file_location("painter", data.parent / "painter.py")
    spec.loader.exec_module(painter := importlib.util.module_from_spec(spec))
    return painter


def hardware():
    from napari_morphlearn.core.threads import thread_count

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    name = names[0] if names else platform.processor()
    return (
        f"{name}, {thread_count()} cores, {platform.system()}, Python {platform.python_version()}"
    )


def silhouettes(root):
    """For each kimia99 class its shapes, cropped to their boxes and resized to 121×121."""

    def fitted(path):
        image = Image.open(path).convert("L")
        return np.array(image.crop(image.getbbox()).resize((121, 121), Image.Resampling.NEAREST))

    folders = sorted(path for path in (root / "kimia99").iterdir() if path.is_dir())
    return {folder.name: [fitted(p) for p in sorted(folder.glob("*.png"))] for folder in folders}
