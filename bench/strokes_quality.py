"""Strokes on the corpus: classes beside a random forest, and objects beside none."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import isopleth
from bench import brush, corpus, forest, scores
from bench.corpus import Figures, Sample
from bench.corpus_quality import table_text
from bench.harness import needs_data
from bench.scores import Array

# The images of a set that are painted for all the others.
PAINTED_IMAGES = 2
# The forest is slow on whole sets, so both are scored on so many random pixels of each image.
SCORED_PIXELS = 30_000


@dataclass
class Painted:
    image: isopleth.Image
    mask: Array | None
    strokes: Array
    # Flat indices, with their truth and the forest's features.
    scored: Array
    truth: Array
    features: Array
    # The same of the painted pixels.
    examples: Array
    labels: Array

    def dice(self, labels: Array) -> float:
        return scores.numbered_dice(labels, self.truth, np.unique(self.truth))

    def our_dice(self, **options: object) -> float:
        result = isopleth.segment(self.image, mask=self.mask, **options)  # type: ignore[arg-type]
        return self.dice(result.labels.ravel()[self.scored])


def painted(sample: Sample, seed: int, channels: int) -> Painted:
    truth, mask = sample.truth(), sample.mask()
    strokes = brush.paint(truth, seed)
    known = np.flatnonzero(truth if mask is None else truth * (mask > 0))
    scored = np.random.default_rng(seed).permutation(known)[:SCORED_PIXELS]
    features, marked = forest.features_of(sample.image.array), np.flatnonzero(strokes)
    # Among colored images, a gray one counts as three equal channels.
    copies = channels // np.atleast_3d(sample.image.array).shape[2]
    at_scored, at_marked = (np.tile(features[pixels], copies) for pixels in (scored, marked))
    parts = truth.flat[scored], at_scored, at_marked, strokes.flat[marked]
    return Painted(sample.image, mask, strokes, scored, *parts)


def classes(folder: Path) -> Figures:
    samples = list(corpus.samples(folder))
    channels = max(np.atleast_3d(sample.image.array).shape[2] for sample in samples)
    images = [painted(sample, seed, channels) for seed, sample in enumerate(samples)]
    rows = []
    for each in images:
        labels = forest.trees_for(each.examples, each.labels).predict(each.features)
        marks = each.strokes.flat[each.scored]
        theirs = each.dice(np.where(marks > 0, marks, labels))
        rows.append({"same image": each.our_dice(strokes=each.strokes), "forest": theirs})
    first, rest = images[:PAINTED_IMAGES], images[PAINTED_IMAGES:]
    if rest:
        model = isopleth.fit(
            [each.image for each in first],
            strokes=[each.strokes for each in first],
            mask=[each.mask for each in first],
        )
        trees = forest.trees_for(
            np.concatenate([each.examples for each in first]),
            np.concatenate([each.labels for each in first]),
        )
        for each in rest:
            theirs = each.dice(trees.predict(each.features))
            rows.append({"other images": each.our_dice(model=model), "forest there": theirs})
    return corpus.means(rows)


def paint_objects(truth: Array, seed: int) -> Array:
    """1 on the background and 2 on objects; in a volume, on the slice that has most of them."""
    slices = truth.reshape(-1, *truth.shape[-2:]) > 0
    fullest = slices.sum(axis=(1, 2)).argmax()
    strokes = np.zeros(slices.shape, np.uint8)
    strokes[fullest] = brush.paint(1 + slices[fullest].astype(np.uint8), seed)
    return strokes.reshape(truth.shape)


def objects(folder: Path) -> Figures:
    counts: dict[str, Array] = {}
    for seed, sample in enumerate(corpus.samples(folder)):
        truth = sample.truth()
        for name, strokes in ("no strokes", None), ("strokes", paint_objects(truth, seed)):
            pair = isopleth.objects(sample.image, strokes=strokes).labels, truth
            if folder.name in corpus.OPEN_BORDERS:
                pair = scores.without_border_objects(pair[0]), scores.without_border_objects(truth)
            counts[name] = counts.get(name, 0) + np.array(scores.object_counts(*pair))
    return {name: 2 * right / (found + true) for name, (right, found, true) in counts.items()}


@needs_data
def run(data: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        for title, score in ("Dice", classes), ("F1", objects):
            sets = {each.name: score(each) for each in corpus.TASKS[score.__name__].sets(data)}
            print(table_text(title, sets), flush=True)
