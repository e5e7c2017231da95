"""`segment` and `fit` on Dask arrays: each pass is a map over chunks and a tree of merges."""

from __future__ import annotations

import bisect
import functools
import itertools
import json
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import dask.array
import numpy as np

from . import _arrays, _chunks, _native
from ._image import Image, Spacing, as_image, marks_of, strokes_on

# Dask has few type annotations.
da: Any = dask.array
delayed: Any = vars(dask)["delayed"]

MERGED_AT_ONCE = 8


class ChunkedImage:
    """An image and its mask as Dask arrays with the same chunks, and with channels last."""

    def __init__(
        self,
        values: Any,
        mask: Any,
        nodata: float | None,
        channel_axis: int | None,
        axes: str | None,
        spacing: Spacing | None,
        threads: int | None,
    ):
        parts = _lazy_parts(values, mask, nodata, channel_axis, axes)
        self.axes, self.values, self.mask, nodata = parts
        self.shape = _chunks.along_all_axes(self.axes, self.values.shape[:-1], 1)
        # Without pixels, it lets C++ check the type, channels and options before any task runs.
        nothing = np.empty((*self.values.shape[:-2], 0, self.values.shape[-1]), self.values.dtype)
        self.empty = as_image(nothing, nodata=nodata, spacing=spacing, axes=self.axes + "c")
        # Dask keeps the cores busy by itself.
        self.threads = threads or (1 if self.values.npartitions > 1 else None)

    def tasks(self, request: bytes, border: Sequence[int], frame: int | None) -> list[Any]:
        """Each chunk's share in a pass over all frames, or over one."""
        done = self.map(_chunks.scan, border, request=request)
        if frame is not None and "t" in self.axes:
            done = done.blocks[bisect.bisect(list(itertools.accumulate(done.chunks[0])), frame)]
        return list(done.to_delayed().flat)

    def crop(self, first: Sequence[int], shape: Sequence[int]) -> Image:
        """The pixels of a box along (t, z, y, x), computed."""
        places = map(_arrays.PIXEL_AXES.index, self.axes)
        box = tuple(slice(first[i], first[i] + shape[i]) for i in places)
        values, mask = da.compute(
            self.values[box], None if self.mask is None else self.mask[(*box, 0)]
        )
        return as_image(values, mask, self.empty.nodata, axes=self.axes + "c")

    def grid(self) -> Image:
        """An image of its shape that takes no memory."""
        return Image(np.broadcast_to(0, self.values.shape[:-1]), self.axes)

    @staticmethod
    def merge(tasks: list[Any], samples: bool) -> Any:
        return _merge_all("samples" if samples else "summaries", tasks).compute()

    def map(self, task: Callable[..., Any], border: Sequence[int], **given: Any) -> Any:
        """Runs a function of `_chunks` on each chunk with its border along (z, y, x)."""
        borders = [0 if axis == "t" else border["zyx".index(axis)] for axis in self.axes]
        chunks = list(map(_at_least, self.values.chunks, borders))
        borders = [size if len(cut) > 1 else 0 for size, cut in zip(borders, chunks, strict=True)]

        def with_borders(array: Any) -> Any:
            array = array.rechunk((*chunks, -1))
            return da.overlap.overlap(array, (*borders, 0), "none") if any(borders) else array

        edges = tuple((0, *itertools.accumulate(cut)) for cut in chunks)
        grid = _chunks.Grid(edges, tuple(borders), self.axes, self.empty.nodata, self.threads)
        return da.map_blocks(
            task,
            with_borders(self.values),
            None if self.mask is None else with_borders(self.mask),
            grid=grid,
            chunks=(*chunks, (1,)),
            meta=np.empty((0,) * self.values.ndim, object),
            **given,
        )


def fit(images: list[ChunkedImage], strokes: list[Any], options: dict[str, Any]) -> Any:
    painted = strokes_on([image.grid() for image in images], strokes)
    return _native.fit_chunked(images, None, painted, False, options)[0]


def segment(
    image: ChunkedImage, given: Any, strokes: Any, options: dict[str, Any]
) -> dict[str, Any]:
    """The parts of a `Segmentation`, with a native model. What depends on the labels is lazy."""
    if given is not None:
        _native.segment(image.empty, given, [], options | {"progress": None})
    painted = strokes_on([image.grid()], [strokes])
    plan = _native.fit_chunked([image], given, painted, True, options)
    fitted, request, border, black_levels = plan
    model = fitted.to_json()
    extras = {name: True for name in ("memberships", "fractions", "field") if options.get(name)}
    done = image.map(_chunks.label, border, model=model, request=request, extras=extras)

    def part(name: str, dtype: Any, channels: int = 1) -> Any:
        chunks = (*done.chunks[:-1], (channels,))
        meta = np.empty((0,) * done.ndim, dtype)
        array = done.map_blocks(operator.itemgetter(name), chunks=chunks, meta=meta)
        return array if name == "tally" else array.rechunk((*image.values.chunks[:-1], channels))

    tally = _merge_all("tallies", list(part("tally", object).to_delayed(optimize_graph=False).flat))
    figures = delayed(_chunks.figures, pure=True)(model, tally)
    parts = {
        "labels": part("labels", np.min_scalar_type(fitted.k))[..., 0],
        "model": fitted,
        "centers": fitted.centers,
        "counts": da.from_delayed(figures[0], (fitted.k,), np.int64),
        "excluded": da.from_delayed(figures[1], (), np.int64),
        "sse": da.from_delayed(figures[2], (), np.float64),
    }
    if {"smooth", "bias_field"} & json.loads(model).keys():
        parts["centers"] = da.from_delayed(figures[3], fitted.centers.shape, np.float64)
    for name in {"memberships", "fractions"} & extras.keys():
        parts[name] = part(name, np.float32, fitted.k)
    if "field" in extras:
        field = part("field", np.float32, black_levels.shape[1])
        parts["field"] = field[..., 0] if field.shape[-1] == 1 else field
        parts["black_levels"] = black_levels
    return parts


def _merge_all(kind: str, parts: list[Any]) -> Any:
    merge = delayed(_chunks.merge, pure=True)
    while len(parts) > 1:
        starts = range(0, len(parts), MERGED_AT_ONCE)
        parts = [merge(kind, *parts[start : start + MERGED_AT_ONCE]) for start in starts]
    return parts[0]


def _at_least(chunks: tuple[int, ...], least: int) -> tuple[int, ...]:
    """Joins chunks until each holds its neighbors' borders, and none is empty."""
    least = max(least, 1)
    joined = [0]
    for size in chunks:
        if joined[-1] < least:
            joined[-1] += size
        else:
            joined.append(size)
    if joined[-1] < least:
        joined[-2:] = [sum(joined[-2:])]
    return tuple(joined)


def _lazy(values: Any) -> Any:
    # Hashing a large array for its name would cost more than segmenting it.
    if not _arrays.is_lazy(values):
        return da.from_array(values, chunks=-1, name=False)
    array = da.asarray(values) if not isinstance(values, da.Array) else values
    if math.isnan(array.size):
        raise ValueError("the array's chunks have unknown sizes; call compute_chunk_sizes() on it")
    return array


def _lazy_parts(
    values: Any, mask: Any, nodata: float | None, channel_axis: int | None, axes: str | None
) -> tuple[str, Any, Any, float | None]:
    """The pixel axes, the values and mask with channels last, and the nodata value."""
    if _arrays.is_lazy(values):
        array = _lazy(values)
        axes = _arrays.named_axes(values, array.shape, channel_axis, axes)
        nodata = _arrays.declared_nodata(values) if nodata is None else nodata
        masks = []
    else:
        image = as_image(values, None, nodata, channel_axis, axes=axes)
        array, axes, nodata = _lazy(image.array), image.axes, image.nodata
        masks = [] if image.mask is None else [image.mask]
    array = da.moveaxis(array, axes.index("c"), -1) if "c" in axes else array[..., None]
    axes, shape = axes.replace("c", ""), array.shape[:-1]

    if _arrays.is_lazy(mask):
        mask = _lazy(_arrays.without_single_band(mask))
        _arrays.check_mask_shape(mask.shape, shape)
        masks.append(mask.map_blocks(_chunks.marks, meta=np.empty((0,) * mask.ndim, bool)))
    elif mask is not None:
        masks.append(marks_of(mask, Image(np.broadcast_to(0, shape), axes)))
    # A mask in memory is cut first, so that no task needs all of it.
    masks = [
        each if _arrays.is_lazy(each) else da.from_array(each, array.chunks[:-1], name=False)
        for each in masks
    ]
    whole = [da.broadcast_to(each, shape)[..., None] for each in masks]
    return axes, array, functools.reduce(da.logical_and, whole) if whole else None, nodata
