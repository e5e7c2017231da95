"""The time of `smooth` with `bias_field`, beside ANTs' N4 and Atropos, and how it grows."""

import importlib
import os
from pathlib import Path

import numpy as np

import isopleth
from bench.harness import Table, median_ms, number, speedup
from bench.scores import Array
from bench.tissue_quality import BOTH, Case, ibsr


def ants_ms(case: Case) -> float:
    os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = "1"
    ants = importlib.import_module("ants")
    values, truth, spacing = case
    image = ants.from_numpy(values.astype(np.float32), spacing=spacing)
    mask = image.new_image_like((truth > 0).astype(np.float32))

    def correct_and_segment() -> None:
        corrected = ants.n4_bias_field_correction(image, mask=mask)
        ants.atropos(a=corrected, x=mask, i="kmeans[3]", m="[0.2,1x1x1]", c="[5,0]")

    return median_ms(correct_and_segment)


def ours_ms(case: Case, threads: int | None = None) -> float:
    image, truth, spacing = case
    mask = truth > 0
    return median_ms(
        lambda: isopleth.segment(image, 3, mask=mask, spacing=spacing, threads=threads, **BOTH)
    )


def shells(side: int) -> tuple[Array, Array]:
    """A noisy volume of three classes under a tilted gain, and its truth."""
    z, y, x = (axis.astype(np.float32) for axis in np.ogrid[(slice(-1, 1, side * 1j),) * 3])
    radius = np.sqrt(z * z + y * y + x * x)
    truth = np.uint8(1) + (radius < 0.9) + (radius < 0.55)
    noise = np.random.default_rng(0).standard_normal(truth.shape, np.float32)
    return ((20 + 40 * truth) * (1 + 0.2 * x) + 10 * noise).astype(np.int16), truth


def run(data: Path | None) -> None:
    table = Table("three noisy shells", "ms", "ns for each voxel")
    for side in (128, 276):
        took = ours_ms((*shells(side), None))
        table.row(f"{side}³", number(took), number(took * 1e6 / side**3))
    if data is None:
        print("\nIBSR is skipped: it needs --data.")
        return
    case = next(ibsr(data))
    peer = ants_ms(case)
    table = Table("an IBSR volume", "ours, ms", "ANTs on one thread, ms", "ratio", "must")
    table.row("one thread", *speedup(ours_ms(case, 1), peer, 25))
    table.row("all threads", *speedup(ours_ms(case), peer, 25))
