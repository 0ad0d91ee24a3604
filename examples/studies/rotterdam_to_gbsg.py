"""The external validation of McLernon et al. (2023), doi:10.7326/M22-0844.

A Cox model of recurrence or death is fitted on the Rotterdam tumour bank, and judged
at five years on the German Breast Cancer Study Group's trial. The published figures
are the output in the paper's companion repository.
"""

import numpy as np
from _reference import load_table
from sksurv.linear_model import CoxPHSurvivalAnalysis

from skcalib.survival import HorizonClassifier, at_horizon
from skcalib.verification import calibration_test, compare_models, estimate_measures

YEAR = 365.25
TERMS = ["size_20_50", "size_over_50", "nodes", "nodes_spline", "grade_3"]
PUBLISHED_COEFFICIENTS = [0.34184, 0.57355, 0.30397, -0.81117, 0.36171]
# The measure, the years at which it was published, and the figure.
PUBLISHED = [
    ("observed_expected_ratio", 5, "1.017 (0.906 to 1.143)"),
    ("brier_score_loss", 4.99, "0.225 (0.209 to 0.240)"),
    ("roc_auc_score", 4.99, "0.677 (0.623 to 0.732)"),
    ("net_benefit", 5, "0.362"),
    ("calibration_slope", 5, "1.056 (0.816 to 1.297), of a Cox model"),
    ("integrated_calibration_index", 5, "0.030, of a Cox model on a spline"),
]


def fit(rotterdam, terms):
    """Fit on follow-up that is cut at five years, as the paper does."""
    time, event = rotterdam["time"], rotterdam["event"]
    cut = at_horizon(np.minimum(time, 5 * YEAR), event * (time <= 5 * YEAR), 5 * YEAR)
    cox = CoxPHSurvivalAnalysis(ties="efron")
    return HorizonClassifier(cox, 5 * YEAR).fit(rotterdam[terms], cut)


def main():
    rotterdam = load_table("validation/rotterdam.csv.gz")
    gbsg = load_table("validation/gbsg_cox.csv.gz")
    model, with_pgr = fit(rotterdam, TERMS), [*TERMS, "pgr", "pgr_spline"]
    risk = model.predict_proba(gbsg[TERMS])[:, 1]
    print("Coefficients", model.estimator_.coef_.round(5), PUBLISHED_COEFFICIENTS)

    def outcome(years=5, **options):
        return at_horizon(gbsg["time"], gbsg["event"], years * YEAR, **options)

    known = (gbsg["event"] == 1) | (gbsg["time"] >= 5 * YEAR)
    options = {"threshold": 0.23, "confidence_level": 0.95}
    print(outcome(), "\nmeasure | published | one curve | strata | censored dropped")
    for name, years, published in PUBLISHED:
        cases = (
            (outcome(years, strata=1), risk),
            (outcome(years), risk),
            (outcome(years)[known], risk[known]),
        )
        found = [estimate_measures(*c, measures=name, **options)[name] for c in cases]
        texts = [f"{one.value:.3f} ({one.low:.3f} to {one.high:.3f})" for one in found]
        print(name, published, *texts, sep=" | ")
    print(calibration_test(outcome(), risk, method="combined"))
    print(calibration_test(outcome()[known], risk[known], method="combined"))
    new = fit(rotterdam, with_pgr).predict_proba(gbsg[with_pgr])[:, 1]
    scores = ["brier_score_loss", "roc_auc_score"]
    models = {"without": risk, "with PGR": new}
    print(compare_models(outcome(strata=1), models, measures=scores, **options))


if __name__ == "__main__":
    main()
