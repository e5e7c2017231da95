"""The tables of Khan et al. (2017) and Debelee et al. (2019), each published figure beside ours."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import isopleth
from bench.harness import Table

IMAGES = [
    "mri.tif",
    "bag.png",
    "cameraman.tif",
    "coins.png",
    "moon.tif",
    "pout.tif",
    "glass.png",
    "AT3_1m4_01.tif",
    "lena_gray.tif",
]

# The published figures, in the order of IMAGES. A dash stands where the paper has none.
KHAN = {
    "k": {"ikm": "2 2 4 3 2 8 5 3 4", "hbk": "2 3 2 2 2 5 4 2 6"},
    "q": {
        "ikm": "0.001 0.02 0.004 0.006 0.06 0.0003 0.005 0.01 0.01",
        "hbk": "0.34 0.43 1.23 1.31 3.67 0.12 0.20 4.47 0.40",
        "subtractive": "0.001 0.02 0.005 0.006 0.06 0.0009 0.004 0.01 0.02",
        "fcm": "0.001 0.02 0.004 0.006 0.07 0.0003 0.006 0.01 0.04",
        "kmedoids": "0.0007 0.02 0.004 0.006 0.04 0.0003 0.006 0.01 0.04",
    },
    "time": {
        "ikm": "0.19 0.46 0.81 0.81 1.66 1.29 0.76 16.30 3.06",
        "hbk": "0.23 0.62 0.68 0.70 1.79 1.14 0.69 2.77 3.58",
        "subtractive": "2.54 17.36 31.98 39.84 358.78 37.44 20.53 1181.10 731.18",
        "fcm": "0.29 0.76 1.83 1.61 2.99 3.71 1.80 55 7.19",
        "kmedoids": "2.35 11.83 11.98 17.83 416.39 9.43 6.99 286.50 160",
    },
}
DEBELEE = {
    "k": {
        "subtractive": "2 4 3 2 2 2 5 1 4",
        "akm": "3 5 4 4 4 3 3 5 3",
        "makm": "3 4 4 3 4 4 3 5 3",
    },
    "q": {
        "kmeans++": "0.40 0.44 0.39 0.26 0.25 0.28 0.55 0.53 0.42",
        "hbk": "1.06 0.50 0.44 0.54 0.87 0.35 0.46 0.36 0.35",
        "fcm": "0.87 0.39 0.48 0.42 0.60 0.40 0.44 0.49 0.48",
        "subtractive": "0.31 0.13 0.70 0.13 0.06 0.29 0.62 0.50 0.39",
        "akm": "0.21 0.07 0.02 0.13 0.01 0.20 0.15 - -",
        "makm": "0.20 0.12 0.05 0.13 0.01 0.03 0.14 0.04 0.06",
    },
    "rmse": {
        "kmeans++": "1.14 1.27 1.63 1.54 0.86 1.81 1.51 0.83 1.00",
        "hbk": "1.14 1.27 1.62 1.54 0.86 1.79 1.51 0.83 1.00",
        "fcm": "0.88 1.13 1.44 1.47 0.91 1.91 1.62 0.82 1.10",
        "subtractive": "0.91 1.36 1.63 1.50 0.76 1.77 1.77 0.74 1.12",
        "akm": "1.03 1.29 1.47 1.61 0.88 1.50 1.44 - -",
        "makm": "1.03 0.90 1.10 1.31 0.86 1.48 1.37 0.69 0.84",
    },
    "time": {
        "kmeans++": "0.01 0.08 0.04 0.09 0.20 0.02 0.02 0.34 0.21",
        "hbk": "0.02 0.09 0.09 0.11 0.26 0.09 0.07 0.42 0.34",
        "fcm": "0.02 0.06 0.08 0.08 0.20 0.06 0.05 0.33 0.27",
        "subtractive": "5.00 33.70 62.77 75.90 1025.01 74.03 39.44 2846.45 2074.85",
        "akm": "0.003 0.012 0.0116 0.015 0.041 0.015 0.012 - -",
        "makm": "0.004 0.018 0.016 0.022 0.042 0.015 0.011 0.14 0.12",
    },
}
DEBELEE_K = {"kmeans++": 3, "hbk": 3, "fcm": 4}
DEBELEE_VOC_IOU = {"akm": "0.70", "fcm": "0.59", "kmeans++": "0.61", "makm": "0.77"}
VOC_VOID = 255

Trials = dict[str, isopleth.Trial]


def trial(image: Any, method: str, **options: Any) -> isopleth.Trial:
    return isopleth.compare(image, methods=method, gray=True, **options)[method]


def khan_trials(image: isopleth.Image) -> Trials:
    """Subtractive clustering gets the k of ikm; fcm and kmedoids start from its peaks."""
    trials = {method: trial(image, method) for method in ("ikm", "hbk")}
    trials["subtractive"] = trial(image, "subtractive", k=trials["ikm"].k)
    return trials | {method: trial(image, method, init="ikm") for method in ("fcm", "kmedoids")}


def debelee_trials(image: isopleth.Image) -> Trials:
    trials = {method: trial(image, method, k=DEBELEE_K.get(method)) for method in DEBELEE["q"]}
    return trials | {"kmeans, k of makm": trial(image, "kmeans", k=trials["makm"].k)}


def beside(
    title: str, published: dict[str, str], ours: list[Trials], text: Callable[[Any], str]
) -> None:
    print(f"\n{title}: published / ours")
    table = Table("image", *published)
    for place, (name, trials) in enumerate(zip(IMAGES, ours, strict=True)):
        cells = [
            f"{figures.split()[place] + ' / ' if figures else ''}{text(trials[method])}"
            for method, figures in published.items()
        ]
        table.row(Path(name).stem, *cells)


def paper_tables(folder: Path) -> None:
    images = [isopleth.read(folder / name, page=0) for name in IMAGES]
    khan = [khan_trials(image) for image in images]
    debelee = [debelee_trials(image) for image in images]
    both = [
        second | {m: first[m] for m in KHAN["k"]}
        for first, second in zip(khan, debelee, strict=True)
    ]
    beside("Classes", KHAN["k"] | DEBELEE["k"], both, lambda t: str(t.k))
    beside("Khan, Q", KHAN["q"], khan, lambda t: f"{t.q:#.2g}")
    optimum = {"kmeans, k of makm": ""}
    beside("Debelee, Q", DEBELEE["q"] | optimum, debelee, lambda t: f"{t.q:#.2g}")
    beside("Debelee, RMSE", DEBELEE["rmse"] | optimum, debelee, lambda t: f"{t.rmse:.1f}")

    print("\nTime for all the images that the paper timed")
    table = Table("paper", "method", "images", "published, s", "ours, ms")
    for paper, published, ours in [("Khan", KHAN, khan), ("Debelee", DEBELEE, debelee)]:
        for method, figures in published["time"].items():
            pairs = zip(figures.split(), ours, strict=True)
            times = [(float(text), trials[method].time) for text, trials in pairs if text != "-"]
            theirs, own = np.sum(times, axis=0)
            table.row(paper, method, len(times), f"{theirs:,.2f}", f"{own * 1e3:.2f}")


def best_class_scores(labels: Any, truth: Any) -> list[list[float]]:
    """For each kind of object, the box IoU and the mask IoU of the class that suits it best."""
    scores = []
    for kind in np.setdiff1d(truth, [0, VOC_VOID]):
        results = [
            isopleth.evaluate(
                labels == label, truth=truth == kind, mask=truth != VOC_VOID, match="none"
            )
            for label in np.unique(labels)
        ]
        scores.append([max(each[name][-1] for each in results) for name in ("box_iou", "iou")])
    return scores


def voc_table(folder: Path) -> None:
    scores: dict[str, list[list[float]]] = {}
    files = sorted((folder / "SegmentationClass").glob("*.png"))
    for file in files:
        image = isopleth.read(folder / "JPEGImages" / f"{file.stem}.jpg")
        truth = isopleth.read(file, labels=True).array
        results = {m: trial(image, m, k=DEBELEE_K.get(m), runs=1).labels for m in DEBELEE_VOC_IOU}
        results["the whole image as one class"] = np.ones_like(truth)
        for method, labels in results.items():
            scores.setdefault(method, []).extend(best_class_scores(labels, truth))
    print(f"\nVOC: {len(scores['makm'])} kinds of object in {len(files)} images")
    table = Table("method", "published box IoU, 4 images", "box IoU", "mask IoU")
    for method, values in scores.items():
        errors = np.std(values, axis=0, ddof=1) / np.sqrt(len(values))
        cells = [f"{m:.2f} ± {e:.2f}" for m, e in zip(np.mean(values, axis=0), errors, strict=True)]
        table.row(method, DEBELEE_VOC_IOU.get(method, ""), *cells)


def run(data: Path | None) -> None:
    for name, tables in [("papers", paper_tables), ("voc", voc_table)]:
        if data is not None and (data / name).is_dir():
            tables(data / name)
        else:
            print(f"Skipped: --data must name a folder that holds {name}/.")
