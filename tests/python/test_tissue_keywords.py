import numpy as np
import pytest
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
