"""Each method, on the summary, against its published formulas on every pixel."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage import data, morphology
from sklearn.cluster import MeanShift, estimate_bandwidth

import isopleth
from support.files import stripes

GRAY = stripes((40, 120, 200), noise=14, shape=(30, 45))[0]
COLOR = stripes([(40, 90, 40), (150, 60, 90), (200, 200, 170)], noise=14, shape=(30, 45))[0]
images = pytest.mark.parametrize("image", [GRAY, COLOR], ids=["gray", "color"])


def segment(image, **options):
    return isopleth.segment(image, channel_axis=-1 if image.ndim == 3 else None, **options)


def pixels_of(image):
    return image.reshape(image.shape[0] * image.shape[1], -1).astype(float)


def distances(pixels, centers):
    return np.maximum(cdist(pixels, centers, "sqeuclidean"), 1e-20)


def shares(distance, exponent):
    weights = distance**-exponent
    return weights / weights.sum(axis=1, keepdims=True)


def iterate(pixels, centers, weigh, pace=1):
    centers = centers[np.argsort(centers.sum(axis=1))]
    for _ in range(2000):
        weights = weigh(distances(pixels, centers))
        step = weights.T @ pixels / weights.sum(axis=0)[:, None] - centers
        if abs(step).max() < 1e-7:
            return centers
        centers = centers + pace * step
    raise AssertionError("the centers did not rest")


def fcm(pixels, starts, m):
    return iterate(pixels, starts, lambda d: shares(d, 1 / (m - 1)) ** m)


def assert_agrees(result, pixels, centers, memberships):
    assert result.centers == pytest.approx(centers, abs=0.01)
    assert result.memberships.reshape(len(pixels), -1) == pytest.approx(memberships, abs=1e-3)
    assert np.array_equal(result.labels.ravel(), distances(pixels, centers).argmin(axis=1) + 1)


@images
@pytest.mark.parametrize("m", [2, 1.6])
def test_kfcm(image, m):
    result = segment(image, k=3, method="kfcm", fuzziness=m, memberships=True)
    pixels = pixels_of(image)
    variance = pixels.var(axis=0).sum()

    def memberships(d):
        return shares(-np.expm1(-d / variance), 1 / (m - 1))

    centers = iterate(
        pixels, result.model.starts, lambda d: memberships(d) ** m * np.exp(-d / variance)
    )
    assert_agrees(result, pixels, centers, memberships(distances(pixels, centers)))


@images
@pytest.mark.parametrize("m", [2, 1.6])
def test_pcm(image, m):
    result = segment(image, k=3, method="pcm", fuzziness=m, memberships=True)
    pixels = pixels_of(image)
    fuzzy = fcm(pixels, result.model.starts, m)
    weights = shares(distances(pixels, fuzzy), 1 / (m - 1)) ** m
    eta = (weights * distances(pixels, fuzzy)).sum(axis=0) / weights.sum(axis=0)

    def typicalities(d):
        return 1 / (1 + (d / eta) ** (1 / (m - 1)))

    centers = iterate(pixels, fuzzy, lambda d: typicalities(d) ** m)
    assert_agrees(result, pixels, centers, typicalities(distances(pixels, centers)))


@images
def test_khm(image):
    result = segment(image, k=3, method="khm", memberships=True)
    pixels, p = pixels_of(image), 3.5

    def weigh(d):
        return d ** (-p / 2 - 1) / (d ** (-p / 2)).sum(axis=1, keepdims=True) ** 2

    centers = iterate(pixels, result.model.starts, weigh, pace=0.3)
    assert_agrees(result, pixels, centers, shares(distances(pixels, centers), p / 2 + 1))


def opened(plane, steps):
    marker = ndimage.minimum_filter(plane, 3)
    if steps is None:
        return morphology.reconstruction(marker, plane)
    for _ in range(steps):
        marker = np.minimum(ndimage.maximum_filter(marker, 3), plane)
    return marker


def frfcm(image, starts, steps):
    planes = np.moveaxis(np.atleast_3d(image).astype(float), -1, 0)
    pixels = pixels_of(np.dstack([-opened(-opened(plane, steps), steps) for plane in planes]))
    centers = fcm(pixels, starts, 2)
    fuzzy = shares(distances(pixels, centers), 1).reshape(*image.shape[:2], -1)
    filtered = ndimage.median_filter(fuzzy, (3, 3, 1), mode="nearest")
    return centers, filtered / filtered.sum(axis=-1, keepdims=True)


@images
def test_frfcm(image):
    result = segment(image, k=3, method="frfcm", memberships=True)
    centers, memberships = frfcm(image, result.model.starts, 8)
    assert result.centers == pytest.approx(centers, abs=0.01)
    assert result.memberships == pytest.approx(memberships, abs=1e-3)
    assert np.array_equal(result.labels, memberships.argmax(axis=-1) + 1)


def test_frfcm_is_near_a_reconstruction_without_bounds():
    image = data.coins()[:150, :200]
    result = segment(image, k=3, method="frfcm")
    _, memberships = frfcm(image, result.model.starts, None)
    assert (result.labels == memberships.argmax(axis=-1) + 1).mean() > 0.99


def test_frfcm_clears_salt_and_pepper_and_ignores_what_is_masked():
    image, truth = stripes()
    specks = np.random.default_rng(0).random(image.shape)
    image = np.where(specks < 0.03, 0, np.where(specks > 0.97, 255, image)).astype(np.uint8)
    assert (segment(image, k=3, method="frfcm").labels == truth).mean() > 0.99
    mask = np.random.default_rng(1).random(image.shape) > 0.2
    dark, bright = (
        segment(np.where(mask, image, fill), k=3, method="frfcm", mask=mask) for fill in (0, 255)
    )
    assert np.array_equal(dark.labels, bright.labels)
    assert np.array_equal(dark.labels > 0, mask)


@pytest.mark.parametrize("method", ["kfcm", "pcm", "khm"])
def test_gray_as_color_has_the_memberships_of_gray(method):
    gray, color = (
        segment(image, k=3, method=method, memberships=True)
        for image in (GRAY, np.dstack([GRAY] * 3))
    )
    assert color.memberships == pytest.approx(gray.memberships, abs=1e-5)


@pytest.mark.parametrize("bandwidth", [None, 12.5])
def test_meanshift_on_every_pixel(bandwidth):
    pixels = pixels_of(GRAY)
    radius = bandwidth or np.sort(cdist(pixels, pixels))[:, int(0.3 * len(pixels)) - 1].mean()
    modes = []
    for center in np.unique(pixels):
        step = np.inf
        while abs(step) > 1e-3 * radius:
            inside = pixels[abs(pixels - center) <= radius]
            step, center = inside.mean() - center, inside.mean()
        modes.append((len(inside), center))
    kept = []
    for _, center in sorted(modes, reverse=True):
        if all(abs(center - other) > radius for other in kept):
            kept.append(center)
    result = segment(GRAY, method="meanshift", bandwidth=bandwidth)
    assert result.centers.ravel() == pytest.approx(sorted(kept))


@pytest.mark.parametrize(
    "image", [data.camera()[::20, ::20], data.astronaut()[::20, ::20]], ids=["gray", "color"]
)
def test_meanshift_agrees_with_scikit_learn(image):
    pixels = pixels_of(image)
    peer = MeanShift(bandwidth=estimate_bandwidth(pixels), seeds=np.unique(pixels, axis=0))
    peer.fit(pixels)
    order = np.argsort(peer.cluster_centers_.sum(axis=1))
    result = segment(image, method="meanshift")
    assert result.centers == pytest.approx(peer.cluster_centers_[order], abs=0.05 * peer.bandwidth)
    assert (order[result.labels.ravel() - 1] == peer.labels_).mean() > 0.98


def test_meanshift_finds_the_usual_bandwidth_among_many_bands():
    image = np.random.default_rng(0).normal(size=(30, 40, 100))
    result = segment(image, method="meanshift")
    bandwidth = float(result.basis.split()[-1].rstrip("."))
    assert bandwidth == pytest.approx(estimate_bandwidth(pixels_of(image)), rel=0.03)
    assert result.k < 10


@pytest.mark.parametrize("method", ["frfcm", "kfcm", "pcm", "khm", "meanshift"])
@pytest.mark.parametrize(("gain", "offset"), [(1e-300, 0), (1e300, 0), (1, 1e12)])
def test_offset_and_scale_do_not_matter(method, gain, offset):
    options = {"method": method} | ({} if method == "meanshift" else {"k": 3, "memberships": True})
    plain, moved = segment(GRAY, **options), segment(GRAY.astype(float) * gain + offset, **options)
    assert np.array_equal(moved.labels, plain.labels)
    assert moved.memberships == pytest.approx(plain.memberships, abs=1e-3)
