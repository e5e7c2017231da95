import numpy as np
import pytest
from scipy import stats

import isopleth
from support import smears


@pytest.fixture(scope="module")
def field():
    return smears.smear(4).image


def test_agrees_with_the_command_line(cli, field):
    isopleth.write(cli.folder / "a.png", field, channel_axis=-1)
    record = cli.record("malaria", "a.png", "--method", "fcm")
    smear = isopleth.malaria(isopleth.read(cli.folder / "a.png"), method="fcm")
    for key in ("cell_count", "infected_count", "parasitemia", "set_aside"):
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


def test_counts_add_up(field):
    smear = isopleth.malaria(field)
    total = sum([smear, smear], isopleth.InfectionCount())
    assert total == isopleth.InfectionCount(140, 10)
    assert total.interval == pytest.approx(stats.binomtest(10, 140).proportion_ci(method="wilson"))
    assert np.isnan(isopleth.InfectionCount().parasitemia)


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
