"""The default method finds the classes that an image has."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

from support.phantoms import mean_dice, phantom


def class_counts(cli, *arguments):
    return [record["k"] for record in cli.records("segment", *arguments, "-o", "labels")]


@pytest.mark.parametrize("channels", [1, 3])
def test_phantoms_get_their_classes(cli, tmp_path, channels):
    phantoms = [phantom(seed, channels=channels) for seed in range(1000, 1030)]
    for index, made in enumerate(phantoms):
        Image.fromarray(made.image).save(tmp_path / f"{index}.png", compress_level=1)
    names = [f"{index}.png" for index in range(len(phantoms))]
    pairs = list(zip(phantoms, cli.records("segment", *names, "-o", "labels"), strict=True))
    assert np.mean([record["k"] == made.k for made, record in pairs]) >= 0.9
    dice = [
        mean_dice(made.truth, np.array(Image.open(tmp_path / record["output"])))
        for made, record in pairs
        if made.is_clear
    ]
    assert np.mean(dice) >= 0.99


def test_a_volume_gets_its_classes(cli, tmp_path):
    made = phantom(2, shape=(48, 48, 48))
    tifffile.imwrite(tmp_path / "volume.tif", made.image, photometric="minisblack")
    record = cli.record("segment", "volume.tif")
    assert record["k"] == made.k
    assert mean_dice(made.truth, tifffile.imread(tmp_path / record["output"])) > 0.98


def test_the_type_of_the_values_does_not_matter(cli, tmp_path):
    made = phantom(3)
    twins = {
        "bytes.tif": made.image,
        "words.tif": made.image.astype(np.uint16) * 257,
        "floats.tif": made.image.astype(np.float32) * 1e-6 - 0.01,
    }
    for name, image in twins.items():
        tifffile.imwrite(tmp_path / name, image)
    for record in cli.records("segment", *twins, "-o", "labels"):
        assert record["k"] == made.k
        assert mean_dice(made.truth, tifffile.imread(tmp_path / record["output"])) > 0.99


@pytest.mark.parametrize("k", [1, 2, 5, 12])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_given_count_is_kept(cli, tmp_path, channels, k):
    Image.fromarray(phantom(3, channels=channels).image).save(tmp_path / "image.png")
    assert cli.record("segment", "image.png", "--method", "modes", "-k", k)["k"] == k


def test_coins_are_objects_on_a_background(cli, data):
    assert cli.record("segment", data / "papers/coins.png")["k"] == 2


def test_nuclei_match_their_masks(cli, data, tmp_path):
    folder = data / "nuclei/bbbc039"
    for image in sorted((folder / "images").iterdir())[:5]:
        record = cli.record("segment", image)
        truth = np.array(Image.open(folder / "masks" / f"{image.stem}.png"))[..., 0] > 0
        assert record["k"] == 2
        assert mean_dice(truth, tifffile.imread(tmp_path / record["output"])) > 0.95


@pytest.mark.parametrize("name", ["t1_noisy_z95.png", "t1_pn0_rf0_z95.bmp"])
def test_a_brain_has_three_tissues_and_a_background(cli, data, name):
    folder = data / "brain/brainweb"
    assert cli.record("segment", folder / name)["k"] == 4
    assert cli.record("segment", folder / name, "--mask", folder / "truth_z95.bmp")["k"] == 3


@pytest.mark.parametrize("options", [[], ["--gray"]])
def test_photographs_get_a_useful_count(cli, data, options):
    counts = class_counts(cli, *sorted((data / "bsds500/images/val").iterdir())[:40], *options)
    assert np.mean([3 <= count <= 8 for count in counts]) >= 0.9


@pytest.mark.parametrize(("blur", "k"), [(0, 3), (0.6, 2)])
def test_sharp_lines_are_a_class_and_blurred_edges_are_none(cli, tmp_path, blur, k):
    image = np.tile(np.where(np.arange(192) // 12 % 2, 140.0, 60.0), (192, 1))
    if not blur:
        image[::24] = 220
    image = ndimage.gaussian_filter(image, blur) + np.random.default_rng(0).normal(
        0, 3, image.shape
    )
    Image.fromarray(image.round().astype(np.uint8)).save(tmp_path / "lines.png")
    assert cli.record("segment", "lines.png")["k"] == k
