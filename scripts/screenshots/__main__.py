"""Remake the manual's pictures by following its tutorials. Name some jobs to remake only those."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

from jobs import JOBS
from window import Window

from napari_morphlearn.cli.practice import write_practice

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    os.environ["MORPHLEARN_UNSAVED"] = folder
    write_practice(Path(folder))
    window = Window()
    for name in sys.argv[1:] or JOBS:
        JOBS[name](window)
    window.viewer.close()
