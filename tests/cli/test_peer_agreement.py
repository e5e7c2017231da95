"""`lloyd`, `gmm` and `fcm` end where scikit-learn and scikit-fuzzy do from the same start."""

import numpy as np
import pytest
import skfuzzy
import skimage.data
from PIL import Image
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

import isopleth

IMAGES = {"gray": skimage.data.camera, "color": skimage.data.astronaut}
# No pixel lies halfway between two of these, where rounding would decide its class.
STARTS = {
    "gray": [[20.3], [90.1], [140.6], [230.2]],
    "color": [[20.3, 20, 20], [200.1, 90, 60], [120.6, 120, 140], [230.2, 220, 210]],
}
TOLERANCE = {"gray": 1e-6 * 255, "color": 0.005 * 255}


def centers_from_starts(cli, image, starts, *options):
    Image.fromarray(image).save(cli.folder / "image.png")
    centers = [",".join(map(str, start)) for start in starts]
    return np.array(cli.record("segment", "image.png", *options, "--centers", *centers)["centers"])


def pixels_of(image):
    return image.reshape(image.shape[0] * image.shape[1], -1).astype(float)


def dark_to_bright(centers):
    return centers[np.argsort(centers.mean(axis=1))]


@pytest.mark.parametrize("kind", IMAGES)
@pytest.mark.parametrize("k", [2, 4])
def test_lloyd_agrees_with_scikit_learn(cli, kind, k):
    image, starts = IMAGES[kind](), STARTS[kind][:k]
    peer = KMeans(k, init=np.array(starts), n_init=1, tol=0, max_iter=1000).fit(pixels_of(image))
    ours = centers_from_starts(cli, image, starts, "--method", "lloyd")
    assert ours == pytest.approx(dark_to_bright(peer.cluster_centers_), abs=TOLERANCE[kind])


def test_lloyd_refills_an_empty_class_as_scikit_learn_does(cli):
    image, starts = IMAGES["gray"](), [[20.3], [90.1], [1000.0]]
    peer = KMeans(3, init=np.array(starts), n_init=1, tol=0).fit(pixels_of(image))
    ours = centers_from_starts(cli, image, starts, "--method", "lloyd")
    assert ours == pytest.approx(dark_to_bright(peer.cluster_centers_), abs=TOLERANCE["gray"])


@pytest.mark.parametrize("kind", IMAGES)
@pytest.mark.parametrize("fuzziness", [1.5, 2, 3])
def test_fcm_agrees_with_scikit_fuzzy(cli, kind, fuzziness):
    image, starts = np.ascontiguousarray(IMAGES[kind]()[::6, ::6]), STARTS[kind]
    pixels = pixels_of(image)
    shares = cdist(starts, pixels) ** (-2 / (fuzziness - 1))
    peer, *_ = skfuzzy.cmeans(
        pixels.T, len(starts), fuzziness, error=1e-8, maxiter=2000, init=shares / shares.sum(axis=0)
    )
    ours = centers_from_starts(cli, image, starts, "--method", "fcm", "--fuzziness", fuzziness)
    assert ours == pytest.approx(dark_to_bright(peer), abs=TOLERANCE[kind])


def overlapping_gaussians(channels):
    rng = np.random.default_rng(channels)
    means = np.array([[0.0], [5], [12]]) + rng.normal(0, 0.5, (3, channels))
    shapes = np.eye(channels) + rng.normal(0, 0.3, (3, channels, channels))
    truth = rng.choice(3, 3600, p=[0.6, 0.3, 0.1])
    noise = rng.normal(size=(len(truth), channels))
    return means[truth] + np.einsum("nab,nb->na", shapes[truth], noise), means


@pytest.mark.parametrize("channels", [1, 3, 8])
def test_gmm_agrees_with_scikit_learn(channels):
    pixels, means = overlapping_gaussians(channels)
    starts = means + 1
    peer = GaussianMixture(3, means_init=starts, tol=1e-7, random_state=0).fit(pixels)
    image = pixels.reshape(60, 60, channels)
    ours = isopleth.segment(image, method="gmm", centers=starts, memberships=True, channel_axis=-1)
    assert ours.centers.reshape(3, -1) == pytest.approx(peer.means_, abs=0.02)
    assert np.mean(ours.labels.ravel() == peer.predict(pixels) + 1) > 0.998
    assert ours.memberships.reshape(-1, 3) == pytest.approx(peer.predict_proba(pixels), abs=0.03)
    assert np.array_equal(ours.memberships.argmax(-1) + 1, ours.labels)
