import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data as samples
from skimage import measure

import isopleth
from support.scenes import COLORS, GRAYS, agreement, noisy, shapes


def assert_whole(found, counted=True):
    """Labels from 1 in reading order, each one piece, on exactly the pixels that count."""
    assert np.array_equal(found.labels, measure.label(found.labels, connectivity=1))
    assert np.array_equal(found.labels > 0, np.broadcast_to(counted, found.labels.shape))
    assert np.array_equal(found.sizes, np.bincount(found.labels.ravel())[1:])


@pytest.mark.parametrize("height", [40, 64, 300, 1200])
@pytest.mark.parametrize("sigma", [0, 10])
def test_shapes_at_any_size(height, sigma):
    truth = shapes(height, height * 4 // 3)
    found = isopleth.regions(noisy(GRAYS[truth], sigma))
    assert found.count == 4
    assert agreement(found.labels, truth) > 0.999
    assert_whole(found)


@pytest.mark.parametrize("side", [4, 5, 16])
def test_tiny_drawings(side):
    truth = np.kron([[1, 2], [3, 4]], np.ones((side, side), int))
    assert np.array_equal(isopleth.regions(truth).labels, truth)


def test_borders_of_a_large_image_are_exact():
    truth = np.digitize(np.arange(2000), [333, 1201]) + np.zeros((1500, 1), int)
    found = isopleth.regions(COLORS[truth].astype(np.uint8), channel_axis=-1)
    assert np.array_equal(found.labels, truth + 1)


@pytest.mark.parametrize("channels", [2, 3, 4, 40])
def test_any_channels(channels):
    truth = shapes(90, 120)
    spectra = np.random.default_rng(1).permuted(np.tile(GRAYS, (channels, 1)), axis=1).T
    found = isopleth.regions(noisy(spectra[truth], 5), channel_axis=-1)
    assert found.count == 4
    assert agreement(found.labels, truth) > 0.999


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("u2", 256, 0),
        ("i2", 4, -1024),
        ("f4", 2**-100, 0),
        ("f8", 2.0**1000, 0),
        ("i8", 1, 10**12),
    ],
)
def test_scale_and_offset_of_values_do_not_matter(dtype, scale, offset):
    photo = samples.astronaut()[::2, ::2]
    changed = photo.astype(dtype) * scale + offset
    assert np.array_equal(
        isopleth.regions(changed, channel_axis=-1).labels,
        isopleth.regions(photo, channel_axis=-1).labels,
    )


def test_textures_of_one_mean_are_told_apart():
    truth = (shapes(300, 400) == 2).astype(int)
    found = isopleth.regions(100 + noisy(np.zeros(truth.shape), 1) * np.where(truth, 30, 3))
    assert found.count == 2
    assert agreement(found.labels, truth) > 0.975


@pytest.mark.parametrize("sigma", [0, 0.05])
def test_a_small_object_and_a_hot_pixel(sigma):
    image = noisy(np.zeros((512, 512)), sigma)
    image[250:270, 300:320] += 1
    image[4, 4] = 1e9 * sigma
    labels = isopleth.regions(image).labels
    assert (labels == labels[260, 310]).sum() == pytest.approx(400, abs=2)


@pytest.mark.parametrize("n", [1, 2, 25, 300, 3000])
def test_exactly_n_regions(n):
    found = isopleth.regions(samples.coffee(), n, channel_axis=-1)
    assert found.count == n
    assert found.labels.dtype == (np.uint8 if n < 256 else np.uint16)
    assert_whole(found)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (50, 60), (1, 300_000)])
def test_a_constant_image_is_one_region(shape):
    with pytest.warns(isopleth.Notice, match="found 1 instead of 3"):
        found = isopleth.regions(np.full(shape, 7), 3)
    assert (found.labels == 1).all()


@pytest.mark.parametrize("side", [16, 64, 400])
def test_noise_alone_is_one_region(side):
    assert isopleth.regions(noisy(np.zeros((side, side)), 1)).count == 1


@pytest.mark.parametrize("height", [120, 900])
def test_left_out_pixels_get_0_and_their_values_do_not_matter(height):
    truth = shapes(height, height)
    image = noisy(GRAYS[truth], 5)
    counted = np.ones(truth.shape, bool)
    counted[:, height * 45 // 100] = counted[-height // 20 :] = False
    found = isopleth.regions(image, mask=counted)
    assert found.count == 5
    assert_whole(found, counted)
    assert np.array_equal(isopleth.regions(np.where(counted, image, np.nan)).labels, found.labels)
    with pytest.warns(isopleth.Notice, match="found 2 instead of 1"):
        isopleth.regions(image, 1, mask=counted)
    with pytest.warns(isopleth.Notice, match="all pixels are left out"):
        assert not isopleth.regions(image, mask=truth > 9).labels.any()


@pytest.mark.filterwarnings("ignore::isopleth.Notice")
def test_regions_are_whole_for_any_shape_and_mask():
    random = np.random.default_rng(0)
    for _ in range(60):
        shape = random.integers(1, random.choice([5, 40, 600]), 2)
        counted = random.random(shape) < random.choice([0.02, 0.7, 2])
        image = random.integers(0, 3, (*shape, random.integers(1, 5)))
        n = random.choice([None, 7])
        assert_whole(isopleth.regions(image, n, mask=counted, channel_axis=-1), counted)


def test_progress_can_stop_the_call():
    with pytest.raises(ZeroDivisionError):
        isopleth.regions(samples.coins(), progress=lambda done: done / 0)


def test_command_writes_labels_and_outlines(cli):
    photo = COLORS[shapes(90, 120)].astype(np.uint8)
    Image.fromarray(photo).save(cli.folder / "photo.png")
    record = cli.record("regions", "photo.png")
    assert (record["input"], record["output"]) == ("photo.png", "photo.labels.png")
    assert record["count"] == 4
    labels = np.array(Image.open(cli.folder / record["output"]))
    assert np.array_equal(labels, isopleth.regions(photo, channel_axis=-1).labels)
    assert 0 < (np.array(Image.open(cli.folder / record["picture"])) != photo).mean() < 0.2
    again = cli.record("regions", ".", "-n", 2, "-o", "out", "--no-picture")
    assert again["count"] == 2
    assert [path.name for path in (cli.folder / "out").iterdir()] == ["photo.labels.png"]


def test_command_refuses_a_volume_but_takes_its_slices(cli):
    slices = GRAYS[np.stack([shapes(60, 80) * (z == 1) for z in range(5)])].astype(np.uint8)
    tifffile.imwrite(cli.folder / "stack.tif", slices, photometric="minisblack")
    assert "--page" in cli.record("regions", "stack.tif", status=1)["error"]
    assert cli.record("regions", "stack.tif", "--page", 1)["count"] == 4
    assert "at least 1" in cli("regions", "stack.tif", "-n", 0, status=2).stderr
