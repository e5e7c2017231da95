"""Reading each format of arrays, and writing some, beside the library that owns it."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import mrcfile
import nibabel
import numpy as np
import SimpleITK
import zarr
from PIL import Image

import isopleth
from bench.harness import Table, median_ms, speedup

Case = tuple[str, Callable[[], object], str, Callable[[], object]]


def cases(folder: Path) -> Iterator[Case]:
    ramp = np.linspace(0, 1000, 256)
    noise = np.random.default_rng(0).normal(0, 8, (256, 256, 256))
    volume = (ramp + ramp[:, None] + noise).astype(np.int16)
    itk: Any = SimpleITK
    nib: Any = nibabel

    def reading(name: str, peer: str, read: Callable[[Path], object]) -> Case:
        path = folder / name
        return f"read {name}", partial(isopleth.read, path), peer, partial(read, path)

    for name, packed in ("raw.mha", False), ("compressed.mha", True):
        itk.WriteImage(itk.GetImageFromArray(volume), folder / name, packed, 1)
        yield reading(name, "SimpleITK", itk.ReadImage)
    for name, kind in ("analyze.hdr", nib.AnalyzeImage), ("volume.mgz", nib.MGHImage):
        nib.save(kind(volume.T, np.eye(4)), folder / name)
        yield reading(name, "nibabel", lambda path: np.asarray(nib.load(path, mmap=False).dataobj))
    mrcfile.write(folder / "volume.mrc", volume)
    yield reading("volume.mrc", "mrcfile", mrcfile.read)
    np.save(folder / "volume.npy", volume)
    yield reading("volume.npy", "NumPy", np.load)
    Image.fromarray((volume // 9).astype(np.uint8).reshape(4096, -1)).save(folder / "plane.gif")
    yield reading("plane.gif", "Pillow", lambda path: np.asarray(Image.open(path).convert("L")))
    isopleth.write(folder / "volume.zarr", volume)
    yield reading("volume.zarr", "zarr", lambda path: zarr.open_array(path / "0")[...])

    labels = (volume // 500).astype(np.uint8)
    path = folder / "labels.mha"
    peer = partial(itk.WriteImage, itk.GetImageFromArray(labels), path, True)
    yield "write labels.mha", partial(isopleth.write, path, labels), "SimpleITK", peer


def run(_data: Path | None) -> None:
    table = Table("16.8 million values", "peer", "our ms", "its ms", "speedup")
    with tempfile.TemporaryDirectory() as folder:
        for name, ours, peer, theirs in cases(Path(folder)):
            table.row(name, peer, *speedup(median_ms(ours), median_ms(theirs), None)[:3])
