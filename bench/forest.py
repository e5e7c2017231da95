"""The usual way to learn from strokes: scikit-image's features and a random forest."""

import numpy as np
from skimage import feature
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier

from bench.scores import Array

# More are reduced to principal components, as in isopleth.
MOST_BANDS = 6


def features_of(image: Array) -> Array:
    """A row for each pixel of a 2-D image, whose channels come last."""
    bands = np.atleast_3d(image).astype(np.float32)
    if bands.shape[2] > MOST_BANDS:
        pixels = bands.reshape(-1, bands.shape[2])
        scores = (pixels - pixels.mean(axis=0)) / (pixels.std(axis=0) + 1e-9)
        reduced = PCA(MOST_BANDS, random_state=0).fit_transform(scores)
        bands = reduced.reshape(*bands.shape[:2], MOST_BANDS)
    features = feature.multiscale_basic_features(bands, channel_axis=-1)
    return np.asarray(features.reshape(-1, features.shape[-1]))


def trees_for(features: Array, labels: Array) -> RandomForestClassifier:
    return RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(features, labels)


def segment(image: Array, strokes: Array) -> Array:
    features, painted = features_of(image), strokes.ravel()
    trees = trees_for(features[painted > 0], painted[painted > 0])
    return np.asarray(trees.predict(features))
