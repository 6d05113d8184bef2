"""What the optimizer's benchmarks share: the sets, learning with other priors, and the report."""

import ast
import multiprocessing
import os
from dataclasses import replace

import numpy as np
from common import DataSet, options, print_table

import napari_morphlearn as ml
from napari_morphlearn.evolution.data.samples import as_samples
from napari_morphlearn.evolution.priors import PRIORS
from napari_morphlearn.evolution.search import search_samples
from napari_morphlearn.evolution.settings import SearchSettings

SETS = [
    *("crackforest", "tile_crack", "tile_blowhole", "solar_cracks", "nuclei", "em_membranes"),
    *("field_plants", "hela_phase", "metal_powder", "mitochondria_em", "superalloy"),
    *("two_channel_cells", "blood_smear", "grain_boundaries", "sandstone_ct", "stained_nuclei"),
    "steel_patches",
]
_work = []  # what forked processes inherit


def _run(job):
    os.environ["MORPHLEARN_THREADS"] = "1"
    return _work[0](job)


def dice_on(apply, data, names):
    return np.mean([ml.score(apply(data.read(name)), data.mask(name)).dice for name in names])


class Protocols:
    """Each public method of a subclass is a part that `--parts` can name."""

    def __init__(self, args):
        changes = (change.split("=") for change in args.priors)
        self.priors = replace(PRIORS, **{name: ast.literal_eval(value) for name, value in changes})
        self.args = args
        self.seed = 0

    @classmethod
    def main(cls, description, parts):
        args = options(description, seeds=["0", "1", "2"], parts=parts, sets=[], priors=[], jobs=1)
        for part in args.parts:
            getattr(cls(args), part)()

    def evolve(self, image, gold, where=None, start=(), instances=False):
        settings = SearchSettings(seed=self.seed, instances=instances)
        *_, last = search_samples(as_samples(image, gold, where), settings, start, self.priors)
        return last.procedure

    def report(self, header, measure, names=SETS, load=DataSet):
        """A row for each set and one for all: the means over the seeds."""
        names = self.args.sets or names

        def one(job):
            name, self.seed = job
            return np.atleast_1d(measure(load(self.args.data, name)))

        jobs = [(name, int(seed)) for name in names for seed in self.args.seeds]
        if self.args.jobs > 1:
            _work[:] = [one]
            with multiprocessing.get_context("fork").Pool(self.args.jobs) as pool:
                results = pool.map(_run, jobs, chunksize=1)
        else:
            results = list(map(one, jobs))
        means = np.reshape(results, (len(names), len(self.args.seeds), -1)).mean(axis=1)
        rows = zip([*names, "**All**"], [*means, means.mean(axis=0)])
        print_table(["Set", *header], [[n, *(f"{v:.3f}" for v in row)] for n, row in rows])
