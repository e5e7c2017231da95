"""The other methods, beside their peers and beside our own k-means."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import kmedoids
import numpy as np
import skfuzzy
from scipy.spatial.distance import cdist
from skimage.filters import threshold_multiotsu
from sklearn.cluster import MeanShift, estimate_bandwidth
from sklearn.mixture import GaussianMixture

import isopleth
from bench import forest, samples
from bench.harness import Table, median_ms, number, speedup
from bench.recipes import Array


def with_scikit_fuzzy(pixels: Array) -> object:
    return skfuzzy.cmeans(pixels.T.astype(np.float64), 4, 2, error=0.005, maxiter=100, seed=0)[
        1
    ].argmax(0)


def with_gaussian_mixture(pixels: Array) -> object:
    sample = pixels[np.random.default_rng(0).integers(len(pixels), size=20_000)]
    return GaussianMixture(5, random_state=0).fit(sample).predict(pixels)


def with_mean_shift(pixels: Array) -> object:
    """With both of its options for speed. Its defaults would take days."""
    values = pixels.astype(np.float64)
    bandwidth = estimate_bandwidth(values, n_samples=1000)
    return MeanShift(bandwidth=bandwidth, bin_seeding=True).fit(values).labels_


def with_texture_features(image: Array) -> object:
    return with_gaussian_mixture(forest.features_of(image))


def with_multiotsu(image: Array) -> object:
    return np.digitize(image, threshold_multiotsu(image, classes=5))


def with_fasterpam(pixels: Array) -> Array:
    """Each pixel's distance from its medoid."""
    sample = pixels[np.random.default_rng(0).choice(len(pixels), 1000, replace=False)]
    medoids = sample[kmedoids.fasterpam(cdist(sample, sample), 8, random_state=0).medoids]
    distances: Array = cdist(pixels, medoids).min(axis=1)
    return distances


def beside_peers() -> None:
    table = Table("work", "peer", "isopleth", "peer", "speedup", "must")

    def add(
        work: str, name: str, ours: Callable[[], object], peer: Callable[[], object], must: float
    ) -> None:
        table.row(work, name, *speedup(median_ms(ours), median_ms(peer), must))

    gray, video, photo = (
        samples.gray_photograph(512),
        samples.photograph(1920, 1080),
        samples.photograph(481, 321),
    )
    fcm = partial(isopleth.segment, k=4, method="fcm")
    add(
        "fcm, 8-bit 512², k=4",
        "scikit-fuzzy",
        partial(fcm, gray),
        partial(with_scikit_fuzzy, gray.reshape(-1, 1)),
        1000,
    )
    add(
        "fcm, RGB 1080p, k=4",
        "scikit-fuzzy",
        partial(fcm, video, channel_axis=-1),
        partial(with_scikit_fuzzy, video.reshape(-1, 3)),
        1000,
    )
    # No library has these, so the peer runs the plain method that they add to.
    plain = median_ms(partial(with_scikit_fuzzy, photo.reshape(-1, 3)))
    for method in "frfcm", "kfcm", "pcm", "khm":
        ours = median_ms(partial(isopleth.segment, photo, k=4, method=method, channel_axis=-1))
        table.row(f"{method}, RGB 481x321, k=4", "scikit-fuzzy's fcm", *speedup(ours, plain, None))
    add(
        "--texture, 8-bit 512², k=5",
        "scikit-image's features, then scikit-learn",
        partial(isopleth.segment, gray, k=5, texture=True),
        partial(with_texture_features, gray),
        2,
    )
    add(
        "gmm, RGB 1080p, k=5",
        "scikit-learn on 20,000 pixels",
        partial(isopleth.segment, video, k=5, method="gmm", channel_axis=-1),
        partial(with_gaussian_mixture, video.reshape(-1, 3)),
        10,
    )
    add(
        "meanshift, RGB 1080p",
        "scikit-learn with binned seeds",
        partial(isopleth.segment, video, method="meanshift", channel_axis=-1),
        partial(with_mean_shift, video.reshape(-1, 3)),
        1000,
    )
    add(
        "kmeans, 8-bit 512², k=5",
        "multi-Otsu of scikit-image",
        partial(isopleth.segment, gray, k=5),
        partial(with_multiotsu, gray),
        5000,
    )
    pixels = photo.reshape(-1, 3)
    medoids = partial(isopleth.segment, photo, k=8, method="kmedoids", channel_axis=-1)
    add(
        "kmedoids, RGB 481x321, k=8",
        "FasterPAM on 1,000 pixels",
        medoids,
        partial(with_fasterpam, pixels),
        2,
    )
    cost = cdist(pixels, medoids().centers).min(axis=1).sum() / with_fasterpam(pixels).sum()
    print(
        f"\nTimes are in ms. The medoids' cost over FasterPAM's: {cost - 1:+.2%} (must: below 0)."
    )


def beside_kmeans() -> None:
    image = samples.gray_photograph(4096)
    base = median_ms(partial(isopleth.segment, image, k=4))
    table = Table("method, on 8-bit 4096²", "ms", "over kmeans", "at most")
    for method in (
        "modes",
        "makm",
        "akm",
        "ikm",
        "hbk",
        "subtractive",
        "lloyd",
        "kmeans++",
        "fcm",
        "kmedoids",
    ):
        k = 4 if method in ("lloyd", "kmeans++", "fcm", "kmedoids") else None
        limit = {"modes": 4, "makm": 5}.get(method, 1.5)
        time = median_ms(partial(isopleth.segment, image, k=k, method=method))
        table.row(
            method,
            number(time),
            f"{time / base:.2f}x",
            f"{limit}x{' MISSED' * (time > limit * base)}",
        )
    color = partial(isopleth.segment, samples.photograph(4896, 3264), channel_axis=-1)
    time, base = median_ms(color), median_ms(partial(color, k=4))
    verdict = f"4x{' MISSED' * (time > 4 * base)}"
    table.row("modes, on RGB 16 MP", number(time), f"{time / base:.2f}x", verdict)


def run(data: Path | None) -> None:
    beside_kmeans()
    beside_peers()
