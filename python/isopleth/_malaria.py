from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from . import _native
from ._image import Image, as_image
from ._keywords import RunOptions, with_keywords
from ._labels import labels_of
from ._notices import warn_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

CELL_FIELDS = [
    ("x", float),
    ("y", float),
    ("radius", float),
    ("infected", bool),
    ("score", float),
    ("parasite_share", float),
    ("stage", "U5"),
]


class MalariaOptions(RunOptions, total=False):
    cropped: bool | None
    method: str | None


@dataclass(frozen=True, slots=True)
class InfectionCount:
    """The counts of one field or several. Add them with `+`."""

    cell_count: int = 0
    infected_count: int = 0

    @property
    def parasitemia(self) -> float:
        """The infected share of the cells, from 0 to 1; NaN without cells."""
        return self.infected_count / self.cell_count if self.cell_count else np.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval of that. It covers sampling error, not misjudged cells."""
        low, high = _native.parasitemia_interval(self.cell_count, self.infected_count)
        return low, high

    def __add__(self, other: InfectionCount) -> InfectionCount:
        return InfectionCount(
            self.cell_count + other.cell_count, self.infected_count + other.infected_count
        )


@dataclass(frozen=True, eq=False, repr=False, slots=True, kw_only=True)
class Smear(InfectionCount):
    """The result of `malaria`: the counts of an `InfectionCount`, and each cell.

    Attributes
    ----------
    cells : recarray
        From top to bottom, with the fields x (the column), y, radius, infected, score,
        parasite_share and stage. A score of 1 or more means infected; it is no probability. The
        share of the cell that its parasite covers is from 0 to 1. The stage is "ring", "later", or
        empty.
    labels : ndarray
        n on `cells[n - 1]`, and 0 elsewhere.
    parasites : ndarray
        Likewise, n on the parasite of `cells[n - 1]`.
    set_aside : int
        White cells, clumps of platelets and debris of a cell's size, which are not counted.
    white_cells : int
        The white cells among those.
    notices : tuple of str
        Why the count may be off. Each was also given as a `Notice` warning.
    """

    cells: np.recarray[Any, Any]
    labels: NDArray[Any]
    parasites: NDArray[Any]
    set_aside: int
    white_cells: int
    notices: tuple[str, ...]

    def with_flags(self, infected: ArrayLike) -> Smear:
        """A copy in which these cells are the infected ones, given one boolean for each cell.

        The counts, the parasitemia and its interval follow, and the scores stay. A cell that is no
        longer flagged loses its parasite and stage; one that is newly flagged has neither.
        """
        flags = np.asarray(infected)
        if flags.shape != self.cells.shape or not np.isin(flags, (0, 1)).all():
            raise ValueError(f"infected must hold one boolean for each of {self.cell_count} cells")
        cells = self.cells.copy()
        cells.infected = flags
        cells.parasite_share[~cells.infected] = 0
        cells.stage[~cells.infected] = ""
        parasites = self.parasites.copy()
        parasites[~np.append(False, cells.infected)[parasites]] = 0
        return replace(self, infected_count=int(flags.sum()), cells=cells, parasites=parasites)

    def __repr__(self) -> str:
        return f"<isopleth.Smear with {self.infected_count} of {self.cell_count} cells flagged>"


@with_keywords(_native.malaria_keywords)
def malaria(
    image: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    **options: Unpack[MalariaOptions],
) -> Smear:
    """Count the red cells of a stained thin blood smear, and those infected with malaria.

    For research, not for diagnosis. Magnification, stain and lighting are measured in the image.

    Parameters
    ----------
    image : array_like or Image
        A picture in RGB order. A fourth channel is ignored.
    mask : array_like, optional
        Pixels are outside the field of view where it is 0.
    nodata : float, optional
        So are pixels with this value in any channel.
    axes : str, optional
        As for `segment`.
    channel_axis : int, optional
        The axis that holds the colors. A smear is never a volume, so by default it is the last.
    cropped : bool
        The image shows one cell, not a field of them.
    method : str
        "kmeans" or "fcm". It clusters colors into slide, hemoglobin, parasite stain and pigment.
    threads, progress
        As for `segment`.

    Returns
    -------
    Smear

    Raises
    ------
    ValueError
        With the reason, if the image is no thin smear.

    Examples
    --------
    Twenty pink cells, of which the first holds a purple dot:

    >>> y, x = np.mgrid[:240, :300]
    >>> field = np.full((240, 300, 3), 235, np.uint8)
    >>> field[np.hypot(y % 60 - 30, x % 60 - 30) < 22] = (215, 150, 175)
    >>> field[np.hypot(y - 25, x - 35) < 3] = (130, 40, 150)
    >>> smear = isopleth.malaria(field)
    >>> smear.cell_count, smear.infected_count, smear.parasitemia
    (20, 1, 0.05)
    >>> np.round((smear + smear).interval, 3)
    array([0.014, 0.165])
    """
    # An `Image` and an xarray name their own axes.
    named = channel_axis is not None or axes is not None or isinstance(image, Image)
    if not (named or hasattr(image, "coords")) and getattr(image, "shape", ())[2:] in ((3,), (4,)):
        channel_axis = -1
    pixels = as_image(image, mask, nodata, channel_axis, axes=axes)
    rows, labels, parasites, set_aside, white_cells, notices = _native.malaria(pixels, options)
    warn_of(notices)
    cells = np.array(rows, CELL_FIELDS).view(np.recarray)
    return Smear(
        len(cells),
        int(cells.infected.sum()),
        cells=cells,
        labels=labels_of(labels, pixels),
        parasites=labels_of(parasites, pixels),
        set_aside=set_aside,
        white_cells=white_cells,
        notices=notices,
    )
