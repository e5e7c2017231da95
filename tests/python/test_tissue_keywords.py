import numpy as np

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
