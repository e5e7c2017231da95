from __future__ import annotations

import operator
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._files import read
from ._image import Image, Spacing, as_image, as_labels, on_grid_of
from ._labels import HoldsLabels
from ._notices import warn_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def export(
    labels: str | os.PathLike[str] | ArrayLike | HoldsLabels,
    output: str | os.PathLike[str],
    *,
    image: str | os.PathLike[str] | ArrayLike | None = None,
    names: Sequence[str] | Mapping[int, str] | None = None,
    nodata: float | None = None,
    axes: str | None = None,
    spacing: Spacing | None = None,
    series: str | None = None,
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> int:
    """Write any tool's labels for QGIS, QuPath, Fiji, 3D Slicer or a DICOM viewer.

    Parameters
    ----------
    labels : path, array_like, Image or result
        Whole numbers of any type, or what `segment`, `objects` and the like return. A large file
        is read in parts.
    output : str or path
        It is written whole or not at all. The extension picks the format: ``.geojson``, ``.gpkg``,
        ``.zip`` (ImageJ ROIs), ``.seg.nrrd`` (3D Slicer) or ``.dcm``.
    image : path, array_like or Image, optional
        The image that the labels belong to, which gives them their place on a map or in a scanner.
        A ``.dcm`` needs the path of a DICOM series, and names its patient.
    names : sequence of str or dict, optional
        What to call the labels, from 1 on or by number.
    nodata : float, optional
        The value that is no label. By default it is the labels' own nodata value, or else 0.
    axes, spacing, series
        As for `read`.
    threads, progress
        As for `segment`.

    Returns
    -------
    int
        The number of labels, counted in each time point.

    Raises
    ------
    ValueError
        If a label is no whole number, the image is on another grid, or the format cannot hold the
        labels.
    OSError
        If a file cannot be read or written.

    Examples
    --------
    >>> isopleth.export([[7, 7, 0, 40]], "cells.geojson", names={7: "tumor"})
    2
    >>> isopleth.export(isopleth.segment([[10, 12, 200, 11, 198]], k=2), "classes.zip")
    2
    """
    keywords = {"nodata": nodata, "series": series, "threads": threads, "progress": progress}
    if image is not None and not isinstance(image, str | os.PathLike):
        image = as_image(image)
    source: Any = labels.labels if isinstance(labels, HoldsLabels) else labels
    if isinstance(source, str | os.PathLike) and isinstance(image, Image):
        source = read(source, labels=True, axes=axes, threads=threads)
    if isinstance(source, str | os.PathLike):
        sizes = spacing if spacing is None else ",".join(map(str, np.atleast_1d(spacing)))
        keywords |= {"axes": axes, "spacing": sizes}
    else:
        like = image if isinstance(image, Image) else None
        source = as_labels(source, like) if axes is None else as_image(source, axes=axes)
        if like is not None:
            source = _placed_like(like, source)
        source = as_image(source, spacing=spacing)
    path = None if image is None or isinstance(image, Image) else os.fspath(image)
    count, notices = _native.export(source, os.fspath(output), path, _numbered(names), keywords)
    warn_of(notices)
    return int(count)


def _placed_like(image: Image, labels: Image) -> Image:
    labels = on_grid_of(image, labels, "the label map")
    if labels.pixel_shape != image.pixel_shape[-len(labels.pixel_shape) :] or (
        "z" in image.axes and "z" not in labels.axes
    ):
        raise ValueError(
            f"the labels have shape {labels.pixel_shape}, but the image has {image.pixel_shape}"
        )
    labels.geometry = _native.export_geometry(labels, image)
    return labels


def _numbered(names: Sequence[str] | Mapping[int, str] | None) -> list[str]:
    if isinstance(names, str):
        raise TypeError(f"names takes a list or a dict of texts, not {names!r}")
    if names is None:
        return []
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names, 1)
    return [f"{operator.index(label)}={name}" for label, name in pairs]
