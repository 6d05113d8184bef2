"""The pixel classifiers that people use today, and Otsu. Each returns a function image -> mask."""

import numpy as np
from skimage.feature import multiscale_basic_features
from skimage.filters import threshold_otsu
from sklearn.ensemble import RandomForestClassifier


def features_of(image):
    """A row for each pixel."""
    stack = multiscale_basic_features(
        np.atleast_3d(image), sigma_min=1, sigma_max=16, workers=1, channel_axis=-1
    )
    return stack.reshape(-1, stack.shape[-1])


def forest(image, mask, seed, tuned):
    """50 trees of depth 12 on scikit-image's features for sigma 1 to 16, on one core."""

    def features(pixels):
        pixels = (pixels - pixels.mean()) / pixels.std() if tuned else pixels
        return features_of(pixels)

    def some(indices, count):
        return rng.choice(indices, min(count, len(indices)), replace=False)

    rng, table, truth = np.random.default_rng(seed), features(image), mask.ravel()
    if tuned:
        rows = np.r_[some(np.flatnonzero(truth), 10_000), some(np.flatnonzero(~truth), 30_000)]
    else:
        rows = some(np.arange(truth.size), 40_000)
    trees = RandomForestClassifier(50, max_depth=12, random_state=seed).fit(
        table[rows], truth[rows]
    )
    cut = []

    def predict(pixels):
        if not cut:  # chosen here, so that the time to learn is the features and the fit alone
            cut.append(best_cut(trees.predict_proba(table)[:, -1], truth) if tuned else 0.5)
        return trees.predict_proba(features(pixels))[:, -1].reshape(pixels.shape[:2]) > cut[0]

    return predict


def dice(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def best_cut(chances, truth):
    return max(np.arange(0.05, 1, 0.05), key=lambda cut: dice(chances > cut, truth))


def otsu(image, mask, seed):
    def grey(pixels):
        return np.atleast_3d(pixels).mean(axis=-1)

    dark = image[mask].mean() < image[~mask].mean()
    return lambda pixels: (grey(pixels) > threshold_otsu(grey(pixels))) != dark
