"""`--smooth`, `--bias-field` and `--field` on files."""

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

STEPS = ("--smooth", "--bias-field")


def uneven_rings(seed, tilt=0.3):
    """Three noisy classes under a tilted gain, their truth, and the gain."""
    y, x = np.mgrid[-1:1:100j, -1:1:120j]
    truth = 1 + (np.hypot(y, x) < 0.9) + (np.hypot(y, x) < 0.55)
    gain = 1 + tilt * x
    noise = np.random.default_rng(seed).normal(0, 8, x.shape)
    return ((20 + 40 * truth) * gain + noise).clip(0, 255).astype(np.uint8), truth, gain


def test_writes_labels_and_the_field(cli, tmp_path):
    image, truth, gain = uneven_rings(0)
    Image.fromarray(image).save(tmp_path / "a.png")
    record = cli.record("segment", "a.png", *STEPS, "--field")
    labels = np.array(Image.open(tmp_path / "a.labels.png"))
    field = tifffile.imread(tmp_path / "a.field.tif")
    assert (labels == truth).mean() > 0.99
    assert np.abs(field / gain - 1).max() < 0.08
    assert record["black_levels"] == [[0]]
    means = [(image / field)[labels == label].mean() for label in (1, 2, 3)]
    assert np.ravel(record["centers"]) == pytest.approx(means)


def test_a_field_needs_its_correction(cli):
    assert "bias" in cli("segment", "a.png", "--field", status=2).stderr


@pytest.mark.parametrize("again", [(), STEPS])
def test_a_fitted_model_gives_the_same_result(cli, tmp_path, again):
    Image.fromarray(uneven_rings(0)[0]).save(tmp_path / "a.png")
    direct = cli.record("segment", "a.png", "-k", 3, *STEPS, "-o", "direct.png")
    cli("fit", "a.png", "-k", 3, *STEPS, "-o", "m.json")
    applied = cli.record("segment", "a.png", "--model", "m.json", *again, "-o", "applied.png")
    assert applied["centers"] == direct["centers"]
    assert (tmp_path / "applied.png").read_bytes() == (tmp_path / "direct.png").read_bytes()


def test_each_image_of_a_study_has_its_own_field(cli, tmp_path):
    for seed, tilt in enumerate((0, 0.3, -0.3)):
        image, truth, _ = uneven_rings(seed, tilt)
        Image.fromarray(image).save(tmp_path / f"{seed}.png")
    names = ("0.png", "1.png", "2.png")
    assert cli.record("fit", *names, *STEPS, "-o", "m.json")["k"] == 3
    for record in cli.records("segment", *names, "--model", "m.json"):
        assert (np.array(Image.open(tmp_path / record["output"])) == truth).mean() > 0.99


def test_a_volume_is_smoothed_by_its_own_spacing(cli, tmp_path):
    truth = np.broadcast_to(1 + np.arange(8) % 2, (40, 40, 8))
    volume = (2 * truth + np.random.default_rng(0).normal(size=truth.shape)).astype(np.float32)
    nibabel.save(nibabel.Nifti1Image(volume, np.diag([1, 1, 5, 1])), tmp_path / "v.nii")
    record = cli.record("segment", "v.nii", "-k", 2, "--smooth")
    assert (nibabel.load(tmp_path / record["output"]).get_fdata() == truth).mean() > 0.99
