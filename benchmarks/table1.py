"""Table 1 of Kar and Chandran: 16 binary examples, 100 lightly damaged queries."""

from itertools import product

import numpy as np
from common import options, print_table, silhouettes
from scipy import ndimage

import napari_morphlearn as ml


def damaged(shape, rng, moved):
    """A 12×12 piece erased and 1 % of the pixels flipped; if `moved`, by up to 3° and 2 px too."""
    query = shape.copy()
    if moved:
        query = ndimage.rotate(query, rng.uniform(-3, 3), reshape=False, order=0)
        query = ndimage.shift(query, rng.integers(-2, 3, 2), order=0)
    y, x = rng.choice(np.argwhere(query))
    query[max(0, y - 6) : y + 6, max(0, x - 6) : x + 6] = 0
    return np.where(rng.random(query.shape) < 0.01, 255 - query, query)


def main():
    args = options(__doc__, draws=5, methods=["paper", "robust"])
    shapes = [shape for members in silhouettes(args.data).values() for shape in members]
    rows = []
    for method, moved in product(args.methods, (False, True)):
        scores = []
        for draw in range(args.draws):
            rng = np.random.default_rng(draw)
            examples = [shapes[i] for i in rng.choice(len(shapes), 16, replace=False)]
            bank = ml.train_gse(examples, range(16), method=method)
            queries = [(n % 16, damaged(examples[n % 16], rng, moved)) for n in range(100)]
            scores.append(sum(bank.recognize(query).label == n for n, query in queries))
        queries = "damaged and moved" if moved else "damaged"
        rows.append([method, queries, f"{np.mean(scores):.1f}", f"{min(scores)}–{max(scores)}"])
    print_table(["Method", "Queries", "Right, of 100", "Range over draws"], rows)


if __name__ == "__main__":
    main()
