"""Label arrays: their shape, their picture, and how `write` knows them."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._image import Image, as_labels

if TYPE_CHECKING:
    from numpy.typing import NDArray

LONGEST_PICTURE_SIDE = 1024

# Labels stay plain arrays, so what they are is kept here, by the array that owns their memory.
_owners: weakref.WeakValueDictionary[int, NDArray[Any]] = weakref.WeakValueDictionary()


def _owner_of(array: NDArray[Any]) -> NDArray[Any]:
    return array.base if isinstance(array.base, np.ndarray) else array


def mark_as_labels(labels: NDArray[Any]) -> None:
    owner = _owner_of(labels)
    _owners[id(owner)] = owner


def labels_of(labels: NDArray[Any], image: Image) -> NDArray[Any]:
    """Labels from C++, in the shape of their image."""
    mark_as_labels(labels)
    return labels.reshape(image.pixel_shape)


class HoldsLabels:
    """A base for results: a notebook shows their `labels`, which stay such through a pickle."""

    __slots__ = ()
    labels: NDArray[Any]

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        for name, value in state[1].items():
            setattr(self, name, value)
        if isinstance(self.labels, np.ndarray):
            mark_as_labels(self.labels)

    def _repr_png_(self) -> bytes | None:
        return label_picture(self.labels)


def are_labels(array: NDArray[Any]) -> bool:
    return id(_owner_of(array)) in _owners


def label_picture(labels: NDArray[Any]) -> bytes | None:
    """A PNG for `_repr_png_`: the labels in their colors, or a volume's middle slices."""
    import pathlib
    import tempfile

    if not isinstance(labels, np.ndarray) or labels.size == 0:
        return None
    step = -(-max(labels.shape) // LONGEST_PICTURE_SIDE)
    slices = _native.middle_slices(as_labels(labels[(slice(None, None, step),) * labels.ndim]))
    # More labels than a palette holds share its colors.
    colors = np.where(slices > 0, (slices.astype(np.int64) - 1) % 255 + 1, 0).astype(np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "labels.png")
        _native.stage(path, as_labels(colors), {"labels": True}).commit()
        return path.read_bytes()
