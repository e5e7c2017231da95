"""`segment` from strokes beside scikit-image's features and a random forest, and a new stroke."""

from functools import partial
from pathlib import Path

import numpy as np
from skimage import data as pictures
from skimage import transform

import isopleth
from bench import brush, forest
from bench.harness import Table, median_ms, number, speedup
from bench.scores import Array

MUST = 60
# In ms, with the viewer's drawing.
NEW_STROKE = 100


def painted_tissue(side: int) -> tuple[Array, Array]:
    enlarged = transform.resize(pictures.immunohistochemistry(), (side, side), preserve_range=True)
    image = enlarged.astype(np.uint8)
    return image, brush.paint(isopleth.segment(image, 3, channel_axis=-1, median=9).labels, 0)


def run(data: Path | None) -> None:
    image, strokes = painted_tissue(1000)
    ours = median_ms(partial(isopleth.segment, image, strokes=strokes, channel_axis=-1))
    peer = median_ms(partial(forest.segment, image, strokes))
    table = Table("fit and label", "isopleth, ms", "forest, ms", "ratio", "target")
    table.row("1 MP RGB, 3 classes", *speedup(ours, peer, MUST))

    image, strokes = painted_tissue(2048)
    first = median_ms(lambda: isopleth.Canvas(image, channel_axis=-1).segment(strokes))
    later = median_ms(partial(isopleth.Canvas(image, channel_axis=-1).segment, strokes))
    table = Table("`Canvas`", "first strokes, ms", "a new stroke, ms", "target")
    target = f"{NEW_STROKE} ms{' MISSED' * (later > NEW_STROKE)}"
    table.row("2048² RGB, 3 classes", number(first), number(later), target)
