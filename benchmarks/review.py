"""The review: finding the worst results, choosing what to paint, and a folder of many rows."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table, timed
from protocols import Protocols, dice_on

import napari_morphlearn as ml
from napari_morphlearn import samples
from napari_morphlearn.project.guidance import where_to_paint

MOST_IMAGES = 40
CHOSEN, RANDOM_DRAWS, POOL = 3, 3, 20


class Review(Protocols):
    def others(self, data, gold):
        return [name for name in data.files if name != gold][:MOST_IMAGES]

    def doubt(self):
        """The share of the worst quarter by Dice that is in the most doubtful quarter."""

        def one(data, gold):
            names, procedure = (
                self.others(data, gold),
                self.evolve(data.read(gold), data.mask(gold)),
            )
            with tempfile.TemporaryDirectory() as out:
                rows = ml.apply_to_files(procedure, [data.files[name] for name in names], out)
            dice = [dice_on(procedure.apply, data, [name]) for name in names]
            quarter = round(len(names) / 4)
            doubtful = np.argsort(-rows.doubt.to_numpy(), kind="stable")[:quarter]
            return np.isin(np.argsort(dice)[:quarter], doubtful).mean()

        self.report(["Found"], lambda data: np.mean([one(data, gold) for gold in data.gold]))

    def where(self):
        """Three more images beside the first gold, each wholly painted, from half of the others.

        The other half is scored. Each is chosen after learning from those before it.
        """

        def one(data):
            gold, names = data.gold[0], self.others(data, data.gold[0])
            pool, tests = names[::2][:POOL], names[1::2]

            def project_with(painted):
                project = ml.Project()
                project.settings = project.settings.changed(seed=self.seed)
                entries = {name: project.add(data.files[name]) for name in [gold, *pool]}
                for name in painted:
                    project.paint(entries[name], data.mask(name))
                return project

            chosen = [gold]
            for _ in range(CHOSEN):
                project = project_with(chosen)
                *_, (entry, _) = where_to_paint(
                    project, project.procedure_recipe(), project.learn()
                )
                chosen.append(Path(entry.file).stem)
            rng = np.random.default_rng(self.seed)
            drawn = [[gold, *rng.choice(pool, CHOSEN, replace=False)] for _ in range(RANDOM_DRAWS)]
            scores = [
                dice_on(project_with(each).learn().apply, data, tests)
                for each in ([gold], chosen, *drawn)
            ]
            return *scores[:2], np.mean(scores[2:])

        self.report(["One gold", "Three chosen", "Three at random"], one)

    def rows(self):
        """Against pandas, reading and writing the same folder's two tables."""
        procedure = ml.evolve(*samples.pellet(cracks=0))
        parts, table = [samples.pellet(seed, cracks=0)[0][:128, :128] for seed in range(8)], []
        for count in 1000, 10_000:
            with tempfile.TemporaryDirectory() as folder:
                images, out = Path(folder, "in"), Path(folder, "out")
                images.mkdir()
                for number in range(count):
                    np.save(images / f"{number}.npy", parts[number % len(parts)])
                running = timed(ml.apply_to_files, procedure, images, out)[1]
                results, opening = timed(lambda out=out: (r := ml.Results.open(out), r.images)[0])
                results.on_change = lambda row: None
                row = int(results.images.objects.idxmax())
                editing = timed(lambda results=results, row=row: results.review(row).delete([1]))[1]
                writing = timed(results.write_tables)[1]
                peer = timed(
                    lambda out=out: [
                        pd.read_csv(out / n).to_csv() for n in ("images.csv", "objects.csv")
                    ]
                )[1]
                times = opening, editing, writing
                table.append(
                    [count, f"{running:.0f} s", *(f"{t:.2f} s ({t / peer:.1f}×)" for t in times)]
                )
        print_table(
            ["Rows", "The run", "Opening", "Opening and editing a row", "Tables and report"], table
        )


if __name__ == "__main__":
    Review.main(__doc__, ["doubt", "where", "rows"])
