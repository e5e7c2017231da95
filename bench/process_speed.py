"""File to file, as whole processes, beside a Python script with the recipes."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bench import recipes, samples
from bench.harness import PROGRAM, Table, median_ms, speedup


def launch(*words: object) -> None:
    subprocess.run([str(word) for word in words], check=True, stdout=subprocess.DEVNULL)


def write_photographs(folder: Path, count: int) -> list[Path]:
    """Different crops of the large photographs, at 481 x 321."""
    folder.mkdir()
    random = np.random.default_rng(0)
    for index in range(count):
        whole = samples.large_photographs()[index % len(samples.large_photographs())]
        top, left = (
            random.integers(length - side)
            for length, side in zip(whole.shape, (963, 1443), strict=False)
        )
        crop = cv2.resize(
            whole[top : top + 963, left : left + 1443], (481, 321), interpolation=cv2.INTER_AREA
        )
        cv2.imwrite(str(folder / f"{index}.jpg"), crop[..., ::-1])
    return sorted(folder.iterdir())


def loop_in_this_process(paths: list[Path], out: Path) -> None:
    for path in paths:
        cv2.imwrite(str(out / f"{path.stem}.png"), recipes.color(cv2.imread(str(path)), 8))


def write_large_pngs(folder: Path) -> dict[str, Path]:
    """OpenCV filters every row alike and deflates lightly; Pillow chooses a filter for each row."""
    paths = {}
    for kind, pixels in (
        ("gray", samples.gray_photograph(4096)),
        ("RGB", samples.photograph(4096, 4096)),
    ):
        paths[f"16 MP {kind} PNG by OpenCV"] = path = folder / f"opencv-{kind}.png"
        cv2.imwrite(str(path), pixels)
        paths[f"16 MP {kind} PNG by Pillow"] = path = folder / f"pillow-{kind}.png"
        Image.fromarray(pixels).save(path)
    return paths


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        out = folder / "out"
        out.mkdir()
        cv2.imwrite(str(folder / "gray.png"), samples.gray_photograph(512))
        cv2.imwrite(
            str(folder / "large.jpg"),
            samples.photograph(4000, 3000)[..., ::-1],
            [cv2.IMWRITE_JPEG_QUALITY, 90],
        )
        photographs = write_photographs(folder / "photographs", 200)
        large_pngs = write_large_pngs(folder)
        os.sync()

        def ours(path: str, *options: object) -> float:
            return median_ms(
                partial(launch, PROGRAM, "segment", folder / path, "-o", out, *options)
            )

        def script(path: str, k: int) -> float:
            return median_ms(
                partial(launch, sys.executable, "-m", "bench.recipe_script", k, out, folder / path)
            )

        def loop(paths: list[Path]) -> float:
            loop_in_this_process(paths[:1], out)
            return median_ms(partial(loop_in_this_process, paths, out))

        table = Table("work", "peer", "isopleth", "peer", "speedup", "must")
        gray, large = script("gray.png", 4), ours("large.jpg", "-k", 8)
        table.row("512² gray PNG, k=4", "script", *speedup(ours("gray.png", "-k", 4), gray, 10))
        table.row("the same with no options", "script", *speedup(ours("gray.png"), gray, 7))
        table.row(
            "the same with --overlay", "script", *speedup(ours("gray.png", "--overlay"), gray, None)
        )
        for work, path in large_pngs.items():
            reading = median_ms(partial(cv2.imread, str(path), cv2.IMREAD_UNCHANGED))
            table.row(
                f"{work}, k=4", "imread alone", *speedup(ours(path.name, "-k", 4), reading, 1.5)
            )
        table.row("12 MP baseline JPEG, k=8", "script", *speedup(large, script("large.jpg", 8), 3))
        table.row("the same", "warm process", *speedup(large, loop([folder / "large.jpg"]), None))
        table.row(
            "200 JPEGs of 481x321, k=8",
            "warm process",
            *speedup(ours("photographs", "-k", 8), loop(photographs), 3),
        )
        print("\nTimes are in ms. A warm process has started Python and imported the libraries.")
