from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arrays, _native
from ._notices import warn_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

Spacing = float | Sequence[float] | str


@dataclass(eq=False, repr=False, slots=True)
class Image(np.lib.mixins.NDArrayOperatorsMixin):
    """Pixels with what their file says about them, as `read` gives them.

    NumPy takes it as an array. Indexing and arithmetic give plain arrays.

    Attributes
    ----------
    array : ndarray
        The values.
    axes : str
        A letter of ``"tzyxc"`` for each axis: time, depth, row, column, channel.
    mask : ndarray or None
        False where a pixel is left out. It has no channel axis.
    nodata : float or None
        Pixels with this value in any channel are left out.
    geometry : object or None
        The place in the world, which ``write(..., like=image)`` passes on.
    notices : tuple of str
        What was done to the values while reading.
    channel_names : tuple of str
        What the file calls each channel; empty if it names none.
    """

    array: NDArray[Any]
    axes: str
    mask: NDArray[Any] | None = None
    nodata: float | None = None
    geometry: Any = None
    notices: tuple[str, ...] = ()
    channel_names: tuple[str, ...] = ()
    # How the file reads as a mask: the pixel values that stand for 0, and whether it is a JPEG.
    _mask_zeros: Sequence[Sequence[float]] = ()
    _lossy: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.array.dtype

    @property
    def ndim(self) -> int:
        return self.array.ndim

    @property
    def pixel_shape(self) -> tuple[int, ...]:
        """The shape without the channel axis: that of labels and masks."""
        return _arrays.without_channels(self.array.shape, self.axes)

    @property
    def pixel_axes(self) -> str:
        """The axes of `pixel_shape`."""
        return self.axes.replace("c", "")

    @property
    def channel_axis(self) -> int | None:
        return self.axes.index("c") if "c" in self.axes else None

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The size of a pixel along (y, x) or (z, y, x), if it is known."""
        spacing = self.geometry and self.geometry.spacing
        return tuple(spacing[-_space_axes(self.axes) :]) if spacing else None

    @property
    def unit(self) -> str:
        """The unit of `spacing`, such as ``"mm"``; empty if it is unknown."""
        return str(self.geometry.unit) if self.geometry else ""

    @property
    def affine(self) -> NDArray[np.float64] | None:
        """From a voxel's (x, y, z, 1) to scanner coordinates (RAS), as in nibabel, if known."""
        rows = self.geometry and self.geometry.affine
        return np.array([*rows, [0, 0, 0, 1]]) if rows else None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.array, dtype, copy=copy) if copy else np.asarray(self.array, dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        def plain(values: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(each.array if isinstance(each, Image) else each for each in values)

        targets = options.get("out", ())
        if targets:
            options["out"] = plain(targets)
        result = getattr(ufunc, method)(*plain(inputs), **options)
        return targets[0] if len(targets) == 1 else result

    def __getattr__(self, name: str) -> Any:
        """The array's other attributes, such as `max` and `astype`."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an isopleth.Image has no attribute {name!r}")
        return getattr(self.array, name)

    def __getitem__(self, index: Any) -> Any:
        return self.array[index]

    def __len__(self) -> int:
        return len(self.array)

    def __repr__(self) -> str:
        return f"<isopleth.Image {self.shape} {self.dtype}, axes {self.axes}>"


def as_image(
    values: Any,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = None,
    spacing: Spacing | None = None,
    *,
    axes: str | None = None,
) -> Image:
    """Anything that users pass as an image, as C++'s `view_of` takes it.

    `axes` replaces those that the values declare, or that their shape implies.
    """
    if isinstance(values, Image):
        image = Image(_arrays.pixel_array(values.array), values.axes, values.mask, values.nodata)
        image.geometry, image.channel_names = values.geometry, values.channel_names
        if channel_axis is not None:
            _check_channel_axis(image, channel_axis)
        if axes not in (None, image.axes):
            raise ValueError(
                f"axes is {axes!r}, but the image was read with axes {image.axes}; give them to "
                "read, or pass image.array"
            )
    elif _arrays.is_picture(values) and axes is None:
        if getattr(values, "n_frames", 1) > 1 and values.tell() == 0:
            warn_of([f"Pillow shows only the first of {values.n_frames} pages; use isopleth.read"])
        colors, alpha = _arrays.split_picture(values)
        image = Image(_arrays.pixel_array(colors), "yxc"[: colors.ndim], alpha)
    else:
        array = _arrays.pixel_array(values)
        axes = _arrays.named_axes(values, array.shape, channel_axis, axes)
        image = Image(array, axes, _arrays.unmasked(values, axes), _arrays.declared_nodata(values))
        image.channel_names = _arrays.declared_channel_names(values, axes)

    if mask is not None:
        marks = marks_of(mask, image)
        image.mask = marks if image.mask is None else np.logical_and(marks, image.mask)
    if nodata is not None:
        if not isinstance(nodata, numbers.Real):
            raise TypeError(f"nodata takes a number, not {nodata!r}")
        image.nodata = float(nodata)
    if spacing is not None:
        image.geometry = geometry_with(spacing, image)
    return image


def as_labels(values: Any, like: Image | None = None) -> Image:
    """As `as_image`, for an array that has no channels. It takes the axes of `like` if it can."""
    if _arrays.is_picture(values) and _arrays.is_sheet(values):
        return Image(*_native.drawn_labels(Image(np.asarray(values.convert("RGBA")), "yxc")))
    if isinstance(values, Image) or _arrays.is_picture(values):
        return as_image(np.asarray(values) if getattr(values, "mode", "") == "P" else values)
    _arrays.refuse_non_arrays(values)
    shape = np.shape(values)
    if like is not None and shape == like.pixel_shape:
        return as_image(values, axes=like.pixel_axes)
    return as_image(values, axes=_arrays.axes_of((*shape, 1), -1)[:-1])


def _check_channel_axis(image: Image, channel_axis: int) -> None:
    if _arrays.axis_index(channel_axis, image.ndim) != image.channel_axis:
        raise ValueError(
            f"channel_axis is {channel_axis}, but the image was read with axes {image.axes}; "
            "leave channel_axis out, or pass image.array"
        )


def on_grid_of(image: Image, other: Image, name: str) -> Image:
    """`other`, reoriented if need be. The caller can say more about shapes that differ."""
    if image.geometry is None or other.geometry is None:
        return other
    if copy := _native.reoriented(as_image(other), image):
        array, axes, mask = copy
        return replace(other, array=array, axes=axes, mask=mask, geometry=image.geometry)
    same_shape = other.pixel_shape[-3:] == image.pixel_shape[-3:]
    if same_shape and (difference := _native.placement_difference(image, other)):
        raise ValueError(f"{name} is on another grid: {difference}")
    return other


def strokes_on(images: Sequence[Image], strokes: Sequence[Any]) -> list[Image | None]:
    """Each image's strokes on its grid, or None. The list is empty if none has any."""
    if all(own is None for own in strokes):
        return []
    return [
        None if own is None else on_grid_of(image, as_labels(own, image), "the strokes' image")
        for image, own in zip(images, strokes, strict=True)
    ]


def marks_of(mask: Any, image: Image) -> NDArray[Any]:
    """Where the mask is not 0, and is not left out itself."""
    if _arrays.is_picture(mask):
        mask = as_image(mask) if _arrays.has_gray_palette(mask) else as_labels(mask)
    if isinstance(mask, Image):
        mask = on_grid_of(image, mask, "the mask")
        counted = _nonzero_pixels(mask)
        if mask.mask is not None:
            counted = np.logical_and(counted, mask.mask)
        if mask.axes in ("yx", "yxc") and counted.shape != image.pixel_shape:
            marks = as_image(Image(counted, "yx", geometry=mask.geometry))
            if (nested := _native.nested_mask(marks, image)) is not None:
                counted = nested.reshape(image.pixel_shape)
        mask = counted
    elif hasattr(mask, "filled"):
        mask = mask.filled(0)
    return _arrays.mask_array(_arrays.without_single_band(mask), image.pixel_shape)


def _nonzero_pixels(mask: Image) -> NDArray[Any]:
    if mask._lossy:
        levels, notice = _native.black_and_white(mask)
        warn_of([notice])
        return np.asarray(levels != 0).reshape(mask.pixel_shape)
    axis = mask.channel_axis
    values = mask.array[..., None] if axis is None else np.moveaxis(mask.array, axis, -1)
    counted = np.isfinite(values) & (values != mask.nodata)
    for zero in mask._mask_zeros or [[0]]:
        counted &= values != np.asarray(zero[: values.shape[-1]], values.dtype)
    return np.asarray(counted.any(-1))


def _space_axes(axes: str) -> int:
    return sum(axis in "zyx" for axis in axes)


def geometry_with(spacing: Spacing, image: Image) -> Any:
    """The image's geometry, with another size of its pixels."""
    count = _space_axes(image.axes)
    numbers, unit = _native.parse_spacing(spacing) if isinstance(spacing, str) else (spacing, "")
    sizes = np.atleast_1d(numbers)
    if sizes.dtype.kind not in "uif":
        raise TypeError(f"spacing takes numbers, or a text such as '0.65um', not {spacing!r}")
    if sizes.shape not in ((1,), (count,)) or not all(0 < size < math.inf for size in sizes):
        raise ValueError(f"spacing is {spacing}; give one positive number, or {count}, as z, y, x")
    depth = image.shape[image.axes.index("z")] if "z" in image.axes else 1
    return _native.with_spacing(image, depth, sizes.astype(float).tolist(), unit)
