from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from . import _native
from ._evaluate import array_of_labels, labels_and_image
from ._image import Spacing, as_image
from ._keywords import RunOptions, with_keywords
from ._notices import warn_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

WHOLE_NUMBER_COLUMNS = ("label", "frame", "pixels", "box_", "ring_pixels")


class MeasureOptions(RunOptions, total=False):
    ring: int | None
    stains: str | None
    positive_above: float | None
    texture: bool | None


@dataclass(eq=False, repr=False, slots=True)
class Measurements(Mapping[str, "NDArray[Any]"]):
    """The result of `measure`: ``result["area"]`` and ``result.table["area"]`` are the same.

    Attributes
    ----------
    table : dict of str to ndarray
        Columns with a value for each object, by time point and then by label;
        ``pandas.DataFrame(table)`` takes them as they are. The manual lists them. Boxes are in
        pixels, and other lengths in the unit of the spacing.
    positive_share : float or None
        With the stains "hdab", the share of the objects that are positive.
    notices : tuple of str
        What may be unexpected. Each was also given as a `Notice` warning.
    """

    table: dict[str, NDArray[Any]]
    positive_share: float | None
    notices: tuple[str, ...]

    @property
    def count(self) -> int:
        """The number of objects."""
        return len(self.table["label"])

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.table[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self.table)

    def __len__(self) -> int:
        return len(self.table)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping) or list(self) != list(other):
            return False
        return all(np.array_equal(self[name], other[name], equal_nan=True) for name in self)

    def __repr__(self) -> str:
        return f"<isopleth.Measurements count={self.count}, {len(self)} columns>"


def table_of(parts: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    table = dict(zip(parts["columns"], parts["values"].T, strict=True))
    for name, column in table.items():
        if name == "label" and parts["exact_labels"]:
            table[name] = array_of_labels(parts["exact_labels"])
        elif name.startswith(WHOLE_NUMBER_COLUMNS):
            table[name] = column.astype(np.int64)
    return table


@with_keywords(_native.measure_keywords)
def measure(
    labels: ArrayLike,
    image: ArrayLike | None = None,
    *,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    spacing: Spacing | None = None,
    **options: Unpack[MeasureOptions],
) -> Measurements:
    """Measure the objects of any tool's labels, and the values of an image within them.

    Parameters
    ----------
    labels : array_like or Image
        Whole numbers of any type. Each but 0 is one object in each time point, connected or not.
        Read files with ``read(path, labels=True)``.
    image : array_like or Image, optional
        Each of its channels is measured, under the name that its file gives it.
    mask : array_like, optional
        Pixels are in no object or ring where it is 0.
    nodata, channel_axis
        For the image, as for `segment`. A last axis that the labels lack holds channels.
    axes : str, optional
        As for `segment`: those of the image, or without one those of the labels.
    spacing : float or sequence of float, optional
        The size of a pixel along (y, x) or (z, y, x); by default that of an `Image`, or 1.
    ring : int
        Also measure the pixels within so many of each object that are in none, and nearest to it.
    stains : str, optional
        "he" or "hdab": also give the optical density of each stain of an RGB image.
    positive_above : float, optional
        With "hdab", an object is positive above this density of DAB; by default 0.2.
    texture : bool
        Also give the co-occurrence features of each channel, as the IBSI defines them.
    threads, progress
        As for `segment`.

    Returns
    -------
    Measurements

    Raises
    ------
    ValueError
        If the shapes differ, or a label is no whole number.

    Examples
    --------
    >>> result = isopleth.measure([[7, 7, 0, 40]], image=[[1, 2, 5, 9]], ring=1)
    >>> result["label"], result["intensity_mean"], result["ring_pixels"]
    (array([ 7, 40]), array([1.5, 9. ]), array([1, 0]))
    """
    objects, pixels = labels_and_image(labels, image, nodata, channel_axis, axes)
    objects = as_image(objects, mask, spacing=spacing)
    if pixels is not None:
        pixels = as_image(pixels, mask, spacing=spacing)
    parts = _native.measure(objects, pixels, options)
    warn_of(parts["notices"])
    return Measurements(table_of(parts), parts["positive_share"], parts["notices"])
