"""Correcting the flags in the report of `malaria`, in a real browser."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from support import files, smears
from support.files import read_rows

NAMES = ['<img src=x onerror=alert(1)>,"a".png', "=1+1 <!--<script> é.png"]


@pytest.fixture
def report(page, cli):
    """Two fields of 70 cells with 5 and 1 flags, between which an input fails."""
    files.save(cli.folder / NAMES[0], smears.smear(1).image)
    files.save(cli.folder / NAMES[1], smears.smear(3, rings=1, grown=0).image)
    files.save(cli.folder / "gray.png", np.zeros((9, 9), np.uint8))
    cli("malaria", NAMES[0], "gray.png", NAMES[1], "--csv", "cells.csv", status=1)
    page.goto((cli.folder / "malaria.html").as_uri())
    return page


def texts(infected, cells):
    low, high = stats.binomtest(infected, cells).proportion_ci(method="wilson")
    return [str(infected), f"{infected / cells:.2%}", f"{low:.2%} to {high:.2%}"]


def expect_counts(page, first, second):
    expect(page.locator("#infected")).to_have_text(str(first + second))
    totals = [page.inner_text(f"#{name}") for name in ("infected", "parasitemia", "interval")]
    assert totals == texts(first + second, 140)
    for row, infected in ((0, first), (2, second)):
        cells = page.locator("#images tbody tr").nth(row).locator("td").all_inner_texts()
        assert cells[2:5] == texts(infected, 70)


def test_the_counts_follow_the_mouse_and_the_keyboard(report):
    expect_counts(report, 5, 1)
    report.locator("#flagged [data-field='2']").click()
    expect_counts(report, 5, 0)
    report.keyboard.press("Space")
    expect_counts(report, 5, 1)
    report.locator("#misses [data-field='0']").first.press("Enter")
    expect_counts(report, 6, 1)
    flagged = report.locator("#flagged button")
    flagged.first.press("ArrowRight")
    expect(flagged.nth(1)).to_be_focused()


def test_any_cell_can_be_flagged_and_the_table_saved(report, cli):
    report.set_viewport_size({"width": 1280, "height": 1000})
    before = read_rows(cli.folder / "cells.csv")
    rejected = next(i for i in range(70, 140) if before[i]["infected"] == "1")
    added = min(range(70, 140), key=lambda i: float(before[i]["score"]))
    report.get_by_role("button", name="Review").nth(1).press("Enter")
    expect(report.locator("#reviewed")).to_have_text(NAMES[1])
    picture = report.locator("#field img").bounding_box()
    for row in (before[rejected], before[added]):
        x, y = float(row["x"]) / 640, float(row["y"]) / 480
        report.mouse.click(
            picture["x"] + x * picture["width"], picture["y"] + y * picture["height"]
        )
    expect(report.locator("#tally")).to_contain_text("1 of 70 flagged")
    report.keyboard.press("Escape")
    expect(report.locator("#corrections")).to_have_text("1 rejected, 1 added")
    expect(report.locator("#flagged [data-field='2']")).to_have_attribute("aria-pressed", "false")

    with report.expect_download() as download:
        report.click("#save")
    after = read_rows(download.value.path())
    before[rejected] |= {"infected": "0", "parasite_share": "0", "stage": "", "corrected": "1"}
    before[added] |= {"infected": "1", "corrected": "1"}
    assert after == [{"corrected": "0"} | row for row in before]
    assert {row["input"] for row in after} == {NAMES[0], "'" + NAMES[1]}


def test_what_was_set_aside_can_be_flagged_and_the_counts_saved(report):
    expect(report.locator("#aside figure")).to_have_count(2)
    report.locator("#aside [data-field='2']").click()
    expect(report.locator("#cells")).to_have_text("141")
    row = report.locator("#images tbody tr").nth(2).locator("td").all_inner_texts()
    assert [*row[1:5], row[6]] == ["71", *texts(2, 71), "0"]

    with report.expect_download() as download:
        report.click("#save")
    *others, last = read_rows(download.value.path())
    assert (len(others), last["cell"], last["infected"], last["corrected"]) == (140, "71", "1", "1")
    with report.expect_download() as download:
        report.click("#save-counts")
    counts = read_rows(download.value.path())
    assert [row.pop("input") for row in counts] == [NAMES[0], "'" + NAMES[1], "in all"]
    for row, (infected, cells) in zip(counts, ((5, 70), (2, 71), (7, 141)), strict=True):
        wilson = stats.binomtest(infected, cells).proportion_ci(method="wilson")
        expected = [cells, infected, infected / cells, *wilson]
        assert [float(value) for value in row.values()] == pytest.approx(expected)


def test_the_arrow_keys_reach_every_cell_of_a_field(report):
    report.get_by_role("button", name="Review").first.click()
    expect(report.locator("#field button").first).to_be_focused()
    reached = report.evaluate("""() => {
        const seen = new Set([document.activeElement]);
        for (const cell of seen) {
            for (const key of ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"]) {
                cell.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
                seen.add(document.activeElement);
            }
        }
        return seen.size;
    }""")
    assert reached == 71  # with the white cell
