"""The report of `compare`, in a real browser."""

import os

import numpy as np
import pytest
import tifffile
from PIL import Image
from playwright.sync_api import expect

STRIPES = np.arange(60)[None].repeat(40, 0) // 20
SCAN = np.uint8(60 + 60 * STRIPES + np.random.default_rng(0).normal(0, 4, STRIPES.shape))


@pytest.fixture
def report(page, cli, tmp_path):
    """Opens the report of a command."""

    def report(*arguments, status=0):
        cli("compare", *arguments, "-o", "report.html", status=status)
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("#cards figure")
        return page

    return report


def card(page, title):
    return page.locator("#cards figure", has=page.get_by_role("heading", name=title, exact=True))


def stripe_colors(card):
    script = "c => [10, 30, 50].map(x => [...c.getContext('2d').getImageData(x, 9, 1, 1).data])"
    return np.array(card.locator("canvas").evaluate(script))


def column(page, number):
    return page.locator(f"#scores td:nth-child({number})").all_inner_texts()


def test_the_controls(report, tmp_path):
    Image.fromarray(SCAN).save(tmp_path / "scan.png")
    Image.fromarray(np.uint8(STRIPES)).save(tmp_path / "truth.png")
    page = report("scan.png", "--truth", "truth.png", "-k", 3)
    kmeans = card(page, "kmeans")
    colors = stripe_colors(kmeans)
    assert len(np.unique(colors, axis=0)) == 3
    assert (colors == stripe_colors(card(page, "Truth"))).all()
    assert (kmeans.locator("circle").count(), kmeans.locator("line").count()) == (3, 2)

    page.select_option("#paint", "means")
    assert stripe_colors(kmeans)[:, 0] == pytest.approx([60, 120, 180], abs=2)
    page.get_by_label("Overlay").uncheck()
    assert not stripe_colors(kmeans).any()
    kmeans.locator(".chips button").nth(1).click()
    assert (stripe_colors(kmeans)[:, 3] > 0).tolist() == [True, False, True]

    kmeans.locator(".picture").click()
    expect(page.locator("#classes figure")).to_have_count(3)
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#detail")).to_be_hidden()

    for descending in (False, True):
        page.get_by_role("button", name="RMSE").click()
        values = [float(text.split()[0]) for text in column(page, 5)]
        assert values == sorted(values, reverse=descending)
    page.get_by_label("All scores").check()
    expect(page.get_by_role("button", name="Covering")).to_be_visible()


def test_odd_names_stay_text(report, tmp_path):
    names = ["=1+1.png", "<b>.png", 'a,"b".png', "é 图.PNG", "<!--<script>.png", "\ufffd.png"]
    files = [*names[:-1], os.fsdecode(b"\xff.png")]
    for name in files:
        Image.fromarray(SCAN).save(tmp_path / name, "JPEG")
    page = report(*files, "<i>.png", "--methods", "kmeans", status=1)
    for name in names:
        expect(page.locator("#image-name")).to_have_text(name)
        page.get_by_role("button", name="Next").click()
    expect(page.locator("#failures li")).to_contain_text("<i>.png")
    page.get_by_role("button", name="Every image").click()
    assert column(page, 1) == names
    page.get_by_label("Find by name").fill("图")
    expect(page.locator("#image-name")).to_have_text(names[3])
    assert page.locator("b, i").count() == 0


def test_every_kind_of_image_on_a_narrow_screen(report, tmp_path):
    images = {
        "bands": np.uint16(np.dstack([SCAN, SCAN[::-1], SCAN // 2, SCAN, SCAN, SCAN])),
        "constant": np.zeros((1, 1), np.float32),
        "empty": np.full((5, 5), np.nan, np.float32),
        "volume": np.float32([SCAN] * 9) * 1e-9,
    }
    for name, values in images.items():
        layout = {"planarconfig": "contig"} if name == "bands" else {}
        tifffile.imwrite(tmp_path / f"{name}.tif", values, photometric="minisblack", **layout)
    page = report(".", "--runs", 2)
    page.set_viewport_size({"width": 360, "height": 700})
    expect(card(page, "kmeans")).to_contain_text("Principal components")
    for name in images:
        page.get_by_role("button", name=f"{name}.tif").click()
        expect(page.locator("#image-name")).to_have_text(f"{name}.tif")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
