"""Benign and malignant masses of CBIS-DDSM, told apart by the measurements of their outlines."""

import warnings
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import isopleth
from bench import scores
from bench.corpus import MOST_ROOM, samples
from bench.harness import Table, needs_data

FOLDS = 5
SHUFFLES = 20
# Where a mass lies says nothing of its kind.
PLACES = ("label", "centroid", "box", "orientation")


def features_of(mask: scores.Array, image: isopleth.Image) -> list[float]:
    table = isopleth.measure(mask.astype(np.uint8), image, texture=True).table
    return [values[0] for name, values in table.items() if not name.startswith(PLACES)]


def shuffled_aucs(
    features: scores.Array, malignant: list[bool], patients: list[str]
) -> list[float]:
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    aucs = []
    for seed in range(SHUFFLES):
        folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
        odds = cross_val_predict(
            model, features, malignant, groups=patients, cv=folds, method="decision_function"
        )
        aucs.append(roc_auc_score(malignant, odds))
    return aucs


@needs_data
def run(data: Path) -> None:
    features: dict[str, list[list[float]]] = {
        "true masks": [],
        "from a box": [],
        "from a point": [],
    }
    malignant, patients = [], []
    random = np.random.default_rng(0)
    for sample in samples(data / "corpus/lesions/cbis_ddsm"):
        truth = sample.truth() > 0
        box = scores.box_of(scores.loose_window(truth, random.uniform(0, MOST_ROOM, (2, 2))))
        with warnings.catch_warnings(action="ignore", category=isopleth.Notice):
            from_box = isopleth.extract(sample.image, box=box).mask
            from_point = isopleth.extract(sample.image, point=scores.innermost(truth)).mask
        for rows, mask in zip(features.values(), (truth, from_box, from_point), strict=True):
            rows.append(features_of(mask, sample.image))
        malignant.append(sample.name.endswith("malignant"))
        patients.append(sample.name.split("_")[0])

    table = Table("outlines", "masses", "malignant", "mean AUC", "lowest", "highest")
    for name, rows in features.items():
        aucs = shuffled_aucs(np.array(rows), malignant, patients)
        figures = (f"{auc:.2f}" for auc in (np.mean(aucs), min(aucs), max(aucs)))
        table.row(name, len(rows), sum(malignant), *figures)
