import csv
import os
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, stats
from scipy.spatial.distance import cdist
from skimage import data as samples

from support import files, smears

RADIUS = 22


@pytest.fixture(scope="module")
def made():
    return smears.smear(1)


def save(cli, name, pixels):
    files.save(cli.folder / name, pixels)
    return name


def places(record, only_infected=False):
    cells = [cell for cell in record["cells"] if cell["infected"] or not only_infected]
    return np.array([(cell["x"], cell["y"]) for cell in cells]).reshape(-1, 2)


def assert_same_places(found, expected):
    assert len(found) == len(expected)
    assert cdist(expected, found).min(axis=1).max() < RADIUS / 3


@pytest.mark.parametrize("method", ["kmeans", "fcm"])
@pytest.mark.parametrize(("seed", "stain"), list(enumerate(smears.STAINS)))
def test_finds_each_red_cell_and_each_parasite(cli, seed, stain, method):
    field = smears.smear(seed, stain=stain, white=0 if stain == "deep" else 1)
    record = cli.record("malaria", save(cli, "a.bmp", field.image), "--method", method)
    assert_same_places(places(record), field.centers)
    assert_same_places(places(record, only_infected=True), field.infected)
    assert (record["cell_count"], record["infected_count"]) == (70, 5)
    assert record["parasitemia"] == 5 / 70
    assert record["set_aside"] == record["white_cells"] == len(field.white_cells)
    assert all(cell["infected"] == (cell["score"] >= 1) for cell in record["cells"])
    wilson = stats.binomtest(5, 70).proportion_ci(method="wilson")
    assert record["interval"] == pytest.approx(list(wilson))


@pytest.mark.parametrize("rings", [0, 21])
def test_clean_and_heavily_infected_fields(cli, rings):
    field = smears.smear(5, rings=rings, grown=0)
    assert cli.record("malaria", save(cli, "a.bmp", field.image))["infected_count"] == rings


def turned(angle, corners):
    return lambda picture: picture.rotate(angle, Image.BICUBIC, expand=True, fillcolor=corners)


def scaled(factor):
    return lambda picture: picture.resize([int(factor * n) for n in picture.size], Image.LANCZOS)


def balanced(*gains):
    return lambda picture: (np.array(picture) * np.array(gains)).clip(0, 255).astype(np.uint8)


def with_scale_bar(picture):
    pixels = np.array(picture)
    pixels[400:404, 300:600] = 0
    return pixels


CHANGES = {
    "quarter turn": turned(90, "black"),
    "black corners": turned(33, "black"),
    "white corners": turned(17, "white"),
    "gray corners": turned(50, "gray"),
    "half": scaled(0.5),
    "double": scaled(2),
    "warm": balanced(1.1, 0.95, 0.7),
    "cold and dim": balanced(0.4, 0.5, 0.6),
    "clipped background": balanced(1.4, 1.4, 1.4),
    "scale bar": with_scale_bar,
}


@pytest.mark.parametrize("change", CHANGES)
def test_counts_do_not_depend_on_how_the_field_was_pictured(cli, made, change):
    record = cli.record("malaria", save(cli, "a.bmp", CHANGES[change](Image.fromarray(made.image))))
    assert record["cell_count"] == pytest.approx(70, rel=0.05)
    assert record["infected_count"] == 5


def test_round_field_on_black(cli, made):
    y, x = np.ogrid[-240:240, -320:320]
    lit = ndimage.gaussian_filter((np.hypot(y, x) < 235) * 1.0, 1)[..., None]
    picture = Image.fromarray((made.image * lit + 3).astype(np.uint8))
    record = cli.record("malaria", save(cli, "a.bmp", picture))
    padded = cli.record("malaria", save(cli, "b.bmp", turned(25, "white")(picture)))
    assert padded["cell_count"] == pytest.approx(record["cell_count"], rel=0.05)
    to_edge = 235 - np.hypot(*(made.centers - (320, 240)).T)
    assert (to_edge > 1.1 * RADIUS).sum() <= record["cell_count"] <= (to_edge > 0).sum()
    assert cdist(places(record, only_infected=True), made.infected).min(axis=1).max() < RADIUS / 3


def test_wide_field_of_small_cells(cli):
    field = smears.smear(2, (1500, 1500), radius=10, cells=900, rings=0, grown=0, white=0)
    record = cli.record("malaria", save(cli, "a.bmp", field.image))
    assert record["cell_count"] == pytest.approx(900, rel=0.01)


def test_same_bytes_at_any_thread_count_and_instruction_set(cli, made):
    save(cli, "a.bmp", made.image)
    results = set()
    for threads, target in ((1, "baseline"), (2, "sse4"), (7, "avx512")):
        done = cli(
            "malaria", "a.bmp", "--json", "--threads", threads, env={"ISOPLETH_SIMD": target}
        )
        results.add((done.stdout, *(path.read_bytes() for path in sorted(cli.folder.iterdir()))))
    assert len(results) == 1


def test_other_images_get_a_reason_and_the_batch_goes_on(cli, made):
    rng = np.random.default_rng(0)
    gray = made.image[..., 1]
    no_cells = "no stained thin smear"
    others = {
        "black": (np.zeros((200, 200, 3), np.uint8) + np.uint8([0, 0, 1]), no_cells),
        "blank": (smears.smear(0, cells=1, rings=0, grown=0).image[:1, :1], no_cells),
        "empty": (rng.normal((220, 225, 210), 2, (300, 400, 3)).astype(np.uint8), "blank"),
        "gray": (gray, "gray"),
        "noise": (rng.integers(0, 256, (300, 400, 3), np.uint8), no_cells),
        "nuclei": (np.dstack([gray // 16, gray // 8, 255 - gray]) // np.uint8([8, 8, 1]), no_cells),
        "photograph": (samples.astronaut(), no_cells),
        "sepia": ((gray[..., None] * np.array([1, 0.9, 0.7])).astype(np.uint8), "gray"),
        "thick": (smears.thick_smear(0, mottling=0), "thick smear"),
        "thick_mottled": (smears.thick_smear(1, mottling=0.06), "thick smear"),
        "tiny": (np.array(scaled(0.3)(Image.fromarray(made.image))), "too small"),
    }
    for name, (pixels, _) in others.items():
        save(cli, f"in/{name}.bmp", pixels)
    save(cli, "in/z.bmp", made.image)
    *failed, counted = cli.records("malaria", "in", "-o", "out", status=1)
    for record, (name, (_, reason)) in zip(failed, others.items(), strict=True):
        assert set(record) == {"input", "error"}
        assert record["error"].startswith(f"in/{name}.bmp: ")
        assert reason in record["error"]
    assert counted["cell_count"] == 70
    written = {path.name for path in (cli.folder / "out").iterdir()}
    assert written == {"malaria.html", "z.labels.png", "z.outlines.png"}
    assert "thick smear" in (cli.folder / "out/malaria.html").read_text()


@pytest.mark.parametrize("method", ["kmeans", "fcm"])
@pytest.mark.parametrize("on_black", [True, False])
def test_cropped_cells(cli, method, on_black):
    kinds = ["healthy", "ring"] * 4
    for seed, kind in enumerate(kinds):
        save(cli, f"in/{seed}.bmp", smears.single_cell(seed, kind, on_black=on_black))
    records = cli.records("malaria", "in", "--cropped", "--method", method)
    assert [record["infected_count"] for record in records] == [0, 1] * 4
    for record in records:
        assert record["cell_count"] == 1
        assert places(record)[0] == pytest.approx([65, 65], abs=2)
    assert {path.name for path in cli.folder.iterdir()} == {"in", "malaria.html"}


def test_cropped_refuses_what_is_no_cell(cli, made):
    save(cli, "in/black.bmp", np.zeros((90, 90, 3), np.uint8) + np.uint8([0, 0, 1]))
    save(cli, "in/blank.bmp", np.full((90, 90, 3), (220, 200, 210), np.uint8))
    save(cli, "in/field.bmp", made.image)
    save(cli, "in/noise.bmp", np.random.default_rng(0).integers(0, 256, (90, 90, 3), np.uint8))
    save(cli, "in/photograph.bmp", samples.astronaut())
    disc = (np.hypot(*np.ogrid[-45:45, -45:45]) < 30)[..., None]
    slide, pink = (230, 230, 225), np.array([200, 150, 180])
    checks = (np.indices((90, 90)) // 5).sum(axis=0)[..., None] % 2
    discs = {
        "green": np.where(disc, (120, 160, 100), slide),
        "yellow": np.where(disc, (200, 170, 60), slide),
        "in shadow": np.where(disc, pink, (30, 25, 25)),
        "patterned": np.where(disc, pink, slide) - 40 * checks,
    }
    for name, pixels in discs.items():
        save(cli, f"in/{name}.bmp", pixels.astype(np.uint8))
    for record in cli.records("malaria", "in", "--cropped", status=1):
        assert "this is no" in record.get("error", ""), record["input"]


@pytest.mark.parametrize("kind", ["healthy", "ring"])
def test_tight_crop_of_a_cell_between_neighbors(cli, kind):
    slide = smears.Slide((104, 104), 50, "pink", np.random.default_rng(0))
    slide.red_cell(np.array([52.0, 52.0]), kind)
    for step in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        slide.red_cell(52.0 + 88 * np.array(step), "healthy")
    record = cli.record("malaria", save(cli, "a.bmp", slide.photograph()), "--cropped")
    assert record["infected_count"] == (kind == "ring")
    assert places(record)[0] == pytest.approx([52, 52], abs=3)


def test_outputs_of_a_folder_agree(cli, made):
    names = ["&lt;a,'b'.png" if os.name == "nt" else '<b>a,"b".png', "=1+1 #é.png"]
    save(cli, names[0], made.image)
    save(cli, names[1], smears.smear(3, rings=1, grown=0).image)
    table = cli("malaria", *names, "--csv", "cells.csv").stdout
    assert re.search(r"140 +6 +4\.29% +1\.98% to 9\.03% +in all", table)
    records = cli.records("malaria", ".")
    assert len(records) == 2

    with open(cli.folder / "cells.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["input"] for row in rows] == [names[0]] * 70 + ["'" + names[1]] * 70
    cells = records[0]["cells"] + records[1]["cells"]
    assert [row["stage"] for row in rows] == [cell["stage"] for cell in cells]
    for key in ("x", "y", "score", "infected", "parasite_share"):
        assert [float(row[key]) for row in rows] == [cell[key] for cell in cells]

    labels = np.array(Image.open(cli.folder / records[0]["output"]))
    x, y = places(records[0]).round().astype(int).T
    assert labels[y, x].tolist() == list(range(1, 71))
    picture = np.array(Image.open(cli.folder / records[0]["extra_outputs"][0]))
    flagged = {number for number, cell in enumerate(cells[:70], 1) if cell["infected"]}
    assert set(labels[(picture == (255, 230, 0)).all(axis=2)]) == flagged
    assert set(labels[(picture == (0, 255, 255)).all(axis=2)]) == flagged

    page = (cli.folder / "malaria.html").read_text()
    assert "<b>a" not in page
    scores = re.findall(r"<figcaption><b>([\d.]+)", page)
    best = sorted((cell["score"] for cell in cells), reverse=True)
    assert scores[:12] == [f"{score:.2f}" for score in best[:12]]
    assert page[: page.index('id="misses"')].count("<figure") == 6


def test_named_outputs(cli, made):
    save(cli, "a.png", made.image)
    cli("malaria", "a.png", "-o", "one/report.html")
    cli("malaria", "a.png", "-o", "two/b.tif")
    assert {path.relative_to(cli.folder).as_posix() for path in cli.folder.glob("*/*")} == {
        *("one/report.html", "one/a.labels.png", "one/a.outlines.png"),
        *("two/b.malaria.html", "two/b.tif", "two/b.outlines.png"),
    }


def test_wrong_usage_loses_nothing(cli, made):
    save(cli, "a.png", made.image)
    before = (cli.folder / "a.png").read_bytes()
    shutil.copy(cli.folder / "a.png", cli.folder / "a.copy")
    assert "kmeans or fcm" in cli("malaria", "a.png", "--method", "ikm", status=2).stderr
    cli("malaria", "a.png", "--csv", "a.png", status=2)
    assert "overwrite" in cli("malaria", "a.png", "-o", "a.png", status=1).stderr
    assert "holds an image" in cli("malaria", "a.copy", "--csv", "a.copy", status=2).stderr
    assert (cli.folder / "a.png").read_bytes() == (cli.folder / "a.copy").read_bytes() == before


def test_phone_photographs_of_falciparum(cli, data):
    infected, clean = cli.records("malaria", *sorted(data.glob("malaria/nlm_fields/*/*.jpg")))
    assert 3 <= infected["infected_count"] <= 7
    assert clean["infected_count"] <= 1


def test_a_single_cell_is_sent_to_the_option_for_it(cli):
    name = save(cli, "cell.png", smears.single_cell(0, "healthy"))
    assert "option cropped" in cli.record("malaria", name, status=1)["error"]
