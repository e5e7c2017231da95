"""`segment` from strokes beside scikit-image's features and a random forest."""

from functools import partial
from pathlib import Path

import numpy as np
from skimage import data as pictures
from skimage import feature, transform
from sklearn.ensemble import RandomForestClassifier

import isopleth
from bench import brush
from bench.harness import Table, median_ms, speedup
from bench.scores import Array

MUST = 60
SIDE = 1000


def forest(image: Array, strokes: Array) -> Array:
    features = feature.multiscale_basic_features(image, channel_axis=-1)
    trees = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    trees.fit(features[strokes > 0], strokes[strokes > 0])
    return np.asarray(trees.predict(features.reshape(strokes.size, -1)))


def run(data: Path | None) -> None:
    enlarged = transform.resize(pictures.immunohistochemistry(), (SIDE, SIDE), preserve_range=True)
    image = enlarged.astype(np.uint8)
    strokes = brush.paint(isopleth.segment(image, 3, channel_axis=-1, median=9).labels, 0)
    ours = median_ms(partial(isopleth.segment, image, strokes=strokes, channel_axis=-1))
    table = Table("fit and label", "isopleth, ms", "forest, ms", "ratio", "target")
    table.row(
        "1 MP RGB, 3 classes", *speedup(ours, median_ms(partial(forest, image, strokes)), MUST)
    )
