"""What users pass as pixels, masks and axes, brought into the form that C++ reads in place."""

from __future__ import annotations

import operator
import os
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

PIXEL_AXES = "tzyx"
# What xarray's users call these dimensions.
CHANNEL_DIMS = ("band", "bands", "c", "channel", "channels", "rgb", "variable", "wavelength")
TIME_DIMS = ("frame", "t", "time")
# More rows than this, of 3 or 4 values each, look like a list of colors.
MOST_ROWS_OF_NARROW_IMAGE = 16


def is_lazy(values: Any) -> bool:
    """True for a Dask array, and for an xarray object that holds one."""
    return hasattr(values, "__dask_graph__") and values.__dask_graph__() is not None


def is_picture(values: Any) -> bool:
    """True for a Pillow image."""
    return hasattr(values, "getbands")


def pixel_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which C++ reads such values."""
    if dtype.kind not in "buif":
        raise TypeError(f"pixels must be booleans, integers or floats, not {dtype}")
    if dtype.char in "eg":
        return np.dtype(np.float32 if dtype.char == "e" else np.float64)
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def refuse_non_arrays(values: Any) -> None:
    """Names the remedy for what is often passed in place of an array."""
    if isinstance(values, str | bytes | os.PathLike):
        raise TypeError(f"an array is needed; open the file with isopleth.read({values!r})")
    if hasattr(type(values), "labels") and not hasattr(values, "shape"):
        raise TypeError(f"an array is needed, not {values!r}; pass its .labels")


def pixel_array(values: Any) -> NDArray[Any]:
    """A copy is made only of lists, and of types that C++ lacks."""
    if type(values) is not np.ndarray:
        refuse_non_arrays(values)
        only_dlpack = hasattr(values, "__dlpack__") and not hasattr(values, "__array__")
        values = np.from_dlpack(values) if only_dlpack else np.asarray(values)
    array: NDArray[Any] = values.astype(pixel_type(values.dtype), copy=False)
    return array


def axes_of(shape: tuple[int, ...], channel_axis: int | None) -> str:
    """A letter of "tzyxc" for each axis."""
    count = len(shape) - (channel_axis is not None)
    if not 1 <= count <= len(PIXEL_AXES):
        raise ValueError(
            f"the array has shape {shape}, but an image has 1 to 4 axes (t, z, y, x) "
            "beside the one that channel_axis names"
        )
    axes = PIXEL_AXES[-count:]
    if channel_axis is not None:
        index = axis_index(channel_axis, len(shape))
        return f"{axes[:index]}c{axes[index:]}"
    if shape[-1] in (3, 4) and (count > 2 or (count == 2 and shape[0] > MOST_ROWS_OF_NARROW_IMAGE)):
        raise ValueError(
            f"an array of shape {shape} is ambiguous: pass channel_axis=-1 if its last axis holds "
            "channels such as RGB; if it is gray, pass array[..., None] with channel_axis=-1"
        )
    return axes


def named_axes(
    values: Any, shape: tuple[int, ...], channel_axis: int | None, axes: str | None
) -> str:
    """The `axes` that the user gives, or those that an xarray's dims or else the shape imply."""
    if axes is not None:
        return checked_axes(axes, shape, channel_axis)
    dims = _dims_of(values)
    if channel_axis is None and len(dims) > 2:
        channel_axis = next((i for i, dim in enumerate(dims) if dim in CHANNEL_DIMS), None)
    if channel_axis is None and dims[-1:] == ["x"]:
        axes = axes_of((*shape, 1), -1)[:-1]
    else:
        axes = axes_of(shape, channel_axis)
    if dims and "t" not in axes and "z" in axes and dims[axes.index("z")] in TIME_DIMS:
        return axes.replace("z", "t")
    return axes


def checked_axes(axes: str, shape: tuple[int, ...], channel_axis: int | None) -> str:
    if not isinstance(axes, str):
        raise TypeError(f"axes takes letters such as 'zyx', not {axes!r}")
    if len(axes) != len(shape) or axes.count("c") > 1:
        raise ValueError(f"axes is {axes!r}; give one letter for each axis of the shape {shape}")
    if axes.replace("c", "") not in ("x", "yx", "zyx", "tyx", "tzyx"):
        raise ValueError(
            f"axes is {axes!r}; beside c they must be yx, zyx, tyx or tzyx, so transpose the array"
        )
    if channel_axis is not None and axis_index(channel_axis, len(shape)) != axes.find("c"):
        raise ValueError(f"channel_axis is {channel_axis}, but axes is {axes!r}; give one of them")
    return axes


def _dims_of(values: Any) -> list[str]:
    return [str(dim).lower() for dim in values.dims] if hasattr(values, "coords") else []


def declared_nodata(values: Any) -> float | None:
    """The fill value of an xarray, under the names that rioxarray and netCDF give it."""
    attributes = values.attrs if hasattr(values, "coords") else {}
    for name in "_FillValue", "missing_value", "nodata", "nodatavals":
        fill = np.ravel(attributes.get(name, ()))
        if fill.size > 0 and fill.dtype.kind in "uif":
            return float(fill[0])
    return None


def declared_channel_names(values: Any, axes: str) -> tuple[str, ...]:
    """The texts along an xarray's channel dimension."""
    if "c" not in axes or not hasattr(values, "coords"):
        return ()
    names = np.asarray(values[values.dims[axes.index("c")]]).tolist()
    return tuple(names) if all(isinstance(name, str) for name in names) else ()


def without_single_band(mask: Any) -> Any:
    """rioxarray gives even a mask a dimension of bands."""
    dims = _dims_of(mask)
    return mask[0] if len(dims) > 2 and dims[0] in CHANNEL_DIMS and len(mask) == 1 else mask


def axis_index(channel_axis: int, ndim: int) -> int:
    if isinstance(channel_axis, bool) or not hasattr(channel_axis, "__index__"):
        raise TypeError(f"channel_axis takes an integer, not {channel_axis!r}")
    if not -ndim <= channel_axis < ndim:
        raise ValueError(f"channel_axis is {channel_axis}, but the array has {ndim} axes")
    return operator.index(channel_axis) % ndim


def without_channels(lengths: tuple[Any, ...], axes: str) -> tuple[Any, ...]:
    index = axes.find("c")
    return lengths if index < 0 else lengths[:index] + lengths[index + 1 :]


def check_mask_shape(found: tuple[int, ...], shape: tuple[int, ...]) -> None:
    """A mask has the shape of the labels, of one time point or of one slice."""
    if found != shape and (len(found) < 2 or found != shape[-len(found) :]):
        raise ValueError(f"the mask has shape {found}, but the image's pixels have {shape}")


def mask_array(values: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    """One byte for each pixel, 0 where it is left out."""
    mask = pixel_array(values)
    check_mask_shape(mask.shape, shape)
    if mask.dtype.kind == "f":
        mask = (mask != 0) & np.isfinite(mask)
    elif mask.itemsize > 1:
        mask = mask != 0
    return mask if mask.shape == shape else np.broadcast_to(mask, shape)


def unmasked(values: Any, axes: str) -> NDArray[np.bool_] | None:
    """The pixels of a masked array that have all their channels; None for any other array."""
    hidden = getattr(values, "mask", None) if isinstance(values, np.ndarray) else None
    if hidden is None or not hidden.any():
        return None
    shown: NDArray[np.bool_] = ~(hidden.any(axes.index("c")) if "c" in axes else hidden)
    return shown


def is_sheet(picture: Any) -> bool:
    """True if a Pillow image has 8-bit grays or colors, and transparency."""
    keyed = picture.mode in ("L", "RGB") and "transparency" in picture.info
    return keyed or picture.mode in ("LA", "RGBA")


def split_picture(picture: Any) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """The colors and the alpha of a Pillow image."""
    if picture.mode not in ("1", "L", "LA", "I", "F", "RGB") and not picture.mode.startswith("I;"):
        picture = picture.convert("RGBA")
    values = np.asarray(picture)
    if picture.mode == "LA":
        return values[..., 0], values[..., 1]
    if picture.mode == "RGBA":
        return values[..., :3], values[..., 3]
    clear = picture.info.get("transparency")
    if clear is None:
        return values, None
    shown = values != (bool(clear) if picture.mode == "1" else np.asarray(clear))
    return values, shown.any(-1) if picture.mode == "RGB" else shown


def has_gray_palette(picture: Any) -> bool:
    """True if a Pillow image uses only grays of its palette, with black among them."""
    if picture.mode != "P":
        return False
    colors = {color for _, color in picture.convert("RGBA").getcolors()}
    shown = {color[:3] for color in colors if color[3] > 0}
    # Black on a clear sheet is the drawing, not its background.
    if len(shown) == 1 < len(colors):
        return False
    return (0, 0, 0) in shown and all(len(set(color)) == 1 for color in shown)
