from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from . import _native
from ._evaluate import EvaluateOptions, Evaluation, truth_maps
from ._image import Spacing, as_image
from ._keywords import with_keywords
from ._labels import labels_of
from ._model import Model
from ._notices import warn_of
from ._segment import SharedFitOptions

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class CompareOptions(SharedFitOptions, EvaluateOptions, total=False):
    methods: str | Sequence[str] | None
    runs: int | None
    k: int | None


class Trial(Evaluation):
    """How one method did: an `Evaluation` whose scores are means over the runs.

    Each score's standard deviation has its name and ``_sd``.

    Attributes
    ----------
    method : str
    error : str or None
        Why the method could not take the image; if so, there is nothing else.
    runs : int
    time, time_sd : float
        In seconds, from pixels to labels.
    labels : ndarray
    model : Model
        Those of the first run.
    """


@with_keywords(_native.compare_keywords)
def compare(
    image: ArrayLike,
    truth: ArrayLike | Sequence[ArrayLike] | None = None,
    *,
    report: str | os.PathLike[str] | None = None,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    spacing: Spacing | None = None,
    **options: Unpack[CompareOptions],
) -> dict[str, Trial]:
    """Segment an image with several methods, and score each.

    Parameters
    ----------
    image, mask, nodata, channel_axis, axes, spacing
        As for `segment`.
    truth, ignore, ignore_label, match, background, tolerance, no_boundaries
        As for `evaluate`.
    report : path, optional
        Write an HTML page with the pictures, charts and scores. Its name ends in ``.html``.
    methods : sequence of str, optional
        All of them by default.
    runs : int
        How often a method with a random start runs, with seeds from `seed` up.
    k, init
        As for `segment`, for the methods that take them.
    **options
        The other options of `fit`, for all methods.

    Returns
    -------
    dict of str to Trial
        By method.

    Examples
    --------
    >>> trials = isopleth.compare([[10, 12, 200, 202]], methods=["kmeans", "fcm"], k=2)
    >>> {method: trial.rmse for method, trial in trials.items()}
    {'kmeans': 1.0, 'fcm': 1.0}
    """
    if report is not None and not os.fspath(report).lower().endswith((".html", ".htm")):
        raise ValueError(f"report is {report}; name an .html file")
    pixels = as_image(image, mask, nodata, channel_axis, spacing, axes=axes)
    trials = {}
    for parts in _native.compare(pixels, truth_maps(truth, pixels), report, options):
        if parts["error"] is None:
            parts["labels"] = labels_of(parts["labels"], pixels)
            parts["model"] = Model(parts["model"])
        trials[parts["method"]] = Trial(parts)
    warn_of({notice: None for trial in trials.values() for notice in trial.get("notices", ())})
    return trials
