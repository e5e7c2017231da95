"""`segment` and `fit` on Dask arrays: each pass is a map over chunks and a tree of merges."""

from __future__ import annotations

import functools
import itertools
import json
import math
import operator
from collections.abc import Callable
from typing import Any

import dask.array
import numpy as np

from . import _arrays, _chunks, _native
from ._image import Image, as_image, marks_of
from ._model import Model

# Dask has few type annotations.
da: Any = dask.array
delayed: Any = vars(dask)["delayed"]

MERGED_AT_ONCE = 8
WHOLE_IMAGE_STEPS = ("smooth", "bias_field")


class ChunkedImage:
    """An image and its mask as Dask arrays with the same chunks, and with channels last."""

    def __init__(
        self,
        values: Any,
        mask: Any,
        nodata: float | None,
        channel_axis: int | None,
        axes: str | None,
    ):
        parts = _lazy_parts(values, mask, nodata, channel_axis, axes)
        self.axes, self.values, self.mask, nodata = parts
        # Without pixels, it lets C++ check the type, channels and options before any task runs.
        nothing = np.empty((0, self.values.shape[-1]), self.values.dtype)
        self.sample = as_image(nothing, nodata=nodata, axes="xc")

    def map(self, task: Callable[..., Any], border: int, threads: int | None, **given: Any) -> Any:
        """Runs a function of `_chunks` on each chunk with its border. Blocks are its results."""
        borders = [border if axis in "yx" else 0 for axis in self.axes]
        chunks = list(map(_at_least, self.values.chunks, borders))
        borders = [size if len(cut) > 1 else 0 for size, cut in zip(borders, chunks, strict=True)]

        def with_borders(array: Any) -> Any:
            array = array.rechunk((*chunks, -1))
            return da.overlap.overlap(array, (*borders, 0), "none") if any(borders) else array

        edges = tuple((0, *itertools.accumulate(cut)) for cut in chunks)
        # Dask keeps the cores busy by itself.
        threads = threads or (1 if self.values.npartitions > 1 else None)
        grid = _chunks.Grid(edges, tuple(borders), self.axes, self.sample.nodata, threads)
        return da.map_blocks(
            task,
            with_borders(self.values),
            None if self.mask is None else with_borders(self.mask),
            grid=grid,
            chunks=(*chunks, (1,)),
            meta=np.empty((0,) * self.values.ndim, object),
            **given,
        )


def fit(images: list[ChunkedImage], options: dict[str, Any]) -> Model:
    def run_pass(request: bytes, border: int) -> Any:
        threads = options.get("threads")
        maps = [image.map(_chunks.summarize, border, threads, request=request) for image in images]
        parts = [part for each in maps for part in each.to_delayed().flat]
        return _merge_all(_chunks.merge_summaries, parts).compute()

    _refuse_whole_image_steps(options)
    return Model(_native.fit_chunked([image.sample for image in images], run_pass, options))


def segment(image: ChunkedImage, model: Model | None, options: dict[str, Any]) -> dict[str, Any]:
    """The parts of a `Segmentation`. All but the model are lazy."""
    if model is None:
        model = fit([image], options)
    else:
        _refuse_whole_image_steps(options)
        _refuse_whole_image_steps(json.loads(model._fitted.to_json()))
        model = Model(_native.segment(image.sample, model._fitted, options)["model"])
    memberships = bool(options.get("memberships"))
    border = _native.label_border(model._fitted)
    done = image.map(
        _chunks.label, border, options.get("threads"), model=model, memberships=memberships
    )

    def part(name: str, dtype: Any, channels: int = 1) -> Any:
        chunks = (*done.chunks[:-1], (channels,))
        meta = np.empty((0,) * done.ndim, dtype)
        array = done.map_blocks(operator.itemgetter(name), chunks=chunks, meta=meta)
        return array if name == "tally" else array.rechunk((*image.values.chunks[:-1], channels))

    parts: dict[str, Any] = _native.segment(image.sample, model._fitted, {})
    tallies = part("tally", object).to_delayed(optimize_graph=False)
    tally = _merge_all(_chunks.merge_tallies, list(tallies.flat))
    counts = da.from_delayed(tally[0], (model.k + 1,), np.int64)
    return parts | {
        "labels": part("labels", parts["labels"].dtype)[..., 0],
        "model": model,
        "counts": counts[1:],
        "excluded": counts[0],
        "sse": da.from_delayed(tally[1], (), np.float64),
        "memberships": part("memberships", np.float32, model.k) if memberships else None,
    }


def _refuse_whole_image_steps(settings: dict[str, Any]) -> None:
    for name in WHOLE_IMAGE_STEPS:
        if settings.get(name):
            raise ValueError(f"{name} needs the whole image in memory; pass array.compute()")


def _merge_all(merge: Callable[..., Any], parts: list[Any]) -> Any:
    merge = delayed(merge, pure=True)
    while len(parts) > 1:
        starts = range(0, len(parts), MERGED_AT_ONCE)
        parts = [merge(*parts[start : start + MERGED_AT_ONCE]) for start in starts]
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
