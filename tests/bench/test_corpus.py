"""Quality on other labs' images is what the benchmarks page says, and is scored rightly."""

import numpy as np
import pytest

from bench import corpus_quality, scores
from bench.corpus import TASKS, Cells, means, tally_smear

# The page's rounding, and what may differ between C libraries.
MOST_LOSS = 0.002
# A larger gain must be recorded, or it could be lost again unnoticed.
MOST_GAIN = 0.02


@pytest.mark.parametrize("name", TASKS)
def test_means_are_as_recorded(data, name):
    task, recorded = TASKS[name], corpus_quality.recorded_means(name)
    measured = means([task.run(folder)[0] for folder in task.sets(data)])
    assert measured.keys() == recorded.keys()
    for measure, figure in recorded.items():
        gain = (measured[measure] - figure) / max(figure, 1) * (-1 if measure in task.faults else 1)
        change = f"{measure} went from {figure} to {measured[measure]:.3f}"
        assert gain >= -MOST_LOSS, change
        assert gain <= MOST_GAIN, f"{change}: run ./dev bench corpus --only {name} --record"


def test_the_readme_has_the_recorded_figures():
    assert corpus_quality.README.read_text() == corpus_quality.current_readme()


def test_an_object_needs_more_than_half():
    truth = np.array([[1, 1, 1, 1, 0, 5, 5, 5, 0, 0]])
    labels = np.array([[2, 2, 0, 0, 0, 7, 7, 0, 0, 3]])
    assert scores.object_counts(labels, truth) == (1, 3, 2)


def test_an_unmatched_class_scores_nothing():
    truth = np.array([[1, 1, 1, 3, 4, 4, 0]])
    labels = np.array([[2, 2, 2, 2, 1, 0, 1]])
    assert scores.matched_dice(labels, truth) == pytest.approx((6 / 7 + 0 + 2 / 3) / 3)


def test_a_smear_s_edge_and_second_parasites_are_not_errors():
    centers = np.array([[50.0, 50], [100, 50], [150, 50], [2, 50]])
    found = Cells(centers, np.array([True, True, False, True]), np.full((4, 2), 20))
    parasites = np.array([[52.0, 50], [45, 50], [150, 55], [100, 90], [100, 98]])
    marks = Cells(parasites, np.ones(5, bool), np.zeros((5, 2)))
    expected = {"cells": 3, "marked": 3, "matched": 2, "infected": 3, "hits": 1, "false": 1}
    assert tally_smear(found, marks, (100, 200)) == expected
