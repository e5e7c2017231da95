"""The work on one chunk of a Dask array, which may run on another machine."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import PIXEL_AXES
from ._image import Image, as_image, marks_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

Index = tuple[int, ...]


class Place(NamedTuple):
    """Where a chunk lies in its image, along (t, z, y, x)."""

    first: Index
    core_first: Index
    core_shape: Index
    whole: Index


@dataclass(frozen=True)
class Grid:
    """How an image is cut. Chunks have their channels last, all of them."""

    # For each axis, where its chunks start, and then its length.
    edges: tuple[Index, ...]
    borders: Index
    axes: str
    nodata: float | None
    threads: int | None

    def open(
        self, values: NDArray[Any], mask: NDArray[Any] | None, index: Index
    ) -> tuple[Image, Place]:
        """A chunk with its border, and its place."""
        starts = np.array([edges[i] for edges, i in zip(self.edges, index, strict=False)])
        stops = np.array([edges[i + 1] for edges, i in zip(self.edges, index, strict=False)])
        margins = np.minimum(starts, self.borders)
        place = Place(
            along_all_axes(self.axes, starts - margins, 0),
            along_all_axes(self.axes, starts, 0),
            along_all_axes(self.axes, stops - starts, 1),
            along_all_axes(self.axes, [edges[-1] for edges in self.edges], 1),
        )
        marks = None if mask is None else mask[..., 0]
        return as_image(values, marks, self.nodata, axes=self.axes + "c"), place


def along_all_axes(axes: str, values: Any, missing: int) -> Index:
    known = dict(zip(axes, values, strict=True))
    return tuple(int(known.get(axis, missing)) for axis in PIXEL_AXES)


def marks(mask: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(marks_of(mask, Image(mask, PIXEL_AXES[-mask.ndim :])), bool)


def scan(
    values: NDArray[Any], mask: NDArray[Any] | None, *, grid: Grid, request: bytes, block_id: Index
) -> Any:
    """The core's share in a summary or a sample, packed."""
    return _native.scan_chunk(
        *grid.open(values, mask, block_id), request, {"threads": grid.threads}
    )


def label(
    values: NDArray[Any],
    mask: NDArray[Any] | None,
    *,
    grid: Grid,
    model: str,
    request: bytes,
    extras: dict[str, bool],
    block_id: Index,
) -> dict[str, Any]:
    """The core's labels and `extras`, with channels last, and its packed tally."""
    image, place = grid.open(values, mask, block_id)
    options = {"threads": grid.threads, **extras}
    parts = _native.label_chunk(image, place, _native.model_from_json(model), request, options)
    shape = [place.core_shape[PIXEL_AXES.index(axis)] for axis in grid.axes]
    tally = parts.pop("tally")
    return {name: part.reshape(*shape, -1) for name, part in parts.items()} | {"tally": tally}


# Native functions cannot be pickled, so tasks name them.
def merge(kind: str, *packed: bytes) -> Any:
    return getattr(_native, f"merge_{kind}")(*packed)


def figures(model: str, tally: bytes) -> Any:
    """The counts, the pixels left out, the squared error and the centers."""
    counts, excluded, sse, centers = _native.figures_of(_native.model_from_json(model), tally)
    return counts, np.int64(excluded), np.float64(sse), centers
