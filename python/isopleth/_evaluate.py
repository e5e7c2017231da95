from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from . import _native
from ._arrays import is_picture
from ._image import Image, Spacing, as_image, as_labels, on_grid_of
from ._keywords import RunOptions, with_keywords
from ._notices import warn_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class EvaluateOptions(RunOptions, total=False):
    ignore: float | Sequence[float] | None
    ignore_label: float | Sequence[float] | None
    match: str | None
    background: float | None
    tolerance: float | None
    no_boundaries: bool | None


def array_of_labels(values: Sequence[float]) -> NDArray[Any]:
    # NumPy would round a mix of small and huge integers to floats.
    huge = max(values, default=0) >= 2**63 and all(isinstance(v, int) and v >= 0 for v in values)
    return np.array(values, np.uint64 if huge else None)


class Evaluation(Mapping[str, Any]):
    """Scores by name: ``result["dice"]`` and ``result.dice`` are the same.

    A score that needs an image or a truth is absent without it, and NaN if no pixel counts.

    Attributes
    ----------
    pixels, excluded, k : int
        The pixels that count, those left out, and the number of labels.
    entropy : float
        Of the labels' shares, in bits.
    mse, rmse, mae, psnr, q, q_regions : float
        Of each pixel against the mean of its class in the image.
    ari, pri, vi, covering : float
        Against the truth, without matching.
    accuracy, kappa : float
        Against the truth, after matching.
    classes, support : ndarray
        The truth's values, ascending, and the pixels of each. Each label that found no class
        follows as one with a support of 0.
    precision, recall, dice, iou, box_iou, surface_dice : ndarray
        A score for each of `classes`. Their means are `mean_precision` and so on.
    hausdorff, hd95, volume_difference : ndarray
        Likewise, in `unit`.
    confusion : ndarray or None
        A row for each of `classes`, with its pixels that were labeled as each; None above 256.
    object_precision, object_recall, object_f1, panoptic_quality : float
        Of the objects, which match at an IoU above 0.5.
    true_objects, found_objects, matched_objects : int
        The counts behind those.
    matching : dict
        For one truth, the class of each label that has one.
    """

    def __init__(self, parts: Mapping[str, Any]) -> None:
        self._parts = dict(parts)
        if "classes" in parts:
            self._parts["classes"] = array_of_labels(parts["classes"])

    def __getitem__(self, name: str) -> Any:
        return self._parts[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._parts if not name.startswith("_"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._parts:
            raise AttributeError(f"there is no {name!r}; this result has {', '.join(self)}")
        return self._parts[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping) or set(self) != set(other):
            return False
        return all(
            np.array_equal(value, other[name], equal_nan=np.asarray(value).dtype.kind == "f")
            for name, value in self.items()
        )

    def __repr__(self) -> str:
        shown = ("method", "error", "k", "entropy", "q", "psnr", "accuracy", "mean_iou", "ari")
        values = {name: self[name] for name in shown if self.get(name) is not None}
        text = ", ".join(
            f"{n}={v:.4g}" if type(v) is float else f"{n}={v}" for n, v in values.items()
        )
        return f"<isopleth.{type(self).__name__} {text}>"


def label_map(values: Any, like: Image | None) -> Image:
    """Labels or a truth. With one more axis than the pixels of `like`, they are color-coded."""
    if isinstance(values, Image) and like is not None:
        values = on_grid_of(like, values, "a label map")
    plain = not isinstance(values, Image) and not is_picture(values)
    if plain and like is not None and np.shape(values)[:-1] == like.pixel_shape:
        return as_image(values, axes=like.pixel_axes + "c")
    return as_labels(values, like)


def truth_maps(truth: Any, like: Image) -> list[Image]:
    """A list is several truths, unless it is one truth written as nested lists."""
    if truth is None:
        return []
    if isinstance(truth, list | tuple):
        if len(truth) == 0:
            raise ValueError("truth is an empty list; pass None to score without a truth")
        if is_picture(truth[0]) or np.ndim(truth[0]) >= len(like.pixel_shape):
            return [label_map(each, like) for each in truth]
    return [label_map(truth, like)]


def with_gaps_as_zero(labels: Image) -> Image:
    """What a file leaves transparent is label 0, and not spared."""
    if labels.mask is None:
        return labels
    axis = labels.channel_axis
    shown = labels.mask if axis is None else np.expand_dims(labels.mask, axis)
    filled = copy.copy(labels)
    filled.array, filled.mask = labels.array * (shown != 0), None
    return filled


def labels_and_image(
    labels: Any, image: Any, nodata: float | None, channel_axis: int | None, axes: str | None
) -> tuple[Image, Image | None]:
    """Unless the axes are given, the labels' shape settles what the image's last axis is."""
    if image is None:
        if nodata is not None:
            raise ValueError("nodata is for the image, but there is none")
        return (as_labels(labels) if axes is None else as_image(labels, axes=axes)), None
    undeclared = channel_axis is None and axes is None
    if undeclared and not isinstance(image, Image) and not is_picture(image):
        like = as_labels(labels)
        if np.shape(image) == like.pixel_shape:
            axes = like.pixel_axes
        elif np.shape(image)[:-1] == like.pixel_shape:
            channel_axis = -1
    pixels = as_image(image, None, nodata, channel_axis, axes=axes)
    return label_map(labels, pixels), pixels


@with_keywords(_native.evaluate_keywords)
def evaluate(
    labels: ArrayLike,
    image: ArrayLike | None = None,
    truth: ArrayLike | Sequence[ArrayLike] | None = None,
    *,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    spacing: Spacing | None = None,
    **options: Unpack[EvaluateOptions],
) -> Evaluation:
    """Score any tool's labels against the image, against ground truth, or both.

    Labels are paired with the truth's classes by overlap, so their names do not matter. For a tool
    that knows the classes, pass ``match="none"``.

    Parameters
    ----------
    labels : array_like or Image
        Any type and values, in two or three dimensions.
    image : array_like or Image, optional
        What was segmented. Pixels that it leaves out do not count.
    truth : array_like, Image, or a list of them, optional
        One truth, or those of several raters. Read files with ``read(path, labels=True)``.
    mask : array_like, optional
        Pixels do not count where it is 0.
    nodata, channel_axis
        For the image, as for `segment`. A last axis that the labels lack holds channels.
    axes : str, optional
        As for `segment`: those of the image, or without one those of the labels.
    spacing : float or sequence of float, optional
        The size of a pixel along (y, x) or (z, y, x); by default that of an `Image`, or 1.
    ignore, ignore_label : float or sequence of float, optional
        Leave out the pixels with these values in the truth, or in the labels.
    match : str
        How labels are paired with the truth's classes: "one" to one, with the largest total
        overlap; "many", each with the class that it overlaps most, which gives an upper bound; or
        "none", by value.
    background : float, optional
        The truth's class that is no object. It is left out of the means. Without it, 0 is no
        object, but is in the means.
    tolerance : float, optional
        How far apart surfaces may be for `surface_dice`; by default a pixel's longest side.
    no_boundaries : bool
        Skip `hausdorff`, `hd95` and `surface_dice`, which take most of the time on speckle.
    threads, progress
        As for `segment`.

    Returns
    -------
    Evaluation

    Raises
    ------
    ValueError
        If the shapes differ.

    Examples
    --------
    >>> result = isopleth.evaluate([[5, 5, 5, 9]], image=[[1, 2, 3, 7]], truth=[[0, 0, 1, 1]])
    >>> result.accuracy, result["iou"].round(2), result.mse
    (0.75, array([0.67, 0.5 ]), 0.5)
    """
    scored, pixels = labels_and_image(labels, image, nodata, channel_axis, axes)
    truths = truth_maps(truth, scored)
    if truths and (isinstance(labels, Image) or is_picture(labels)):
        scored = with_gaps_as_zero(scored)
    scored = as_image(scored, mask, spacing=spacing)
    result = Evaluation(_native.evaluate(scored, pixels, truths, options))
    warn_of(result.notices)
    return result


def pool(evaluations: Iterable[Evaluation]) -> Evaluation:
    """The scores of a set of images.

    Scores that rest on counts of pixels or objects come from their sums over the images. The others
    are means over the images, as in the Berkeley benchmark.

    Parameters
    ----------
    evaluations : iterable of Evaluation
        From `evaluate`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> pairs = [([1, 2], [1, 2]), ([1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 2, 2])]
    >>> isopleth.pool(isopleth.evaluate(labels, truth=truth) for labels, truth in pairs).accuracy
    0.75
    """
    results = list(evaluations)
    if not all(isinstance(each, Evaluation) and "pixels" in each for each in results):
        raise TypeError("pool takes a list of results of isopleth.evaluate")
    return Evaluation(_native.pool([each._parts for each in results]))
