import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import isopleth
from support.balls import assert_same_objects, photograph, scatter_balls

SHAPE = (160, 200)
Y, X = np.mgrid[: SHAPE[0], : SHAPE[1]]
TRUTH = scatter_balls(SHAPE, (8, 11), tries=40)
IMAGE = photograph(TRUTH)


@pytest.mark.parametrize("radius", [5, 12, 30])
@pytest.mark.parametrize("render", [photograph, lambda labels: labels > 0])
def test_touching_discs_of_any_size_are_separated(radius, render):
    truth = scatter_balls(SHAPE, (radius, radius), tries=60)
    assert_same_objects(isopleth.objects(render(truth)).labels, truth)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1)])
def test_touching_balls_are_separated(spacing, sign):
    truth = scatter_balls((48 // spacing[0], 60, 60), (9, 9), spacing=spacing, tries=40)
    result = isopleth.objects(sign * photograph(truth), spacing=spacing)
    assert_same_objects(result.labels, truth)


def test_small_and_large_objects_in_one_image():
    truth = scatter_balls(SHAPE, (3, 35), closest=1.3)
    assert_same_objects(isopleth.objects(photograph(truth)).labels, truth)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "lighting",
    [0, 2.0 * X, -((X - 90) ** 2 + (Y - 70) ** 2) / 60],
    ids=["even", "ramp", "vignette"],
)
def test_bright_or_dark_under_uneven_lighting(lighting, sign):
    result = isopleth.objects(sign * IMAGE + lighting)
    assert result.foreground == ("bright" if sign > 0 else "dark")
    assert_same_objects(result.labels, TRUTH)


def test_heavy_noise_and_hot_pixels():
    assert_same_objects(isopleth.objects(photograph(TRUTH, noise=25)).labels, TRUTH)
    spotted = -IMAGE
    spotted[::31, ::37] = 60000
    assert_same_objects(isopleth.objects(spotted).labels, TRUTH)


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-300, 0), (1e-20, 0), (1e20, 0), (1, 1e12), (-3, 500)]
)
def test_scaled_and_shifted_values(scale, shift):
    labels = isopleth.objects(IMAGE * scale + shift).labels
    assert np.mean(labels != isopleth.objects(IMAGE).labels) < 1e-3


@pytest.mark.parametrize("zoom", [0.5, 1, 3])
def test_coins_enlarged_and_reduced(zoom):
    assert isopleth.objects(ndimage.zoom(skimage.data.coins(), zoom, order=1)).count == 24


def test_colors_that_differ_from_the_background_in_any_direction():
    colors = np.array([[200, 60, 60], [60, 160, 60], [60, 100, 250]])
    image = (
        np.where(TRUTH[..., None] > 0, colors[TRUTH % 3], 128) + photograph(0 * TRUTH)[..., None]
    )
    assert_same_objects(isopleth.objects(image, channel_axis=-1).labels, TRUTH)


def test_pixels_that_are_left_out_belong_to_no_object():
    image = np.pad(IMAGE, 20, constant_values=np.nan)
    image[tuple(np.argwhere(np.pad(TRUTH, 20) == 1)[100])] = np.nan
    masked = isopleth.objects(np.nan_to_num(image, nan=9999), mask=np.isfinite(image))
    assert_same_objects(masked.labels, np.pad(TRUTH, 20))
    assert not masked.labels[np.isnan(image)].any()
    assert np.array_equal(isopleth.objects(image).labels, masked.labels)


NOISE = photograph(0 * TRUTH)


@pytest.mark.parametrize(
    "image",
    [
        NOISE,
        NOISE + X,
        NOISE.clip(0),
        ndimage.zoom(NOISE, 2),
        X,
        X < 0,
        X * np.nan,
        np.ones((1, 1)),
    ],
)
def test_an_empty_field_has_none(image):
    result = isopleth.objects(image)
    assert (result.count, result.labels.max(), len(result.table["area"])) == (0, 0, 0)


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (2, 2), (2, 1, 5), (5, 6, 1)])
def test_thin_images(shape):
    result = isopleth.objects(np.arange(np.prod(shape)).reshape(shape) ** 4 % 7)
    assert (result.labels.shape, result.labels.max()) == (shape, result.count)


@pytest.mark.parametrize(("side", "dtype"), [(15, np.uint8), (20, np.uint16), (256, np.uint32)])
def test_the_label_type_widens(side, dtype):
    dots = np.tile(np.pad([[255]], 1), (side, side)).astype(np.uint8)
    for image in dots, 255 - dots:
        labels = isopleth.objects(image).labels
        assert labels.dtype == dtype
        assert np.array_equal(labels[1::3, 1::3].ravel(), np.arange(side * side) + 1)


def test_a_mask_keeps_all_of_its_pixels():
    mask = ndimage.gaussian_filter(NOISE, 2) > 0
    assert np.array_equal(isopleth.objects(mask).labels > 0, mask)
    line = np.eye(80, dtype=bool)
    assert np.array_equal(isopleth.objects(line).labels, line)
    assert isopleth.objects(X >= 0).count == 1


def test_a_class_of_a_segmentation():
    image = np.array([10, 100, 200])[np.where(TRUTH > 0, 1 + TRUTH % 2, 0)]
    fitted = isopleth.objects(image, k=3, class_=2)
    assert np.array_equal(fitted.labels > 0, image == 100)
    applied = isopleth.objects(image, model=isopleth.fit(image, k=3), class_=2)
    assert np.array_equal(applied.labels, fitted.labels)
    with pytest.raises(ValueError, match="also give the class"):
        isopleth.objects(image, k=3)


def test_the_same_bytes_on_any_number_of_threads():
    image = np.tile(IMAGE, (4, 3))
    one, many = (isopleth.objects(image, threads=threads) for threads in (1, 5))
    assert np.array_equal(one.labels, many.labels)
    assert all(np.array_equal(one.table[name], many.table[name]) for name in one.table)


def test_objects_in_the_shade_are_not_taken_for_background():
    truth = scatter_balls((300, 300), (9, 24), tries=130)
    image = (photograph(truth) + 20) * np.linspace(0.5, 1.7, 300)
    assert_same_objects(isopleth.objects(image).labels, truth)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("padding", [0, 1000])
@pytest.mark.parametrize("widths", [3, 90, ((0, 0), (0, 50)), ((40, 40), (0, 0))])
def test_padding_is_no_background(widths, padding, sign):
    image = np.pad(500 + sign * IMAGE, widths, constant_values=padding)
    assert_same_objects(isopleth.objects(image).labels, np.pad(TRUTH, widths))


@pytest.mark.parametrize("sign", [1, -1])
def test_the_corners_of_a_rotated_image_are_no_background(sign):
    image = ndimage.rotate(np.pad(500 + sign * IMAGE, 5, "median"), 25, order=1)
    truth = ndimage.rotate(np.pad(TRUTH, 5), 25, order=0)
    assert_same_objects(isopleth.objects(image).labels, truth)


def test_one_object_on_a_constant_is_no_padded_picture():
    square = (abs(X - 100) < 30) & (abs(Y - 80) < 30)
    disc = np.hypot(X - 100, Y - 80) < 80
    for shape in square, disc:
        assert_same_objects(isopleth.objects(shape * (NOISE + 100)).labels, shape * 1)
    assert_same_objects(
        isopleth.objects(ndimage.gaussian_filter(square * 1.0, 2)).labels, square * 1
    )
    assert isopleth.objects(np.pad(NOISE + 100, 10)).count == 0


@pytest.mark.parametrize("mean", [0.005, 0.03, 0.1, 0.2])
def test_stray_counts_of_a_dark_frame_are_no_objects(mean):
    counts = np.random.default_rng(0).poisson(mean, (400, 400)).astype(np.uint16)
    assert counts.max() > 1
    assert isopleth.objects(counts).count == 0


def test_objects_of_a_few_photons():
    truth = scatter_balls(SHAPE, (8, 11), closest=1.6, tries=40)
    counts = np.random.default_rng(0).poisson(0.03 + 2 * (truth > 0))
    assert_same_objects(isopleth.objects(counts).labels, truth)


def test_salt_and_pepper_on_a_clean_image():
    chance = np.random.default_rng(0).random(SHAPE)
    image = np.select([chance < 0.01, chance > 0.99], [0, 255], 50 + 100 * (TRUTH > 0))
    assert_same_objects(isopleth.objects(image).labels, TRUTH)


@pytest.mark.parametrize("sigma", [25, 40])
def test_a_wide_spot_of_light_is_no_object_but_a_blurred_disc_is(sigma):
    distance = np.hypot(X - 90, Y - 70)
    assert isopleth.objects(NOISE + 200 * np.exp(-((distance / sigma) ** 2) / 2)).count == 0
    disc = ndimage.gaussian_filter(200.0 * (distance < 1.5 * sigma), 4)
    assert isopleth.objects(NOISE + disc).count == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_single_pixels_of_a_clean_gray_image(sign):
    dots = np.kron(np.arange(400).reshape(20, 20) % 90 + 10, np.pad([[1]], 2))
    result = isopleth.objects((120 + sign * dots).astype(np.uint8))
    assert (result.count, result.foreground) == (400, "bright" if sign > 0 else "dark")
    assert np.array_equal(result.labels > 0, dots > 0)


def test_small_clear_discs_beside_a_huge_one():
    y, x = np.mgrid[:300, :400]
    discs = [(150, 110, 70), (50, 300, 3), (150, 300, 4), (250, 300, 6)]
    image = sum(np.hypot(y - row, x - column) <= radius for row, column, radius in discs)
    assert isopleth.objects(photograph(image)).count == 4


@pytest.mark.parametrize("width", [2, 3])
def test_thin_rods_stay_whole(width):
    y, x = np.mgrid[-40:40, -40:40]
    rods = np.hstack(
        [
            (abs(x * np.cos(a) - y * np.sin(a)) <= width / 2) & (np.hypot(x, y) < 35)
            for a in np.arange(8) * 0.2
        ]
    )
    image = ndimage.gaussian_filter(rods * 100.0, 0.8) + photograph(0 * rods, noise=3)
    assert isopleth.objects(image).count == 8


@pytest.mark.parametrize("widths", [4, ((5, 0), (0, 0), (0, 0))])
def test_empty_slices_around_a_volume_are_no_background(widths):
    truth = scatter_balls((30, 50, 50), (7, 7), closest=1.2, tries=20)
    volume = np.pad(photograph(truth) + 300, widths)
    assert_same_objects(isopleth.objects(volume).labels, np.pad(truth, widths))
