"""Extremely randomised trees: fitted by scikit-learn, and run by a kernel on planes of features."""

import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel, spread
from ...core.tiles import Window
from .examples import Examples
from .features import COARSE, Features, in_tiles

FEW_TREES = 12  # enough for a rough answer
BROAD_LEAF = 40  # examples: so many that no single stroke has leaves of its own
_FEATURE, _THRESHOLD, _LOWER, _HIGHER = range(4)  # the columns for a node. A leaf leads to itself.
_ROUND = 6  # trees between two looks at whether the vote is already clear
_CLEAR_AT_FIRST = 0.96  # the leader's share that ends the vote after one round
_CLEAR = 0.87  # and after more
_STEP = np.uint64(COARSE)
_BAND = 32  # rows that a core takes at a time


@kernel
def votes(
    fine: Array, coarse: Array, top: int, left: int, roots: Array, nodes: Array, leaves: Array,
    out: Array,
) -> None:  # fmt: skip
    """Fill `out`, whose axes are label, row and column, with the trees' mean chances."""
    count = len(fine)
    levels = np.empty(count + len(coarse), np.int32)
    total = np.empty(len(out), np.float32)
    at = np.empty(_ROUND, np.uint32)
    for row in range(out.shape[1]):
        y = np.uint64(top + row)
        for column in range(out.shape[2]):
            x = np.uint64(left + column)
            for feature in range(np.uint64(count)):
                levels[feature] = fine[feature, y, x]
            for feature in range(np.uint64(len(coarse))):
                levels[np.uint64(count + feature)] = coarse[feature, y // _STEP, x // _STEP]
            total[:] = 0
            asked = 0
            while asked < len(roots):
                for tree in range(_ROUND):
                    at[tree] = roots[asked + tree]
                moved = True
                while moved:  # trees descend side by side, so that none waits for its own result
                    moved = False
                    for tree in range(_ROUND):
                        node = at[tree]
                        higher = levels[np.uint32(nodes[node, _FEATURE])] > nodes[node, _THRESHOLD]
                        at[tree] = nodes[node, _LOWER + np.uint32(higher)]
                        moved |= at[tree] != node
                leader = np.float32(0)
                for label in range(len(total)):
                    for tree in range(_ROUND):
                        total[label] += leaves[at[tree], label]
                    leader = max(leader, total[label])
                asked += _ROUND
                if leader > asked * (_CLEAR_AT_FIRST if asked == _ROUND else _CLEAR):
                    break
            for label in range(len(total)):
                out[label, row, column] = total[label] / asked


class Trees:
    """`labels` are those that occur in the examples, in order. Only `columns` are looked at.

    `count` is a multiple of six.
    """

    def __init__(
        self, examples: Examples, count: int, leaf: int, columns: Array | None = None
    ) -> None:
        from sklearn.tree import ExtraTreeClassifier

        self._columns = np.arange(examples.rows.shape[1]) if columns is None else columns
        table = np.asfortranarray(examples.rows[:, self._columns], np.float32)
        self.labels = np.unique(examples.labels)

        def grow(seed: int) -> ExtraTreeClassifier:
            tree = ExtraTreeClassifier(min_samples_leaf=leaf, random_state=seed)
            return tree.fit(table, examples.labels, examples.weights, check_input=False)

        self._trees = spread(grow, range(count))
        parts = [each.tree_ for each in self._trees]
        self._roots = np.cumsum([0, *(part.node_count for part in parts[:-1])], dtype=np.int32)
        nodes = []
        for part, root in zip(parts, self._roots):
            children = np.array([part.children_left, part.children_right])
            children = root + np.where(children < 0, np.arange(part.node_count), children)
            nodes.append([self._columns[part.feature.clip(0)], np.floor(part.threshold), *children])
        self._nodes = np.ascontiguousarray(np.hstack(nodes).T, np.int32)
        self._leaves = np.vstack([part.value[:, 0] for part in parts]).astype(np.float32)

    def chances_of(self, rows: Array) -> Array:
        """By label, then by row."""
        table = np.ascontiguousarray(rows[:, self._columns], np.float32)
        each = [tree.predict_proba(table, check_input=False) for tree in self._trees]
        return np.asarray(np.mean(each, axis=0).T)

    def chances_in(self, levels: Array) -> Array:
        """By label, then by row and column."""
        chances = np.empty((len(self.labels), *levels.shape[:2]), np.float32)
        for tile, inner, features in in_tiles(levels):
            chances[(slice(None), *tile)] = self.chances_at(features, inner)
        return chances

    def chances_at(self, features: Features, window: Window) -> Array:
        """The same for a window of some features."""
        rows, columns = window

        def band(top: int) -> Array:
            shape = len(self.labels), min(_BAND, rows.stop - top), columns.stop - columns.start
            out = np.empty(shape, np.float32)
            forest = self._roots, self._nodes, self._leaves
            votes(features.fine, features.coarse, top, columns.start, *forest, out)
            return out

        return np.concatenate(spread(band, range(rows.start, rows.stop, _BAND)), axis=1)
