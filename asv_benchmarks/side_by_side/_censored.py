"""Scores of a censored outcome with their intervals, beside a peer's without."""

import numpy as np

from asv_benchmarks.side_by_side._jobs import Job, Peer, job
from asv_benchmarks.side_by_side._measure import peak_megabytes
from skcalib.datasets import make_censored_predictions
from skcalib.survival import at_horizon
from skcalib.verification import estimate_measures

SCORES = "brier_score_loss", "roc_auc_score"


def estimate(data, measures=SCORES):
    outcome = at_horizon(data.time, data.event, data.horizon)
    return estimate_measures(outcome, data.y_proba, measures=measures)


def memory():
    data = make_censored_predictions(1_000_000, random_state=0)
    two, every = (peak_megabytes(lambda m=m: estimate(data, m)) for m in (SCORES, None))
    return f"10^6 rows: {two:.0f} MB for these, {every:.0f} MB for all measures"


@job("censored Brier and AUC with intervals, 10^5")
def censored_scores():
    from sksurv.metrics import brier_score, cumulative_dynamic_auc

    data = make_censored_predictions(100_000, random_state=0)
    # The peer refuses an event after the last censoring, even beyond the horizon.
    y = np.rec.fromarrays([(data.event == 1) & (data.time <= data.horizon), data.time])

    def peer():
        brier_score(y, y, 1 - data.y_proba, data.horizon)
        cumulative_dynamic_auc(y, y, data.y_proba, data.horizon)

    peers = [Peer("scikit-survival, no intervals", peer, 8)]
    inputs = [data.time, data.event, data.y_proba]
    return Job(inputs, lambda: estimate(data), peers, memory)
