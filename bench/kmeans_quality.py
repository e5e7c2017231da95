"""The squared error of k-means on colors, over that of scikit-learn's best of ten starts."""

from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

import isopleth
from bench.harness import Table, needs_data
from bench.recipes import Array

IMAGES_PER_SET = 12


def excess(image: Array, k: int) -> float:
    # Distinct colors with their counts are the same problem as all pixels, and far cheaper.
    keys, counts = np.unique(image.reshape(-1, 3) @ [1 << 16, 1 << 8, 1], return_counts=True)
    colors = (keys[:, None] >> [16, 8, 0] & 255).astype(np.float64)
    best = KMeans(k, n_init=10, random_state=0).fit(colors, sample_weight=counts).inertia_
    return float(isopleth.segment(image, k=k, channel_axis=-1).sse / best - 1)


@needs_data
def run(data: Path) -> None:
    table = Table("images", "k", "median (must: +0.1%)", "worst (must: +1%)")
    for name, folder in [
        ("BSDS500", "bsds500/images"),
        ("IML smears", "malaria/iml"),
        ("VOC", "voc/JPEGImages"),
    ]:
        paths = sorted(path for path in (data / folder).rglob("*") if path.suffix.lower() == ".jpg")
        images = [
            np.asarray(isopleth.read(path))
            for path in paths[1 :: len(paths) // IMAGES_PER_SET][:IMAGES_PER_SET]
        ]
        for k in (4, 8):
            values = [excess(image, k) for image in images if image.ndim == 3]
            table.row(
                f"{len(values)} of {name}", k, f"{np.median(values):+.3%}", f"{max(values):+.3%}"
            )
