import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import isopleth


def test_the_field_has_the_shape_of_what_is_clustered():
    x = np.linspace(-1, 1, 90)
    truth = np.broadcast_to(1 + (np.arange(80) // 10 % 2)[:, None], (80, 90))
    noise = np.random.default_rng(0).normal(0, 5, (80, 90, 3))
    image = (60 * truth * (1 + 0.4 * x))[..., None] + noise
    steps = {"smooth": True, "bias_field": True, "field": True, "channel_axis": -1}
    color = isopleth.segment(image, 2, **steps)
    gray = isopleth.segment(image, 2, gray=True, **steps)
    assert (color.field.shape, gray.field.shape) == (image.shape, truth.shape)
    assert (color.labels == truth).all()
    assert (gray.model.predict(image, channel_axis=-1) == truth).all()


def test_spacing_reaches_the_smoothing():
    truth = np.broadcast_to(1 + (np.arange(8) % 2)[:, None, None], (8, 40, 40))
    volume = 2 * truth + np.random.default_rng(0).normal(size=truth.shape)
    result = isopleth.segment(volume, 2, smooth=True, spacing=(5, 1, 1))
    assert (result.labels == truth).mean() > 0.99
    assert isopleth.fit(volume, 2, smooth=True, spacing=(5, 1, 1)) == result.model


@pytest.mark.parametrize("side", [16, 24, 32, 48])
def test_a_small_evenly_lit_image_has_no_field(side):
    for seed in range(30):
        random = np.random.default_rng(seed)
        hills = ndimage.gaussian_filter(random.normal(size=(side, side)), side / 8)
        classes = np.digitize(hills, np.quantile(hills, [1 / 3, 2 / 3]))
        image = random.normal(60 + 50 * classes, 2 + seed % 5 * 2)
        assert (isopleth.segment(image, 3, bias_field=True, field=True).field == 1).all()


@pytest.mark.parametrize("name", ["page", "coins", "rocket"])
def test_uneven_light_is_removed_alike_however_the_image_is_turned(name):
    image = np.atleast_3d(getattr(skimage.data, name)())
    result = isopleth.segment(image, channel_axis=-1)
    assert "Uneven light" in result.basis
    for turn in np.flipud, np.fliplr, lambda array: array.swapaxes(0, 1):
        turned = isopleth.segment(turn(image), channel_axis=-1)
        assert np.array_equal(turn(turned.labels), result.labels)
    assert isopleth.fit([image, image], channel_axis=-1).k == result.k
    assert np.array_equal(result.model.predict(image, channel_axis=-1), result.labels)


def test_uneven_light_can_be_kept():
    page = skimage.data.page()
    kept = isopleth.segment(page, keep_shading=True)
    assert "light" not in kept.basis
    assert np.array_equal(kept.labels, 1 + np.searchsorted(kept.thresholds, page))


def test_land_and_sea_are_no_field():
    random = np.random.default_rng(0)
    land = ndimage.gaussian_filter(random.normal(size=(200, 200)), 25) > 0
    texture = ndimage.gaussian_filter(random.normal(size=land.shape), 2)
    image = np.where(land, 2000, 300) * np.exp(texture)
    assert (isopleth.segment(image, 2, bias_field=True, field=True).field == 1).all()


@pytest.mark.parametrize("step", ["smooth", "bias_field"])
def test_far_values_take_a_class_only_if_it_is_free(step):
    random = np.random.default_rng(0)
    truth = np.broadcast_to(1 + np.arange(120) // 10 % 3, (120, 120))
    image = random.normal(120.0 * truth, 15)
    bright = random.random(truth.shape) < 0.004
    image[bright] = random.uniform(1300, 2000, bright.sum())
    three = isopleth.segment(image, 3, **{step: True})
    assert three.method == "gmm"
    assert (three.labels == truth)[~bright].mean() > 0.99
    assert np.array_equal(isopleth.segment(image, 4, **{step: True}).labels == 4, bright)


def test_speckled_classes_are_cleaned_and_thin_lines_stay():
    random = np.random.default_rng(0)
    truth = 1 + (np.indices((200, 200)) // 50).sum(0) % 2
    texture = ndimage.gaussian_filter(random.normal(size=truth.shape), 0.8)
    image = truth + 0.5 * texture / texture.std()
    assert (isopleth.segment(image, 2).labels == truth).mean() < 0.86
    assert (isopleth.segment(image, 2, smooth=True).labels == truth).mean() > 0.95

    lines = np.broadcast_to(1 + (np.arange(200) % 7 == 0), truth.shape)
    assert (
        isopleth.segment(random.normal(lines, 0.15), 2, smooth=True).labels == lines
    ).mean() > 0.995


@pytest.mark.parametrize("name", ["page", "text", "coins"])
def test_unevenly_lit_pictures_have_two_classes(name):
    image = getattr(skimage.data, name)()
    for view in image, image[1:, 1:], image[:-5, 3:]:
        labels = isopleth.segment(view).labels
        assert labels.max() == 2
        # The background reaches into every corner.
        background = labels == np.bincount(labels.ravel()).argmax()
        corners = [background[::y, ::x][:12, :12] for y in (1, -1) for x in (1, -1)]
        assert min(corner.mean() for corner in corners) > 0.5


@pytest.mark.parametrize("tilt", [0.2, 0.4])
def test_the_default_finds_classes_under_a_gain(tilt):
    y, x = np.mgrid[-1:1:200j, -1:1:220j]
    truth = 1 + (np.hypot(y, x) < 0.9) + (np.hypot(y, x) < 0.55)
    image = np.random.default_rng(0).normal(55 * truth * (1 + tilt * x), 4)
    assert (isopleth.segment(image).labels == truth).mean() > 0.99
