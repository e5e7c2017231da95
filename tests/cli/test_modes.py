"""The default method finds the classes that an image has."""

import numpy as np
import pytest
import skimage.data
import tifffile
from PIL import Image
from scipy import ndimage

import isopleth
from support.phantoms import mean_dice, phantom


@pytest.mark.parametrize("channels", [1, 3])
def test_phantoms_get_their_classes(cli, tmp_path, channels):
    phantoms = [phantom(seed, channels=channels) for seed in range(1000, 1030)]
    for index, made in enumerate(phantoms):
        Image.fromarray(made.image).save(tmp_path / f"{index}.png", compress_level=1)
    names = [f"{index}.png" for index in range(len(phantoms))]
    pairs = list(zip(phantoms, cli.records("segment", *names, "-o", "labels"), strict=True))
    assert np.mean([record["k"] == made.k for made, record in pairs]) >= 0.9
    dice = [
        mean_dice(made.truth, np.array(Image.open(tmp_path / record["output"])))
        for made, record in pairs
        if made.is_clear
    ]
    assert np.mean(dice) >= 0.99


def test_a_volume_gets_its_classes(cli, tmp_path):
    made = phantom(2, shape=(48, 48, 48))
    tifffile.imwrite(tmp_path / "volume.tif", made.image, photometric="minisblack")
    record = cli.record("segment", "volume.tif")
    assert record["k"] == made.k
    assert mean_dice(made.truth, tifffile.imread(tmp_path / record["output"])) > 0.98


def test_the_type_of_the_values_does_not_matter(cli, tmp_path):
    made = phantom(3)
    twins = {
        "bytes.tif": made.image,
        "words.tif": made.image.astype(np.uint16) * 257,
        "floats.tif": made.image.astype(np.float32) * 1e-6 - 0.01,
    }
    for name, image in twins.items():
        tifffile.imwrite(tmp_path / name, image)
    for record in cli.records("segment", *twins, "-o", "labels"):
        assert record["k"] == made.k
        assert mean_dice(made.truth, tifffile.imread(tmp_path / record["output"])) > 0.99


@pytest.mark.parametrize("k", [1, 2, 5, 12])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_given_count_is_kept(cli, tmp_path, channels, k):
    Image.fromarray(phantom(3, channels=channels).image).save(tmp_path / "image.png")
    assert cli.record("segment", "image.png", "--method", "modes", "-k", k)["k"] == k


def test_coins_are_objects_on_a_background(cli, data):
    assert cli.record("segment", data / "papers/coins.png")["k"] == 2


def test_nuclei_match_their_masks(cli, data, tmp_path):
    folder = data / "nuclei/bbbc039"
    for image in sorted((folder / "images").iterdir())[:5]:
        record = cli.record("segment", image)
        truth = np.array(Image.open(folder / "masks" / f"{image.stem}.png"))[..., 0] > 0
        assert record["k"] == 2
        assert mean_dice(truth, tifffile.imread(tmp_path / record["output"])) > 0.95


@pytest.mark.parametrize("name", ["t1_noisy_z95.png", "t1_pn0_rf0_z95.bmp"])
def test_a_brain_has_three_tissues_and_a_background(cli, data, name):
    folder = data / "brain/brainweb"
    assert cli.record("segment", folder / name)["k"] == 4
    assert cli.record("segment", folder / name, "--mask", folder / "truth_z95.bmp")["k"] == 3


@pytest.mark.parametrize(("blur", "k"), [(0, 3), (0.6, 2)])
def test_sharp_lines_are_a_class_and_blurred_edges_are_none(cli, tmp_path, blur, k):
    image = np.tile(np.where(np.arange(192) // 12 % 2, 140.0, 60.0), (192, 1))
    if not blur:
        image[::24] = 220
    image = ndimage.gaussian_filter(image, blur) + np.random.default_rng(0).normal(
        0, 3, image.shape
    )
    Image.fromarray(image.round().astype(np.uint8)).save(tmp_path / "lines.png")
    assert cli.record("segment", "lines.png")["k"] == k


def count_of(cli, tmp_path, image, *options):
    tifffile.imwrite(tmp_path / "image.tif", np.asarray(image, np.float32))
    return cli.record("segment", "image.tif", "-o", "labels.tif", *options)["k"]


def magnitude_image(signal, sigma):
    """As a magnetic resonance scanner makes it, with Rician noise."""
    noise = np.random.default_rng(0).normal(0, sigma, (2, *signal.shape))
    return np.hypot(signal + noise[0], noise[1])


@pytest.mark.parametrize("percent", [3, 5, 7, 9])
def test_a_brain_in_noisy_air_has_the_same_classes(cli, data, tmp_path, percent):
    folder = data / "brain/brainweb"
    clean = np.array(Image.open(folder / "t1_pn0_rf0_z95.bmp").convert("L"))
    image = magnitude_image(clean, 1.5 * percent)
    assert count_of(cli, tmp_path, image) == 4
    assert count_of(cli, tmp_path, image, "--mask", folder / "truth_z95.bmp") == 3


@pytest.mark.parametrize("sigma", [6, 10, 13])
def test_calm_air_does_not_hide_the_noise_of_tissue(cli, tmp_path, sigma):
    radius = np.hypot(*np.ogrid[-100:100, -100:100])
    signal = np.array([150.0, 110, 50, 0])[np.digitize(radius, [45, 62, 70])]
    assert (
        count_of(cli, tmp_path, magnitude_image(ndimage.gaussian_filter(signal, 0.8), sigma)) == 4
    )


@pytest.mark.parametrize(("cells", "k"), [(0, 1), (1, 2), (40, 2), (600, 2)])
def test_a_field_of_any_density_is_cells_on_a_background(cli, tmp_path, cells, k):
    rng = np.random.default_rng(0)
    y, x = np.ogrid[:300, :300]
    light = np.zeros((300, 300))
    for row, column in rng.uniform(0, 300, (cells, 2)):
        dome = np.sqrt(np.maximum(1 - ((y - row) ** 2 + (x - column) ** 2) / 49, 0))
        light = np.maximum(light, dome * rng.normal(500, 90))
    lighting = 160 - ((y - 200) ** 2 + (x - 150) ** 2) / 2000
    image = ndimage.gaussian_filter(light, 1) + lighting + rng.normal(0, 4, light.shape)
    assert count_of(cli, tmp_path, image) == k


@pytest.mark.parametrize("sigma", [5, 10, 15])
def test_noise_does_not_divide_coins(cli, data, tmp_path, sigma):
    coins = np.array(Image.open(data / "papers/coins.png"))
    noise = np.random.default_rng(0).normal(0, sigma, coins.shape)
    assert count_of(cli, tmp_path, coins + noise) == 2


def test_a_shaded_body_in_air_keeps_its_parts(cli, tmp_path):
    y, x = np.ogrid[-100:100, -100:100]
    body = 150 + 40 * ndimage.zoom(np.random.default_rng(0).normal(size=(20, 20)), 10)
    assert count_of(cli, tmp_path, magnitude_image(body * (np.hypot(y, x) < 70), 3)) >= 4


def test_a_cut_out_cell_keeps_its_dark_spot(cli, tmp_path):
    y, x = np.ogrid[-70:70, -70:70]
    cell = 180 - 80 * np.exp(-((y - 9) ** 2 + x**2) / 120)
    cell += np.random.default_rng(0).normal(0, 2, cell.shape)
    assert count_of(cli, tmp_path, cell * (np.hypot(y, x) < 60)) >= 3


def patchy_classes(shares, side=192):
    field = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(side, side)), 6)
    return np.digitize(field, np.quantile(field, np.cumsum(shares)[:-1]))


def textured(shape, sigma):
    texture = ndimage.gaussian_filter(np.random.default_rng(2).normal(size=shape), 1.5)
    return texture * sigma / texture.std()


def scenes():
    photo = skimage.data.astronaut()[::2, 1::3]
    floats = photo + np.random.default_rng(0).random(photo.shape)
    return {
        "gray": (skimage.data.camera()[:301, :400], None),
        "color": (photo, -1),
        "bands": (np.dstack([floats, floats**2]).astype(np.float32), -1),
        "volume": (
            np.stack([skimage.data.moon()[z : z + 90, :121] for z in range(0, 70, 7)]),
            None,
        ),
        "levels": (phantom(6, shape=(255, 300), channels=3).image, -1),
    }


@pytest.mark.parametrize("name", scenes())
@pytest.mark.parametrize("options", [{}, {"method": "gmm", "k": 3}])
def test_turning_an_image_changes_no_label(name, options):
    image, channel_axis = scenes()[name]
    axes = image.ndim - (channel_axis is not None)
    turns = [lambda x, axis=axis: np.flip(x, axis) for axis in range(axes)]
    turns.append(lambda x: x.swapaxes(axes - 2, axes - 1))
    labels = isopleth.segment(image, channel_axis=channel_axis, **options).labels
    for turn in turns:
        turned = isopleth.segment(turn(image), channel_axis=channel_axis, **options).labels
        assert np.array_equal(turned, turn(labels))


@pytest.mark.parametrize("name", scenes())
def test_copies_of_an_image_get_its_model(name):
    image, channel_axis = scenes()[name]
    one, many = (isopleth.fit([image] * n, channel_axis=channel_axis) for n in (1, 7))
    assert one == many


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_bands_count_by_their_own_noise(scale):
    truth = patchy_classes([0.3, 0.3, 0.4])
    levels = np.array([[0, 0], [20, 15], [40, 15]])
    image = (levels[truth] + np.random.default_rng(0).normal(size=(*truth.shape, 2))) * [scale, 1]
    result = isopleth.segment(image, channel_axis=-1)
    assert result.k == 3
    assert mean_dice(truth, result.labels) > 0.99


def test_bands_of_mere_noise_do_not_crowd_out_the_others():
    truth = patchy_classes([0.3, 0.3, 0.4])
    rng = np.random.default_rng(0)
    image = rng.normal(size=(*truth.shape, 12))
    image[..., :2] += np.array([[0, 0], [8, 0], [4, 8]])[truth]
    result = isopleth.segment(image * 10 ** rng.uniform(-3, 3, 12), channel_axis=-1)
    assert result.k == 3
    assert mean_dice(truth, result.labels) > 0.99


@pytest.mark.parametrize("bands", [12, 40])
def test_noise_in_many_bands_is_one_class(bands):
    for seed in range(8):
        image = np.random.default_rng(seed).normal(size=(80, 80, bands))
        assert isopleth.segment(image, channel_axis=-1).k == 1


def test_structure_under_strong_noise_is_not_called_noise():
    rng = np.random.default_rng(0)
    structure = ndimage.gaussian_filter(rng.normal(size=(512, 512)), 5.3)
    structure /= structure.std()
    result = isopleth.segment(structure + rng.normal(0, 0.73, structure.shape))
    assert np.corrcoef(result.labels.ravel(), structure.ravel())[0, 1] > 0.6


@pytest.mark.parametrize("share", [0.005, 0.02])
def test_a_small_distinct_phase_keeps_its_class(share):
    """Air, soft tissue and bone, each with a texture of its own strength."""
    truth = patchy_classes([0.5, 0.5 - share, share])
    means, spreads = np.array([-1000, 30, 900]), np.array([15, 60, 170])
    result = isopleth.segment(means[truth] + spreads[truth] * textured(truth.shape, 1))
    assert result.k == 3
    assert mean_dice(truth, result.labels) > 0.98


def test_small_grains_of_a_third_phase_are_a_class():
    truth = patchy_classes([0.5, 0.5], side=384)
    y, x = np.ogrid[:384, :384]
    truth[np.hypot(y % 160 - 30, x % 160 - 45) < 5.5] = 2
    image = ndimage.gaussian_filter(np.array([0.0, 100, 260])[truth], 0.8)
    result = isopleth.segment(image + textured(truth.shape, 12))
    assert result.k == 3
    assert mean_dice(truth, result.labels) > 0.93


def test_classes_need_not_lie_in_patches():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=(128, 128))
    result = isopleth.segment(rng.normal(truth * 80.0, 8))
    assert result.k == 3
    assert mean_dice(truth, result.labels) > 0.99


@pytest.mark.parametrize("options", [{}, {"method": "gmm", "k": 2}])
def test_a_narrow_and_a_wide_class_meet_where_both_are_equally_likely(options):
    truth = patchy_classes([0.5, 0.5])
    image = np.random.default_rng(0).normal(np.array([0, 100])[truth], np.array([3, 25])[truth])
    assert isopleth.segment(image, **options).thresholds == pytest.approx([12.2], abs=1.5)


def test_a_texture_without_groups_gets_ranges_and_says_so():
    result = isopleth.segment(ndimage.gaussian_filter(textured((256, 256), 20), 1))
    assert result.k > 1
    assert "ranges" in result.basis


def test_a_close_choice_names_the_runner_up(cli, tmp_path):
    """Two of three classes drift apart, until they are told apart."""
    truth = patchy_classes([0.4, 0.3, 0.3])
    images = [
        np.array([0, 20, 20 + gap])[truth] + textured(truth.shape, 1)
        for gap in np.arange(0, 4, 0.1)
    ]
    results = [isopleth.segment(image) for image in images]
    assert (results[0].k, results[0].runner_up) == (2, None)
    assert (results[-1].k, results[-1].runner_up) == (3, None)
    close = [i for i, result in enumerate(results) if {result.k, result.runner_up} == {2, 3}]
    tifffile.imwrite(tmp_path / "image.tif", images[close[0]])
    assert cli.record("segment", "image.tif")["runner_up"] == results[close[0]].runner_up


@pytest.mark.parametrize("scale", [1e-200, 1e200, 1e298])
@pytest.mark.parametrize("channels", [1, 3])
def test_values_whose_squares_overflow_or_vanish_get_their_classes(scale, channels):
    truth = patchy_classes([0.3, 0.3, 0.4])
    image = np.random.default_rng(0).normal(truth[..., None] * 20.0, 1, (*truth.shape, channels))
    result = isopleth.segment(image * scale, channel_axis=-1)
    assert result.k == 3
    assert mean_dice(truth, result.labels) > 0.99
