import dask.array as da
import numpy as np
import pytest
from scipy import ndimage, stats
from scipy.spatial.distance import cdist

import isopleth
from support import smears


@pytest.fixture(scope="module")
def field():
    return smears.smear(4).image


def test_agrees_with_the_command_line(cli, field):
    isopleth.write(cli.folder / "a.png", field, channel_axis=-1)
    record = cli.record("malaria", "a.png", "--method", "fcm")
    smear = isopleth.malaria(isopleth.read(cli.folder / "a.png"), method="fcm")
    for key in ("cell_count", "infected_count", "parasitemia", "set_aside", "white_cells"):
        assert getattr(smear, key) == record[key]
    assert list(smear.interval) == record["interval"]
    for key in smear.cells.dtype.names:
        assert smear.cells[key].tolist() == [cell[key] for cell in record["cells"]]
    labels = isopleth.read(cli.folder / record["output"], labels=True)
    np.testing.assert_array_equal(smear.labels, labels)


def test_type_range_and_layout_do_not_matter(field):
    expected = isopleth.malaria(field).cells
    with_alpha = np.dstack([field, np.full(field.shape[:2], 255, np.uint8)])
    for smear in (
        isopleth.malaria(field / 255),
        isopleth.malaria(field.astype(np.uint16) * 257),
        isopleth.malaria(with_alpha),
        isopleth.malaria(da.from_array(field, 200)),
        isopleth.malaria(field.transpose(2, 0, 1).copy(), channel_axis=0),
    ):
        assert smear.cells.infected.tolist() == expected.infected.tolist()
        np.testing.assert_allclose(smear.cells.x, expected.x, atol=0.5)


def test_what_is_left_out_is_outside_the_view(field):
    mask = np.zeros(field.shape[:2], bool)
    mask[:, :400] = True
    smear = isopleth.malaria(field, mask=mask)
    assert 30 < smear.cell_count < 55
    assert not smear.labels[:, 402:].any()
    holed = isopleth.malaria(np.where(mask[..., None], field, np.nan))
    assert holed.cells.tolist() == smear.cells.tolist()


def test_a_hole_in_the_mask_is_outside_the_view(field):
    whole = isopleth.malaria(field).cells
    y, x = np.mgrid[: field.shape[0], : field.shape[1]]
    hole = np.hypot(y - 240, x - 320) < 110
    smear = isopleth.malaria(field, mask=~hole)
    assert not smear.labels[hole].any()
    assert (smear.white_cells, smear.notices) == (1, ())
    far, found = (
        cells[np.hypot(cells.y - 240, cells.x - 320) > 140] for cells in (whole, smear.cells)
    )
    assert len(found) == len(far)
    nearest = cdist(np.c_[far.x, far.y], np.c_[found.x, found.y]).argmin(1)
    assert found.infected[nearest].tolist() == far.infected.tolist()


def test_lone_left_out_pixels_change_no_count(field):
    lost = np.random.default_rng(0).random(field.shape[:2]) < 0.01
    smear = isopleth.malaria(np.where(lost[..., None], np.nan, field))
    assert (smear.cell_count, smear.infected_count, smear.set_aside) == (70, 5, 1)
    assert not smear.labels[lost].any()


def test_counts_add_up(field):
    smear = isopleth.malaria(field)
    total = sum([smear, smear], isopleth.InfectionCount())
    assert total == isopleth.InfectionCount(140, 10)
    assert total.interval == pytest.approx(stats.binomtest(10, 140).proportion_ci(method="wilson"))
    assert np.isnan(isopleth.InfectionCount().parasitemia)


def test_corrected_flags(field):
    smear = isopleth.malaria(field)
    flags = smear.cells.infected.copy()
    rejected, added = np.flatnonzero(flags)[:2], np.flatnonzero(~flags)[0]
    flags[rejected], flags[added] = False, True
    corrected = smear.with_flags(flags)
    assert (corrected.infected_count, corrected.parasitemia) == (4, 4 / 70)
    assert corrected.interval == pytest.approx(
        stats.binomtest(4, 70).proportion_ci(method="wilson")
    )
    assert corrected.cells.stage[rejected].tolist() == ["", ""]
    assert set(corrected.parasites.flat) == set(smear.parasites.flat) - set(rejected + 1)
    assert smear.cells.infected.sum() == 5
    for wrong in (flags[1:], np.arange(70)):
        with pytest.raises(ValueError, match="one boolean for each"):
            smear.with_flags(wrong)


def nearest_cells(smear, places):
    gaps = cdist(places, np.column_stack([smear.cells.x, smear.cells.y]))
    assert gaps.min(axis=1).max() < 10
    return gaps.argmin(axis=1)


def slide_of_cells(seed=0):
    """Thirty healthy cells in the upper half."""
    slide = smears.Slide((480, 640), 22, "pink", np.random.default_rng(seed))
    for center in smears.scatter(slide.rng, (260, 640), 30, 22):
        slide.red_cell(center, "healthy")
    return slide


@pytest.mark.parametrize("method", ["kmeans", "fcm"])
def test_a_parasite_has_its_outline_share_and_stage(method):
    slide = slide_of_cells()
    places = np.array([[100.0, 380], [300, 380], [500, 380]])
    slide.red_cell(places[0], "ring")
    for place, size in zip(places[1:], (0.45, 0.65), strict=True):
        slide.paint(place, 1, slide.stain)
        slide.paint(place + 4, size, np.array([0.8, 0.9, 0.1]))
        for _ in range(6):
            slide.paint(slide.near(place + 4, 0.2), 0.08, smears.PIGMENT)
    smear = isopleth.malaria(slide.photograph(), method=method)
    found = nearest_cells(smear, places)
    assert smear.infected_count == 3
    assert smear.cells.stage[found].tolist() == ["ring", "later", "later"]
    assert smear.cells.parasite_share[found] == pytest.approx([0.09, 0.45**2, 0.65**2], abs=0.1)
    assert set(smear.parasites.flat) == {0, *(found + 1)}
    for number in found + 1:
        share = (smear.parasites[smear.labels == number] == number).mean()
        assert share == pytest.approx(smear.cells.parasite_share[number - 1], abs=0.01)
    middle = ndimage.center_of_mass(smear.parasites == found[1] + 1)
    assert middle[::-1] == pytest.approx(places[1] + 4, abs=1.5)


def test_rouleaux_and_pale_or_oval_cells_are_counted():
    slide = slide_of_cells()
    for i in range(10):
        slide.red_cell(np.array([60 + 33.0 * i, 330 + 8 * np.sin(i)]), "healthy")
    odd = np.array([[100.0, 420], [300, 420]])
    slide.paint(odd[0], 1.2, 0.4 * slide.stain)
    slide.paint(odd[1], 1, slide.stain, stretch=1.4)
    smear = isopleth.malaria(slide.photograph())
    assert smear.cell_count == pytest.approx(42, abs=1)
    assert smear.infected_count == 0
    nearest_cells(smear, odd)


@pytest.mark.parametrize("seed", range(3))
def test_what_else_lies_on_a_slide_is_not_flagged(seed):
    slide = slide_of_cells(seed)
    for x in (60, 170):
        slide.white_cell(np.array([x, 380.0]))
    slide.paint((300, 380), 1.7, smears.CYTOPLASM)
    for step in ((-17, -8), (17, -8), (0, 17)):
        slide.paint(np.add((300, 380), step), 0.7, smears.NUCLEUS)
    for x, size, count in ((430, 0.28, 7), (560, 0.09, 60)):
        for _ in range(count):
            slide.paint(slide.near((x, 380), slide.rng.random() ** 0.5), size, smears.CHROMATIN / 2)
    slide.density[120:123, 100:500] = 5
    smear = isopleth.malaria(slide.photograph())
    assert (smear.infected_count, smear.white_cells) == (0, 3)
    assert smear.cell_count == pytest.approx(30, abs=1)


def crowded():
    slide = smears.Slide((480, 640), 22, "pink", np.random.default_rng(0))
    for center in smears.scatter(slide.rng, (480, 640), 22, 45):
        for _ in range(8):
            slide.red_cell(slide.near(center, 1.9 * slide.rng.random() ** 0.5), "healthy")
    return slide.photograph()


DOUBTFUL = {
    "blurred": lambda: ndimage.gaussian_filter(smears.smear(0).image, (3, 3, 0)),
    "overstained": lambda: smears.smear(0, stain="deep").image,
    "too thick": crowded,
}


@pytest.mark.parametrize("fault", DOUBTFUL)
def test_a_doubtful_field_says_so(field, fault):
    with pytest.warns(isopleth.Notice, match=fault):
        (notice,) = isopleth.malaria(DOUBTFUL[fault]()).notices
    assert fault in notice
    assert isopleth.malaria(field).notices == ()


@pytest.mark.parametrize("cells", [2, 5, 9])
def test_few_cells_get_a_count_and_a_wide_interval(cells):
    with pytest.warns(isopleth.Notice, match="few cells"):
        smear = isopleth.malaria(smears.smear(0, cells=cells, rings=1, grown=0, white=0).image)
    assert (smear.cell_count, smear.infected_count) == (cells, 1)
    assert np.ptp(smear.interval) > 0.4


def test_white_cells_do_not_make_up_for_few_red_ones():
    with pytest.warns(isopleth.Notice, match="few cells"):
        assert isopleth.malaria(smears.smear(0, cells=19, white=2).image).cell_count == 19
    assert isopleth.malaria(smears.smear(0, cells=20, white=2).image).notices == ()


def test_cropped():
    smear = isopleth.malaria(smears.single_cell(0, "ring"), cropped=True)
    assert (smear.cell_count, smear.infected_count, smear.labels.max()) == (1, 1, 1)


def test_progress_rises_to_one(field):
    shares = []
    isopleth.malaria(field, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 2), (5, 7), (40, 40)])
@pytest.mark.parametrize("scale", [0, -1, 1e-30, 1, 1e38, np.nan])
def test_degenerate_arrays_are_refused(shape, scale, cropped):
    pixels = np.random.default_rng(0).random((*shape, 3)) * scale
    with pytest.raises(ValueError, match="this is no"):
        isopleth.malaria(pixels, cropped=cropped)


def test_stacks_are_refused(field):
    with pytest.raises(ValueError, match="pick one page"):
        isopleth.malaria(np.stack([field, field]), channel_axis=-1)
