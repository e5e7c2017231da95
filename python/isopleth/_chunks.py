"""The work on one chunk of a Dask array, which may run on another machine."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import PIXEL_AXES
from ._image import Image, as_image, marks_of
from ._model import Model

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
    ) -> tuple[Image, Place, tuple[slice, ...]]:
        """A chunk with its border, its place, and the slices that leave its core."""
        starts = np.array([edges[i] for edges, i in zip(self.edges, index, strict=False)])
        stops = np.array([edges[i + 1] for edges, i in zip(self.edges, index, strict=False)])
        margins = np.minimum(starts, self.borders)
        place = Place(
            self._along_all_axes(starts - margins, 0),
            self._along_all_axes(starts, 0),
            self._along_all_axes(stops - starts, 1),
            self._along_all_axes([edges[-1] for edges in self.edges], 1),
        )
        marks = None if mask is None else mask[..., 0]
        image = as_image(values, marks, self.nodata, axes=self.axes + "c")
        return image, place, tuple(map(slice, margins, margins + stops - starts))

    def _along_all_axes(self, values: Any, missing: int) -> Index:
        known = dict(zip(self.axes, values, strict=True))
        return tuple(int(known.get(axis, missing)) for axis in PIXEL_AXES)


def marks(mask: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(marks_of(mask, Image(mask, PIXEL_AXES[-mask.ndim :])), bool)


def summarize(
    values: NDArray[Any],
    mask: NDArray[Any] | None,
    *,
    grid: Grid,
    request: bytes,
    block_id: Index,
) -> Any:
    image, place, _ = grid.open(values, mask, block_id)
    return _native.summarize_chunk(image, place, request, {"threads": grid.threads})


def merge_summaries(*summaries: bytes) -> Any:
    return _native.merge_summaries(list(summaries))


def label(
    values: NDArray[Any],
    mask: NDArray[Any] | None,
    *,
    grid: Grid,
    model: Model,
    memberships: bool,
    block_id: Index,
) -> dict[str, Any]:
    """The core's labels and memberships, and its tally: counts by label, and the squared error."""
    image, place, core = grid.open(values, mask, block_id)
    threads = {"threads": grid.threads}
    parts = _native.segment(image, model._fitted, {"memberships": memberships, **threads})
    labels = np.ascontiguousarray(parts["labels"].reshape(image.pixel_shape)[core])
    tally = np.append(parts["excluded"], parts["counts"]), np.float64(parts["sse"])
    if labels.shape != image.pixel_shape:
        tally = _native.tally_chunk(image, place, model._fitted, Image(labels, grid.axes), threads)
    done = {"labels": labels[..., None], "tally": tally}
    if memberships:
        done["memberships"] = parts["memberships"].reshape(*image.pixel_shape, model.k)[core]
    return done


def merge_tallies(*tallies: tuple[NDArray[np.int64], float]) -> tuple[Any, Any]:
    counts, errors = zip(*tallies, strict=True)
    return np.sum(counts, axis=0), np.sum(errors)
