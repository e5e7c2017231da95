from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np

from . import _native
from ._arrays import is_lazy
from ._image import Spacing, as_image, strokes_on
from ._keywords import RunOptions, with_keywords
from ._labels import HoldsLabels
from ._model import Model, native_model, segment_parts
from ._notices import warn_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class SharedFitOptions(RunOptions, total=False):
    init: str | None
    seed: int | None
    fuzziness: float | None
    alpha: float | None
    bandwidth: float | None
    channels: int | Sequence[int] | None
    gray: bool | None
    range: Sequence[float] | None
    normalize: str | None
    color_space: str | None
    stretch: bool | None
    median: int | None
    smooth: bool | None
    bias_field: bool | None
    keep_shading: bool | None


class FitOptions(SharedFitOptions, total=False):
    method: str | None
    centers: ArrayLike | None
    thresholds: ArrayLike | None


class ModelOptions(FitOptions, total=False):
    min_pixels: int | None
    texture: bool | None


class SegmentOptions(ModelOptions, total=False):
    memberships: bool | None
    fractions: bool | None
    field: bool | None


@dataclass(eq=False, repr=False, slots=True)
class Segmentation(HoldsLabels):
    """The result of `segment`. A notebook shows its labels as a picture.

    Attributes
    ----------
    labels : ndarray
        From 1 to k, dark to bright, and 0 where a pixel is left out. The shape is the image's
        without its channel axis; the type is uint8, or uint16 for more than 255 classes.
    model : Model
        The classes, to be applied to other images.
    centers : ndarray
        A row for each class and a column for each channel, in the image's units: the model's, or
        with `smooth` or `bias_field` the means of the final classes without the field.
    counts : ndarray
        The pixels in each class.
    excluded : int
        The pixels that are left out.
    sse : float
        The sum of squared distances between the pixels and their centers.
    memberships, fractions : ndarray or None
        On request, float32 with a last axis of length k.
    field : ndarray or None
        On request, the gain as float32, with a last axis of channels if several are clustered.
    black_levels : ndarray or None
        With it, a row for each time point and a column for each channel, mostly 0. A value without
        the field is ``black + (value - black) / field``.
    sizes : ndarray or None
        The area or volume of each class, if the spacing is known.
    size_unit : str
        Their unit, such as ``"mm^3"``; empty if the spacing has none.
    """

    labels: NDArray[Any]
    model: Model
    centers: NDArray[np.float64]
    counts: NDArray[np.int64]
    excluded: int
    sse: float
    memberships: NDArray[np.float32] | None = None
    field: NDArray[np.float32] | None = None
    black_levels: NDArray[np.float64] | None = None
    sizes: NDArray[np.float64] | None = None
    size_unit: str = ""
    fractions: NDArray[np.float32] | None = None

    @property
    def method(self) -> str:
        """The method that found the classes."""
        return self.model.method

    @property
    def k(self) -> int:
        """The number of classes."""
        return self.model.k

    @property
    def thresholds(self) -> NDArray[np.float64]:
        """For one channel, the highest value of each class but the last. Empty for several."""
        return self.model.thresholds

    @property
    def basis(self) -> str:
        """What the number of classes rests on, if it was found."""
        return self.model.basis

    @property
    def runner_up(self) -> int | None:
        """Another number of classes that suits almost as well, if the choice was close."""
        return self.model.runner_up

    @property
    def notices(self) -> tuple[str, ...]:
        """What may be unexpected. Each was also given as a `Notice` warning."""
        return self.model.notices

    def __repr__(self) -> str:
        return f"<isopleth.Segmentation of {self.labels.shape} by {self.method}, k={self.k}>"


@with_keywords(_native.segment_keywords)
def segment(
    image: ArrayLike,
    k: int | None = None,
    *,
    model: Model | None = None,
    strokes: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    spacing: Spacing | None = None,
    **options: Unpack[SegmentOptions],
) -> Segmentation:
    """Find the classes of an image or volume, and label its pixels.

    The same input and options give the same bytes. None stands for any option's default.

    Parameters
    ----------
    image : array_like or Image
        Up to four axes (t, z, y, x) and one of channels, with any strides. Masked values, NaN and
        infinity are left out. A Dask array is fitted at once, and gives lazy labels and counts.
    k : int, optional
        The number of classes. Without it, it is found.
    model : Model, optional
        Apply these classes instead of fitting. The model fixes the fitting options.
    strokes : array_like, optional
        Painted examples in the shape of the labels: class numbers, and 0 where nothing is painted.
        The labels keep those numbers, and k is the highest.
    mask : array_like, optional
        Pixels are left out where it is 0. It has the shape of the labels, a time point or a slice.
    nodata : float, optional
        Pixels with this value in any channel are left out.
    channel_axis : int, optional
        The axis that holds channels: -1 for most color images.
    axes : str, optional
        Or a letter of ``"tzyxc"`` for each axis, such as ``"cyx"`` or ``"tyx"``.
    spacing : float, sequence of float or str, optional
        The size of a pixel along (y, x) or (z, y, x); as a text with a unit: ``"0.65um"``.
    method : str, optional
        "modes" by default, "kmeans" with `k`, and "lloyd" with `init` or `centers`. With `k` and
        `smooth`, `bias_field` or `texture`, it is "gmm". The others are "fcm", "frfcm", "kfcm",
        "pcm", "khm", "meanshift", "kmedoids", "kmeans++", "ikm", "hbk", "subtractive", "akm" and
        "makm".
    init : str, optional
        The start of "lloyd", "gmm", "kmedoids", or "fcm" and its relatives: "random", "kmeans++",
        "ikm", "hbk" or "subtractive".
    centers : array_like, optional
        Their start outright, with a row for each class.
    seed : int
        For random starts.
    fuzziness : float
        The exponent of "fcm", "frfcm", "kfcm" and "pcm", above 1.
    alpha : float
        The divisor of the peak window of "ikm".
    bandwidth : float, optional
        The radius of the window of "meanshift". Without it, it is found.
    thresholds : sequence of float, optional
        In place of a method, for one channel: the highest value of each class but the last.
    channels : int or sequence of int, optional
        The channels to use, from 0.
    gray : bool
        Cluster the luma of three channels in RGB order, or the mean of any other number.
    range : (float, float), optional
        The lowest and the highest value. Other pixels are left out.
    normalize : str, optional
        "bands" takes z-scores of each channel, "images" those of each image, and "spectra" gives
        each pixel a length of 1. With the last two, centers and thresholds are in those units.
    color_space : str
        "rgb" takes the channels as they are; "lab" converts sRGB to CIE Lab.
    stretch : bool
        Stretch the middle of the range before clustering.
    median : int
        The side of a median filter on the labels: odd, and 1 for none.
    min_pixels : int
        Patches of fewer pixels join their largest neighbor.
    texture : bool
        Cluster local texture as well as value.
    smooth : bool
        Let neighbors decide where noise leaves a pixel in doubt. A clean image is not smoothed.
    bias_field : bool
        First remove a smooth field of gain, as from an MRI coil or uneven light.
    field : bool
        Also give that field.
    keep_shading : bool
        Leave uneven light in. Otherwise "modes" removes it where it hides the classes.
    memberships : bool
        Also give each pixel's membership in each class. Needs "gmm", or "fcm" or a relative.
    fractions : bool
        Also give each class's share of each pixel: the partial volumes.
    threads : int, optional
        The most threads to use; by default one for each core.
    progress : callable, optional
        Called now and then with the share done, rising to 1. Raise in it to stop the call.

    Returns
    -------
    Segmentation

    Raises
    ------
    ValueError
        If an option is out of range or does not suit the image, or if the last axis has length 3
        or 4 and `channel_axis` does not say what it holds.

    Examples
    --------
    >>> result = isopleth.segment(np.array([[10, 12, 100, 200, 202]], np.uint8), k=3)
    >>> result.labels
    array([[1, 1, 2, 3, 3]], dtype=uint8)
    >>> result.centers.ravel(), result.counts, result.sse
    (array([ 11., 100., 201.]), array([2, 1, 2]), 4.0)
    """
    given = native_model(model)
    parts = segment_parts(
        image, given, mask, nodata, channel_axis, axes, spacing, {"k": k, **options}, strokes
    )
    warn_of(parts["model"].notices)
    return Segmentation(**parts)


@with_keywords(_native.fit_keywords)
def fit(
    images: Iterable[ArrayLike] | ArrayLike,
    k: int | None = None,
    *,
    strokes: Sequence[ArrayLike | None] | ArrayLike | None = None,
    mask: Sequence[ArrayLike | None] | ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    spacing: Spacing | None = None,
    **options: Unpack[ModelOptions],
) -> Model:
    """Find one set of classes for all the images, so that a label means the same in each.

    Parameters
    ----------
    images : iterable of array_like, or one array
        They may differ in shape and type. Their order does not matter.
    k : int, optional
        The number of classes. Without it, it is found.
    strokes : list of arrays, optional
        Painted examples as for `segment`: an array or None for each image.
    mask : array or list of arrays, optional
        One mask for all images, or a list with a mask or None for each.
    spacing : float or sequence of float, optional
        The size of a pixel in all images; by default that of the first.
    nodata, channel_axis, axes, **options
        As for `segment`.

    Returns
    -------
    Model

    Examples
    --------
    >>> first, second = np.array([[10, 100, 200]]), np.array([[10, 200]])
    >>> isopleth.fit([first, second], k=3).predict(second)
    array([[1, 3]], dtype=uint8)
    """
    single = isinstance(images, str) or hasattr(images, "shape") or not hasattr(images, "__iter__")
    listed: list[Any] = [images] if single else list(cast("Iterable[Any]", images))
    members = list(zip(listed, _for_each(listed, mask, "mask"), strict=True))
    if not (strokes is None or isinstance(strokes, list | tuple)) and len(listed) > 1:
        raise ValueError("strokes takes a list, with an array or None for each image")
    painted = _for_each(listed, strokes, "strokes")
    if strokes is not None and all(own is None for own in painted):
        raise ValueError("strokes holds only None; paint an image, or leave strokes out")
    study = [(each, own, nodata, channel_axis) for each, own in members]
    if channel_axis is not None and any(getattr(each, "ndim", 0) == 3 for each, _ in members):
        # Beside images with channels, one with two axes is gray.
        for place, (each, own) in enumerate(members):
            if getattr(each, "ndim", 0) == 2:
                study[place] = (each, own, nodata, None)
    if any(is_lazy(each) for each, *_ in study):
        from . import _dask

        chunked = [
            _dask.ChunkedImage(*each, axes, spacing, options.get("threads")) for each in study
        ]
        model = Model(_dask.fit(chunked, painted, {"k": k, **options}))
    else:
        pixels = [as_image(*each, spacing, axes=axes) for each in study]
        model = Model(_native.fit(pixels, strokes_on(pixels, painted), {"k": k, **options}))
    warn_of(model.notices)
    return model


def _for_each(images: list[Any], given: Any, name: str) -> list[Any]:
    """From one value for all images, or a list with one for each."""
    if not isinstance(given, list | tuple):
        return [given] * len(images)
    if len(given) != len(images):
        raise ValueError(f"{name} is a list of {len(given)}, but there are {len(images)} images")
    return list(given)
