"""E50, E90, the scaled Brier score, and what follows from a threshold."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, confusion_matrix

from skcalib import metrics
from skcalib._inputs._predictions import read_predictions
from skcalib._measures._assessment import Assessment
from skcalib._measures._decisions import decision_counts
from skcalib.datasets import make_binary_predictions
from skcalib.verification import estimate_measures

DATA = make_binary_predictions(800, prevalence=0.2, slope=0.7, random_state=0)
Y, P = DATA.y_true, DATA.y_proba


def test_the_scaled_brier_score_is_a_skill_score(rng):
    w = rng.uniform(1, 3, len(Y))
    base = np.full(len(Y), np.average(Y, weights=w))
    own, null = (brier_score_loss(Y, p, sample_weight=w) for p in (P, base))
    found = metrics.scaled_brier_score(
        np.where(Y, "ill", "well"), P, sample_weight=w, pos_label="ill"
    )
    assert found == pytest.approx(1 - own / null)
    with pytest.raises(ValueError, match="one class"):
        metrics.scaled_brier_score([0, 0], [0.1, 0.2])


@pytest.mark.parametrize("weighted", [False, True])
def test_a_threshold_against_the_confusion_matrix(weighted, rng):
    w = rng.uniform(1, 3, len(Y)) if weighted else None
    table = confusion_matrix(Y, P >= 0.2, sample_weight=w, normalize="all")
    tn, fp, fn, tp = table.ravel()
    counts = decision_counts(Assessment(read_predictions(Y, P, w), threshold=0.2))
    assert list(counts.values()) == pytest.approx(800 * np.array([tp, fp, fn, tn]))
    found = estimate_measures(Y, P, sample_weight=w, threshold=0.2)
    assert found["negative_predictive_value"].value == pytest.approx(tn / (tn + fn))
    assert found["net_benefit_gain"].value == pytest.approx(tn / 4 - fn)


@pytest.mark.parametrize(("slope", "shift"), [(1, 0), (0.7, -0.5)])
def test_e50_and_e90_cover_those_of_the_population(slope, shift, rng):
    def draw(n_rows):
        p = expit(rng.normal(-1, 1, n_rows))
        return rng.random(n_rows) < expit(slope * logit(p) + shift), p

    names = ["e50", "e90"]
    truth = [
        x.value for x in estimate_measures(*draw(400_000), measures=names).values()
    ]
    truth = np.multiply(truth, slope != 1)
    runs = [estimate_measures(*draw(2000), measures=names) for _ in range(30)]
    low, high = np.array([[(x.low, x.high) for x in run.values()] for run in runs]).T
    assert ((truth >= low.T) & (truth <= high.T)).mean(axis=0).min() >= 0.8
    assert (high - low).mean() < 0.08
    assert slope == 1 or (low > 0).mean() > 0.8


def test_a_tail_of_few_events_does_not_prove_an_e90(rng):
    lows = [
        estimate_measures(rng.random(1000) < p, p, measures="e90")["e90"].low
        for p in expit(rng.normal(-5, 1.5, (60, 1000)))
    ]
    assert np.count_nonzero(lows) <= 4
