"""Table 5 of Rahnamayan et al.: learn from one drawing, score on its variations."""

import numpy as np
from common import DataSet, options, print_table, timed

import napari_morphlearn as ml

PUBLISHED = {"circle": 99.06, "rectangle": 99.90, "triangle": 99.73, "corners": 89.56}


def main():
    args = options(__doc__, seeds=5, methods=["robust", "paper"], verbose=False)
    rows = []
    for task, published in PUBLISHED.items():
        data = DataSet(args.data, f"subjective_{task}")
        for method in args.methods:
            runs, seconds = [], []
            for seed in range(args.seeds):
                gold = data.image("gold"), data.mask("gold")
                procedure, took = timed(ml.evolve, *gold, seed=seed, method=method)
                scores = (ml.score(procedure.apply(data.image(n)), data.mask(n)) for n in data.test)
                runs.append(ml.overall(scores))
                seconds.append(took)
                if args.verbose:
                    print(task, seed, runs[-1], procedure, sep="\n")
            eta, iou, sigma = np.array([(r.eta, r.iou, r.sigma) for r in runs]).T
            rows.append(
                [
                    *(task, method, f"{published:.2f}", f"{eta.min():.2f}–{eta.max():.2f}"),
                    *(f"{sigma.max():.2f}", f"{iou.min():.3f}–{iou.max():.3f}"),
                    f"{np.median(seconds):.1f}",
                ]
            )
    print_table(["Task", "Method", "Published η", "Overall η", "Worst σ", "IoU", "Learn s"], rows)


if __name__ == "__main__":
    main()
