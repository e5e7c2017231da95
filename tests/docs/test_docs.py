"""The manual's examples run as they are written, and its links lead somewhere."""

import os
import re
import subprocess
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from skimage import data

from support.files import save, stripes
from support.smears import smear

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_in(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    return [line for line in lines if re.match(r"(\w+=\S+ )*isopleth ", line)]


def python_in(page):
    return "\n".join(
        re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    )


@pytest.fixture
def examples(tmp_path):
    """The files that the manual's commands name."""
    coins = data.coins()
    save(tmp_path / "scan.png", coins)
    save(tmp_path / "cells.png", coins)
    save(tmp_path / "photo.jpg", data.astronaut())
    for name in ("mask.png", "truth.png"):
        save(tmp_path / name, (coins > 100).astype(np.uint8))
    for index in range(2):
        pixels, truth = stripes(noise=5, seed=index)
        save(tmp_path / f"slides/{index}.png", pixels)
        save(tmp_path / f"truths/{index}.png", truth.astype(np.uint8))
    for name in ("smear.png", "smears/0.png"):
        save(tmp_path / name, smear(0).image)
    volume, _ = stripes(noise=5, shape=(12, 40, 48))
    tifffile.imwrite(tmp_path / "stack.tif", volume)
    nibabel.save(nibabel.Nifti1Image(volume.T, np.diag([1, 1, 2, 1])), tmp_path / "volume.nii.gz")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.name
)
def test_commands_run(cli, tmp_path, examples, page):
    path = f"{cli.program.parent}:{os.environ['PATH']}"
    for command in commands_in(page):
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if python_in(page)], ids=lambda page: page.name
)
def test_python_examples_run(tmp_path, examples, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(compile(python_in(page), page.name, "exec"), names)
    assert "isopleth" in names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            slugs = [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
            assert anchor in slugs, target
