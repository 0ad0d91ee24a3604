"""
Is the new risk model better than the old one?
==============================================

Two models predict a death, on patients who were each seen three times. One report
validates both, compares them on the same rows, and checks them by sex.
"""

# sphinx_gallery_thumbnail_path = "images/report.png"

import numpy as np

from skcalib.datasets import make_binary_predictions
from skcalib.report import calibration_report

data = make_binary_predictions(
    4500, slope=0.65, intercept=-0.3, prevalence=0.2, rows_per_group=3, random_state=0
)
sex = np.array(["female", "male"])[data.groups % 2]

# %%
# ``groups`` widens every interval for the repeated visits. ``report.to_html(path)``
# saves the page, and ``report.to_json(path)`` the numbers.

report = calibration_report(
    data.y_true,
    {"old": data.y_proba, "new": data.true_proba},
    subgroups={"sex": sex},
    groups=data.groups,
    thresholds=[0.1],
    outcome_name="died",
)
report
