import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import isopleth
from support.balls import assert_same_objects, photograph, scatter_balls
from support.scenes import iou

SHAPE = (160, 200)
Y, X = np.mgrid[: SHAPE[0], : SHAPE[1]]
ANGLE, DISTANCE = np.arctan2(Y - 80, X - 100), np.hypot(Y - 80, X - 100)
TRUTH = scatter_balls(SHAPE, (8, 11), tries=40)
IMAGE = photograph(TRUTH)
NOISE = photograph(0 * TRUTH)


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
    image = np.where(TRUTH[..., None] > 0, colors[TRUTH % 3], 128) + NOISE[..., None]
    assert_same_objects(isopleth.objects(image, channel_axis=-1).labels, TRUTH)


def test_pixels_that_are_left_out_belong_to_no_object():
    image = np.pad(IMAGE, 20, constant_values=np.nan)
    image[tuple(np.argwhere(np.pad(TRUTH, 20) == 1)[100])] = np.nan
    masked = isopleth.objects(np.nan_to_num(image, nan=9999), mask=np.isfinite(image))
    assert_same_objects(masked.labels, np.pad(TRUTH, 20))
    assert not masked.labels[np.isnan(image)].any()
    assert np.array_equal(isopleth.objects(image).labels, masked.labels)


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
    assert isopleth.evaluate(isopleth.objects(image).labels, truth=truth).object_f1 > 0.95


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


def test_objects_in_the_corners_are_no_padding():
    truth = np.unique(np.roll(TRUTH, (-12, -20), (0, 1))[:130, :150], return_inverse=True)[1]
    truth = truth.reshape(130, 150) * (np.hypot(*np.mgrid[:130, :150]) > 25)
    truth[np.hypot(*np.mgrid[:130, :150]) < 14] = truth.max() + 1
    labels = isopleth.objects(photograph(truth)).labels
    assert np.mean((labels > 0) == (truth > 0)) > 0.99
    assert labels[4, 4] > 0


def test_one_object_on_a_constant_is_no_padded_picture():
    square = (abs(X - 100) < 30) & (abs(Y - 80) < 30)
    disc = DISTANCE < 80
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


@pytest.mark.parametrize("blur", [0, 1, 2, 3])
@pytest.mark.parametrize("radius", [5, 8, 14, 30])
def test_areas_are_unbiased_at_any_blur(radius, blur):
    random, fine, cell = np.random.default_rng(radius), 4, 4 * radius + 16
    y, x = (np.mgrid[: cell * fine, : cell * fine] + 0.5) / fine - cell / 2
    discs = [np.hypot(y - dy, x - dx) < radius for dy, dx in random.uniform(-2, 2, (12, 2))]
    image = np.block([discs[:4], discs[4:8], discs[8:]]).reshape(3 * cell, fine, -1, fine)
    image = ndimage.gaussian_filter(image.mean((1, 3)), blur)
    result = isopleth.objects(200 * image + random.normal(50, 2, image.shape))
    assert result.count == 12
    assert result.table["pixels"].mean() == pytest.approx(np.pi * radius**2, rel=0.03)


@pytest.mark.parametrize("image", [skimage.data.coins(), skimage.data.immunohistochemistry()[:250]])
def test_flips_and_turns_change_no_outline(image):
    image = np.atleast_3d(image)
    found = isopleth.objects(image, channel_axis=-1).labels
    for turn in np.flipud, np.fliplr, np.rot90:
        turned = isopleth.objects(turn(image), channel_axis=-1).labels
        assert turned.max() == found.max()
        assert np.array_equal(turned > 0, turn(found) > 0)


@pytest.mark.parametrize(
    "shape",
    [
        42 + 16 * np.cos(5 * ANGLE) > DISTANCE,
        (abs(DISTANCE - 45) < 10) & (abs(ANGLE) > 0.7),
        (abs(X - 100) < 60) & (abs(Y - 80) < 45) & ((X < 65) | (Y > 100)),
        ndimage.distance_transform_edt(
            (abs(Y - 80 - 25 * np.sin(X / 22)) > 1) | (abs(X - 100) > 70)
        )
        < 7,
        (Y < 120) & (abs(X - 100) < 0.6 * (Y - 30)),
    ],
    ids=["lobed", "arc", "corner", "worm", "triangle"],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_lone_object_of_any_shape(shape, sign):
    labels = isopleth.objects(sign * ndimage.gaussian_filter(photograph(shape), 0.8)).labels
    assert labels.max() == 1
    assert iou(labels > 0, shape) > 0.9


def test_a_shadow_is_no_part_of_its_object():
    leaf = np.hypot((Y - 80) / 28, (X - 95) / 60) < 1
    shade = 1 - 0.45 * ndimage.gaussian_filter(np.roll(leaf, (9, 7), (0, 1)) * 1.0, 2)
    image = np.where(leaf[..., None], [75, 125, 45], shade[..., None] * [232, 230, 226])
    result = isopleth.objects((image + NOISE[..., None] / 2).astype(np.uint8), channel_axis=-1)
    assert result.table["pixels"] == pytest.approx([leaf.sum()], rel=0.04)


def test_dim_objects_beside_far_brighter_ones():
    truth = scatter_balls((240, 240), (9, 11), closest=1.4, tries=70)
    levels = np.r_[0, np.where(np.arange(truth.max()) % 6 == 0, 5000, 350)]
    counts = np.random.default_rng(0).poisson(200 + ndimage.gaussian_filter(levels[truth], 1.2))
    assert_same_objects(isopleth.objects(counts).labels, truth)


@pytest.mark.parametrize("table", [0, 130, 250])
@pytest.mark.parametrize("colonies", [3, 40])
def test_colonies_in_a_dish(colonies, table):
    distance = np.hypot(*np.mgrid[-200:200, -230:230])
    truth = np.pad(scatter_balls((240, 240), (5, 8), 1.3, tries=colonies), ((80, 80), (110, 110)))
    image = np.select([distance < 178, distance < 184], [120 + 70 * (truth > 0), 200], table)
    result = isopleth.objects(ndimage.gaussian_filter(image, 1.0) + photograph(0 * truth, noise=3))
    assert_same_objects(result.labels, truth)


def test_the_letters_of_a_data_bar_are_no_objects():
    bar = np.zeros((30, SHAPE[1]))
    bar[10:20, 10:190] = 255 * (np.arange(180) % 14 < 7)
    labels = isopleth.objects(np.vstack([IMAGE + 70, bar])).labels
    assert_same_objects(labels, np.pad(TRUTH, ((0, 30), (0, 0))))


def test_a_diameter_picks_between_cells_and_their_nuclei():
    cells = scatter_balls((300, 300), (24, 28), closest=1.2, tries=60)
    nuclei = np.where(ndimage.distance_transform_edt(cells) > 17, cells, 0)
    image = photograph(cells) + 100 * (nuclei > 0)
    assert_same_objects(isopleth.objects(image, diameter=50).labels, cells)
    assert_same_objects(isopleth.objects(image, diameter=18).labels, nuclei)


@pytest.mark.parametrize("render", [photograph, lambda labels: labels > 0])
def test_objects_are_dropped_by_size_and_at_the_border(render):
    image = render(scatter_balls(SHAPE, (7, 13), closest=1.2))[15:-15, 15:-15]
    labels = isopleth.objects(image).labels
    sizes = np.bincount(labels.ravel())[labels]
    cut = np.isin(labels, np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    for options, kept in [
        ({"min_pixels": 250}, sizes >= 250),
        ({"max_pixels": 250}, sizes <= 250),
        ({"exclude_border": True}, ~cut),
    ]:
        numbers = np.unique(labels * kept, return_inverse=True)[1].reshape(labels.shape)
        assert 0 < numbers.max() < labels.max()
        assert np.array_equal(isopleth.objects(image, **options).labels, numbers)


def test_no_split_gives_the_connected_parts_of_a_gray_image():
    apart = scatter_balls(SHAPE, (8, 11), closest=2.2) > 0
    pairs = apart | np.roll(apart, 14, 1)
    parts, _ = ndimage.label(pairs, np.ones((3, 3)))
    assert isopleth.objects(photograph(pairs)).count > 1.5 * parts.max()
    assert_same_objects(isopleth.objects(photograph(pairs), no_split=True).labels, parts)


def test_confidence_is_low_where_nothing_is_clear():
    assert isopleth.objects(IMAGE).confidence > 0.8
    assert isopleth.objects(NOISE).confidence > 0.5
    for unclear in ndimage.gaussian_filter(NOISE, 2), skimage.data.camera()[::2, ::2]:
        with pytest.warns(isopleth.Notice, match="confidence is only .* diameter"):
            assert isopleth.objects(unclear).confidence < 0.5
    with pytest.warns(isopleth.Notice, match="may not be empty"):
        assert isopleth.objects(IMAGE, diameter=50000).confidence < 0.5


@pytest.mark.parametrize("radius", [4, 13])
def test_objects_on_the_seams_of_a_large_image_count_once(radius):
    tile = scatter_balls((230, 310), (radius, 1.2 * radius), closest=1.1, tries=90)
    offsets = tile.max() * np.kron(np.arange(49).reshape(7, 7), np.ones_like(tile))
    truth = np.where(np.tile(tile, (7, 7)) > 0, np.tile(tile, (7, 7)) + offsets, 0)
    image = photograph(truth).astype(np.float32)
    labels = isopleth.objects(image).labels
    assert_same_objects(labels, truth)
    assert np.array_equal(isopleth.objects(image, threads=1).labels, labels)
    assert isopleth.objects(image[::-1]).count == truth.max()


def test_a_dense_field_is_counted_whole():
    cell = np.hypot(*np.mgrid[-5:5, -5:5]) < 3
    assert isopleth.objects(photograph(np.tile(cell, (70, 70)), noise=2)).count == 4900


@pytest.mark.parametrize("slices", [2, 3, 6])
def test_a_stack_that_is_thinner_than_its_objects(slices):
    truth = np.stack([scatter_balls((120, 120), (7, 9), closest=1.4, tries=20)] * slices)
    assert_same_objects(isopleth.objects(photograph(truth), axes="zyx").labels, truth)


def test_objects_that_differ_only_in_blue():
    noise = np.random.default_rng(0).normal(0, 3, (*SHAPE, 3))
    image = 235 - (TRUTH > 0)[..., None] * [0, 0, 180] + noise
    assert_same_objects(isopleth.objects(image, channel_axis=-1).labels, TRUTH)


def test_a_few_small_objects_in_a_large_image():
    truth = scatter_balls((1700, 1700), (3, 3.5), tries=5)
    assert_same_objects(isopleth.objects(photograph(truth, noise=16)).labels, truth)


def test_a_spot_does_not_make_a_leaf_a_field_of_view():
    leaf = np.hypot((Y - 80) / 45, (X - 100) / 70) < 1
    result = isopleth.objects(60 * (DISTANCE < 5) - photograph(leaf))
    assert result.table["pixels"] == pytest.approx([leaf.sum()], rel=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_objects_too_faint_to_find_give_no_confident_zero(seed):
    truth = scatter_balls((300, 300), (10, 10), closest=1.4, tries=14, seed=seed)
    result = isopleth.objects(photograph(truth, noise=100, seed=seed))
    assert result.count > 0 or result.confidence < 0.5


def test_a_crowded_volume_is_not_empty():
    truth = scatter_balls((20, 40, 40), (7, 9), spacing=(2, 1, 1))
    labels = isopleth.objects(photograph(truth), spacing=(2, 1, 1)).labels
    assert isopleth.evaluate(labels, truth=truth).object_f1 > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_the_gaps_between_flat_objects_do_not_fill_a_thin_stack(seed):
    discs = scatter_balls((160, 160), (7, 9), closest=1.7, tries=25, seed=seed)
    stack = np.stack([photograph(discs * (discs % 5 == z), noise=1.5, seed=z) for z in range(5)])
    assert isopleth.objects(stack.clip(0), axes="zyx").count == discs.max()
