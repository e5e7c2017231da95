import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import measure

import isopleth
from support.scenes import COLORS, GRAYS, iou, noisy, shapes


def box_around(mask, room=0.0):
    ((top, left, bottom, right),) = (part.bbox for part in measure.regionprops(mask.astype(int)))
    x, y = round(room * (right - left)), round(room * (bottom - top))
    return left - x, top - y, right - left + 2 * x, bottom - top + 2 * y


@pytest.mark.parametrize("height", [60, 300, 1200])
@pytest.mark.parametrize("shape", [1, 2, 3])
def test_shapes_from_a_box_or_a_point(height, shape):
    truth = shapes(height, height * 4 // 3)
    image = noisy(GRAYS[truth], 8)
    x, y, w, h = box_around(truth == shape)
    point = (x + w // 2, y + 2 * h // 3)
    for mark in ({"box": box_around(truth == shape, 0.15)}, {"point": point}):
        found = isopleth.extract(image, **mark)
        assert iou(found.mask, truth == shape) > 0.98
        assert found.pixels == found.mask.sum()
        assert found.box == box_around(found.mask)


@pytest.mark.parametrize("room", [0, 0.3, 1])
def test_tight_and_loose_boxes(room):
    disc = np.hypot(*np.ogrid[-200:200, -200:200]) < 50
    found = isopleth.extract(noisy(disc * 1.0, 0.15), box=box_around(disc, room))
    assert iou(found.mask, disc) > 0.97


@pytest.mark.parametrize("radius", [4, 20, 230])
def test_a_point_finds_an_object_of_any_size(radius):
    disc = np.hypot(*np.ogrid[-250:262, -260:252]) < radius
    found = isopleth.extract(noisy(disc * -1.0, 0.1), point=(260 + radius // 3, 250))
    assert iou(found.mask, disc) > 0.95


def test_an_object_of_several_colors_stays_whole():
    truth = shapes(200, 200) == 2
    stripes = 1 + np.arange(200) // 20 % 3
    image = noisy(COLORS[truth * stripes], 5)
    found = isopleth.extract(image, box=box_around(truth, 0.1), channel_axis=-1)
    assert iou(found.mask, truth) > 0.98


def test_scale_and_offset_of_values_do_not_matter():
    image = noisy(GRAYS[shapes(90, 120)], 30).round()
    masks = [isopleth.extract(each, point=(84, 54)).mask for each in (image, image * 16 - 1000)]
    assert np.array_equal(*masks)


@pytest.mark.parametrize("method", ["makm", "akm", "ikm", "modes", "kmeans", "fcm", "kmedoids"])
def test_methods_give_the_classes(method):
    truth = shapes(150, 200)
    image = noisy(GRAYS[truth], 5).astype(np.uint8)
    found = isopleth.extract(image, box=box_around(truth == 2, 0.2), method=method)
    assert iou(found.mask, truth == 2) > 0.97


def test_a_box_may_reach_past_the_image():
    image = np.zeros((80, 100))
    image[:30, :40] = 1
    assert np.array_equal(isopleth.extract(image, box=(-20, -9, 68, 45)).mask, image)
    assert np.array_equal(isopleth.extract(image, point=(0, 0)).mask, image)


def test_left_out_pixels_are_never_in_the_mask():
    truth = shapes(150, 200)
    image = noisy(GRAYS[truth], 5)
    image[85:95, 135:145] = np.nan
    found = isopleth.extract(image, box=box_around(truth == 2, 0.2))
    assert not found.mask[np.isnan(image)].any()
    assert iou(found.mask, (truth == 2) & ~np.isnan(image)) > 0.98
    for mark in ({"point": (140, 90)}, {"box": (136, 86, 5, 5)}):
        with pytest.raises(ValueError, match="left out"):
            isopleth.extract(image, **mark)


@pytest.mark.parametrize("shape", [(1, 1), (40, 50)])
@pytest.mark.parametrize("mark", [{"box": (0, 0, 20, 20)}, {"point": (0, 0)}])
def test_a_plain_image_has_no_object(shape, mark):
    with pytest.warns(isopleth.Notice, match="nothing stands out"):
        found = isopleth.extract(np.full(shape, 9), **mark)
    assert (found.pixels, found.box, found.mask.any()) == (0, (0, 0, 0, 0), False)


@pytest.mark.filterwarnings("ignore::isopleth.Notice")
def test_the_mask_is_one_piece_inside_any_box():
    random = np.random.default_rng(0)
    for _ in range(60):
        shape = random.integers(1, random.choice([5, 40, 400]), 2)
        y, x = random.integers(0, shape)
        w, h = random.integers(1, random.choice([3, 300]), 2)
        allowed = np.zeros(shape, bool)
        allowed[y : y + h, x : x + w] = True
        counted = random.random(shape) < random.choice([0.1, 0.9, 2])
        counted[y, x] = True
        image = random.integers(0, 3, (*shape, random.integers(1, 5)))
        mark = {"box": (x, y, w, h)} if random.random() < 0.8 else {"point": (x, y)}
        mask = isopleth.extract(image, mask=counted, channel_axis=-1, **mark).mask
        assert measure.label(mask).max() <= 1
        assert not mask[~(counted & (allowed | ("point" in mark)))].any()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "either a box"),
        ("--outside 1,2", 2, "either a box"),
        ("--point 1,2 --outside 1,2", 1, "both inside and outside"),
        ("--point 1,2 --outside 90,2", 1, "outside the image"),
        ("--box 1,2,3", 2, "X,Y,W,H"),
        ("--box 1,2,0,4", 2, "at least 1"),
        ("--point 1,2,3,4", 2, "must be X,Y"),
        ("--point 1,2,3", 1, "has 1 slice"),
        ("--point 1,2 --method best", 2, "not known"),
        ("--point 10,70", 1, "80 wide and 60 high"),
        ("--point -1,5", 1, "outside the image"),
        ("--box 2147483647,0,2147483647,9", 1, "outside the image"),
    ],
)
def test_command_errors(cli, words, status, message):
    Image.fromarray(shapes(60, 80)).save(cli.folder / "scan.png")
    assert message in cli("extract", "scan.png", *words.split(), status=status).stderr
    assert len(list(cli.folder.iterdir())) == 1


def test_command_measures_a_slice_in_its_units(cli):
    volume = np.zeros((5, 60, 80), np.uint8)
    volume[2, 10:30, 20:50] = 200
    tags = {"axes": "ZYX", "unit": "mm", "spacing": 3}
    tifffile.imwrite(cli.folder / "v.tif", volume, imagej=True, resolution=(2, 4), metadata=tags)
    assert "--page" in cli.record("extract", "v.tif", "--point", "30,20", status=1)["error"]
    record = cli.record("extract", "v.tif", "--box", "15,5,40,30", "--page", 2)
    assert (record["pixels"], record["box"]) == (600, [20, 10, 30, 20])
    assert (record["area"], record["unit"]) == (pytest.approx(600 / 8), "mm")
    assert np.array_equal(tifffile.imread(cli.folder / record["output"]), volume[2] > 0)
    assert Image.open(cli.folder / record["picture"]).size == (80, 60)


def test_a_mark_outside_that_leaves_nothing_is_named():
    y, x = np.indices((60, 60))
    image = np.where(np.hypot(y - 30, x - 30) < 4, 200, 20)
    with pytest.warns(isopleth.Notice, match="the marks outside leave nothing"):
        assert isopleth.extract(image, box=(24, 24, 13, 13), outside=(30, 30)).pixels == 0


@pytest.mark.parametrize(
    ("shape", "point"), [("bar", (56, 78)), ("corner", (76, 124)), ("arc", (65, 100))]
)
def test_a_point_follows_a_long_or_bent_object_to_its_ends(shape, point):
    y, x = np.indices((200, 200)) - 100
    truth = {
        "bar": (abs(y - x / 2) < 7) & (abs(x) < 50),
        "corner": (abs(y) < 40) & (abs(x) < 40) & ((y >= 10) | (x <= -10)),
        "arc": (abs(np.hypot(y, x) - 35) < 9) & (x < 20),
    }[shape]
    image = np.random.default_rng(0).normal(50 + 100 * truth, 5)
    assert iou(isopleth.extract(image, point=point).mask, truth) > 0.98
