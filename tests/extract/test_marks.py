import numpy as np
import pytest
from scipy import ndimage

import isopleth
from support.scenes import iou, noisy

pytestmark = pytest.mark.filterwarnings("ignore::isopleth.Notice")


def blobs(random, axes):
    """A cloudy image with a faint ball, and a box or a point that marks it."""
    side = 90 if axes == 2 else 28
    ball = ((np.indices((side,) * axes) - side / 2) ** 2).sum(0) < (side / 5) ** 2
    clouds = ndimage.gaussian_filter(random.normal(size=ball.shape), 2)
    box = {"box": (side // 4,) * axes + (side // 2,) * axes, "point": []}
    first = box if random.random() < 0.7 else {"point": [(side // 2,) * axes]}
    return 2 * ball + clouds / clouds.std(), first | {"outside": []}


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("seed", range(6))
def test_every_click_is_obeyed_and_changes_the_mask_only_near_it(axes, seed):
    random = np.random.default_rng(seed)
    image, marks = blobs(random, axes)
    first = before = isopleth.extract(image, **marks).mask > 0
    radius = (first.sum() / (np.pi if axes == 2 else 4 / 3 * np.pi)) ** (1 / axes)
    from_outline = ndimage.distance_transform_edt(first) + ndimage.distance_transform_edt(~first)
    for place in random.permutation(np.argwhere(from_outline < radius / 2))[:4]:
        at, inside = tuple(place), random.random() < 0.5
        marks["point" if inside else "outside"].append(at[::-1])
        after = isopleth.extract(image, **marks).mask > 0
        assert all(after[point[::-1]] for point in marks["point"])
        assert not any(after[point[::-1]] for point in marks["outside"])
        changed = np.argwhere(after != before)
        reach = max(1.5 * radius, 4 * from_outline[at] * (first[at] != inside))
        assert (np.linalg.norm(changed - place, axis=1) <= reach + 1e-6).all()
        assert (after[after != before] == inside).all()
        before = after


def test_the_order_of_corrections_does_not_matter():
    image, _ = blobs(np.random.default_rng(0), 2)
    inside, outside = [(24, 40), (66, 50), (45, 22)], [(32, 45), (58, 52)]
    masks = [
        isopleth.extract(image, box=(22, 22, 45, 45), point=inside[::way], outside=outside[::way])
        for way in (1, -1)
    ]
    assert np.array_equal(masks[0].mask, masks[1].mask)


def test_clicks_that_agree_change_nothing():
    image, _ = blobs(np.random.default_rng(0), 2)
    box = (22, 22, 45, 45)
    marked = isopleth.extract(image, box=box, point=(45, 45), outside=[(20, 20), (70, 45)])
    assert np.array_equal(marked.mask, isopleth.extract(image, box=box).mask)


@pytest.mark.parametrize("axes", [2, 3])
def test_a_click_adds_or_removes_a_lobe_along_its_edge(axes):
    places = np.indices((64,) * axes).T
    body = np.linalg.norm(places - 28, axis=-1) < 16
    center = (46, *(28,) * (axes - 1))
    lobe = (np.linalg.norm(places - center[::-1], axis=-1) < 9) & ~body
    click = tuple(np.round(ndimage.center_of_mass(lobe)).astype(int))[::-1]
    # The first box leaves out a lobe that belongs, and the second takes in one that does not.
    for level, side, mark, wanted in ((0.6, 36, "point", True), (0.75, 48, "outside", False)):
        image, box = noisy(body + level * lobe, 0.03), (10,) * axes + (side,) * axes
        mask = isopleth.extract(image, box=box, **{mark: click}).mask
        assert (mask[lobe] == wanted).mean() > 0.85
        assert iou(mask, body | (lobe & wanted)) > 0.95


def test_a_click_beyond_the_box_is_obeyed():
    image = np.zeros((60, 100))
    image[20:40, 10:40] = image[25:35, 70:80] = 1
    found = isopleth.extract(image, box=(5, 15, 40, 30), point=(75, 30))
    assert found.mask[25:35, 70:80].mean() > 0.95
    assert np.array_equal(found.mask[:, :60], image[:, :60])
    assert not found.mask[image == 0].any()


def test_the_command_takes_repeated_marks(cli):
    image, _ = blobs(np.random.default_rng(0), 2)
    isopleth.write(cli.folder / "scan.tif", image)
    words = "--point 45,45 --outside 34,45 --point 66,50 --outside 45,56 scan.tif"
    record = cli.record("extract", *words.split())
    found = isopleth.extract(image, point=[(45, 45), (66, 50)], outside=[(34, 45), (45, 56)])
    assert np.array_equal(isopleth.read(cli.folder / record["output"]).array, found.mask)
